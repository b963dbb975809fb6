"""What `rl doctor` looks at."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Observation:
    subject: str
    # A note is worth knowing; a problem stops something from working.
    state: Literal["ok", "note", "problem"]
    sentence: str
    remedy: str = ""


def as_lines(found: Sequence[Observation]) -> Iterator[str]:
    width = max(len(each.subject) for each in found)
    for each in found:
        yield f"{each.state:7}  {each.subject:{width}}  {each.sentence}"
        if each.remedy:
            yield f"{'':{width + 11}}{each.remedy}"

"""What `rl doctor` looks at."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Observation:
    subject: str
    # A note is worth knowing; a problem stops something from working.
    state: Literal["ok", "note", "problem"]
    sentence: str
    remedy: str = ""

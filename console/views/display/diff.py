"""Two versions of a file as the rows of a unified diff."""

import hashlib
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import accumulate, groupby
from typing import Any, Literal

from django.utils.safestring import SafeString

from console.views.display.highlight import Line, Span, lines_of

Side = Literal["old", "new"]
Place = tuple[str, int]

CONTEXT = 4
# Matching is quadratic at worst. Past these sizes a stretch is shown as removed and added whole, which is still true.
MAX_MATCHED_LINES = 2_000
# In one file: the sum, over pairs of lines, of the product of their lengths.
MAX_WORD_WORK = 4_000_000
MAX_MATCHED_WIDTH = 300
WORD = re.compile(r"\w+|\s+|.")


@dataclass
class Row:
    kind: Literal["same", "added", "removed"]
    line: Line
    old: int | None = None
    new: int | None = None
    marks: list[Span] = field(default_factory=list)
    # What the page shows beneath the line.
    findings: list[Any] = field(default_factory=list)
    comments: list[Any] = field(default_factory=list)
    writing: bool = False

    @property
    def places(self) -> list[Place]:
        return [(side, number) for side, number in (("old", self.old), ("new", self.new)) if number]

    @property
    def html(self) -> SafeString:
        return self.line.html(self.marks)


@dataclass(frozen=True)
class Gap:
    """Unchanged lines that are left out."""

    lines: int
    kind: Literal["gap"] = "gap"
    # The new number of the first.
    first: int = field(default=0, compare=False)


def anchor(path: str, line: int | None = None) -> str:
    """The id of a file, or of one of its new lines, on the Changes tab."""
    file = hashlib.sha256(path.encode(errors="surrogatepass")).hexdigest()[:12]
    return f"file-{file}-{line}" if line else f"file-{file}"


def diff_rows(old_text: str, new_text: str, path: str) -> list[Row]:
    old, new = lines_of(old_text, path), lines_of(new_text, path)
    rows: list[Row] = []
    work = 0
    for same, old_range, new_range in _stretches([line.text for line in old], [line.text for line in new]):
        if same:
            rows += [Row("same", new[j], i + 1, j + 1) for i, j in zip(old_range, new_range, strict=True)]
            continue
        removed = [Row("removed", old[i], old=i + 1) for i in old_range]
        added = [Row("added", new[j], new=j + 1) for j in new_range]
        for before, after in zip(removed, added, strict=False):
            widths = len(before.line.text) + 1, len(after.line.text) + 1
            if work < MAX_WORD_WORK and max(widths) <= MAX_MATCHED_WIDTH:
                work += max(widths[0] * widths[1], 1000)
                _mark_words(before, after)
        rows += [*removed, *added]
    return rows


def folded(rows: Sequence[Row], keep: Collection[Place] = (), opened: Collection[int] = ()) -> list[Row | Gap]:
    """Leaves out unchanged lines that are far from any change, and from the places to keep.

    A stretch that holds one of the `opened` new lines is shown whole.
    """
    near: set[int] = set()
    for index, row in enumerate(rows):
        if row.kind != "same" or any(place in keep for place in row.places):
            near.update(range(index - CONTEXT, index + CONTEXT + 1))
    shown: list[Row | Gap] = []
    for is_near, group in groupby(range(len(rows)), near.__contains__):
        run = [rows[index] for index in group]
        is_shown = is_near or len(run) <= CONTEXT or any(row.new in opened for row in run)
        shown += run if is_shown else [Gap(len(run), first=run[0].new or 0)]
    return shown


def _stretches(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[bool, range, range]]:
    shorter = min(len(old), len(new))
    head = next((i for i in range(shorter) if old[i] != new[i]), shorter)
    tail = next((i for i in range(shorter - head) if old[-1 - i] != new[-1 - i]), shorter - head)
    old_end, new_end = len(old) - tail, len(new) - tail
    yield True, range(head), range(head)
    if max(old_end, new_end) - head > MAX_MATCHED_LINES:
        yield False, range(head, old_end), range(head, new_end)
    else:
        for tag, i1, i2, j1, j2 in SequenceMatcher(None, old[head:old_end], new[head:new_end]).get_opcodes():
            yield tag == "equal", range(head + i1, head + i2), range(head + j1, head + j2)
    yield True, range(old_end, len(old)), range(new_end, len(new))


def _mark_words(before: Row, after: Row) -> None:
    """Marks the words that differ, where one line is recognisably an edit of the other."""
    old, new = WORD.findall(before.line.text), WORD.findall(after.line.text)
    matcher = SequenceMatcher(None, old, new, autojunk=False)
    if matcher.ratio() < 0.5:
        return
    old_at, new_at = ([0, *accumulate(map(len, words))] for words in (old, new))
    for tag, i1, i2, j1, j2 in matcher.get_opcodes():
        if tag != "equal":
            before.marks.append(Span(old_at[i1], old_at[i2], "edited"))
            after.marks.append(Span(new_at[j1], new_at[j2], "edited"))

"""Findings beside the editor. They are of the merge with the target branch, whose lines may be other lines."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from changesets.queries.editing import Version
from console.views.display.diff import diff_rows
from gates.report.finding import Finding


@dataclass(frozen=True)
class PlacedFinding:
    finding: Finding
    tone: str
    # The text of its line in the editor. None if the editor has no such line.
    line_text: str | None


def placed_in(text: str, judged: Version, findings: Iterable[tuple[Finding, str]]) -> list[PlacedFinding]:
    """The findings of the judged file, numbered by the lines of `text`."""
    own = [(finding, tone) for finding, tone in findings if finding.file == judged.path]
    rows = diff_rows(judged.text or "", text, judged.path) if own else []
    numbers = {row.old: row.new for row in rows if row.old and row.new}
    texts = {row.new: row.line.text for row in rows}
    # A statement that ends too soon has its fault after the last line.
    last, last_here = max((row.old or 0 for row in rows), default=0), max((row.new or 0 for row in rows), default=0)
    numbers[last + 1] = last_here + 1
    return [
        PlacedFinding(_renumbered(finding, numbers), tone, texts.get(numbers[finding.line], ""))
        if finding.line in numbers and not finding.compiled
        else PlacedFinding(finding, tone, None)
        for finding, tone in own
    ]


def _renumbered(finding: Finding, numbers: dict[int, int]) -> Finding:
    excerpt = tuple(replace(line, number=numbers[line.number]) for line in finding.excerpt if line.number in numbers)
    return replace(finding, line=numbers[finding.line], end_line=numbers.get(finding.end_line or 0), excerpt=excerpt)

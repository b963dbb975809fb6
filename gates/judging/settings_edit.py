"""A change that edits `redline.yml` is judged under the target's settings and its own."""

from collections.abc import Iterable
from dataclasses import replace

from gates.report.finding import Finding

TAKES_TWO = (
    "This change's edit of redline.yml would allow it, but the target branch's settings judge it too. "
    "It takes two changes: merge the edit of redline.yml alone first, and then the SQL that needs it."
)


def under_both(by_settings: Iterable[Iterable[Finding]]) -> tuple[Finding, ...]:
    """Takes the findings under each, the change's own last. Its author is not told to make an edit that it holds."""
    *others, own = [tuple(findings) for findings in by_settings]
    places = {_place(finding) for finding in own}
    earlier = (each if _place(each) in places else replace(each, instead=TAKES_TWO) for one in others for each in one)
    return tuple(dict.fromkeys((*earlier, *own)))


def _place(finding: Finding) -> tuple[object, ...]:
    return finding.model, finding.file, finding.line, finding.column

"""The figures that a `data` predicate reads, from a model's counts before and after."""

import math
from dataclasses import dataclass
from typing import Literal

from gates.report.evidence import BeforeAfter
from gates.report.ruling import Ruling

Figure = Literal["rows_ratio", "changed_share", "repeated_keys"]


@dataclass(frozen=True)
class RulingOnData(Ruling):
    """One in which some rule asked for counts, so that other counts may give another."""


def figure(counts: BeforeAfter | None, name: Figure) -> float | None:
    """None where it is not known."""
    if counts is None or counts.error_class:
        return None
    # A reader whose inputs came out as before is not run, so it may have no other counts than these.
    is_unmoved = (counts.rows_added, counts.rows_removed, counts.rows_changed or 0) == (0, 0, 0)
    if name == "repeated_keys":
        return 0 if counts.repeated_keys is None and is_unmoved else counts.repeated_keys
    if is_unmoved:
        return 1 if name == "rows_ratio" else 0
    before, after = counts.rows_before, counts.rows_after
    if before is None or after is None:
        return None
    if name == "rows_ratio":
        return after / before if before else math.inf if after else 1
    return _changed_share(counts, before)


def _changed_share(counts: BeforeAfter, before: int) -> float | None:
    """Of the rows that either version has."""
    added, removed, changed = counts.rows_added, counts.rows_removed, counts.rows_changed or 0
    if added is None or removed is None:
        return None
    if not counts.key:
        # With no key a changed row was counted twice, and declaring one should not halve the share.
        paired = min(added, removed)
        added, removed, changed = added - paired, removed - paired, changed + paired
    return min((added + removed + changed) / max(before + added, 1), 1)

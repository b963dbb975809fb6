"""Which changes are known to change results, by an example or by the data, and which are only not proven the same."""

from collections.abc import Collection
from dataclasses import replace

from gates.report.impact import Change, Impact


def confirmed(impact: Impact) -> Impact:
    moved: dict[str, set[str]] = {}
    other_rows = set()
    for counts in impact.before_after:
        moved.setdefault(counts.model, set()).update(counts.differing_columns, counts.columns)
        if counts.rows_added or counts.rows_removed or counts.only_before or counts.only_after:
            other_rows.add(counts.model)
    for example in impact.examples:
        moved.setdefault(example.model, set()).update(example.differing_columns)
        other_rows.add(example.model)
    changes = (replace(each, confirmed=_is_shown(each, moved, other_rows)) for each in impact.changes)
    return replace(impact, changes=tuple(changes))


def _is_shown(change: Change, moved: dict[str, set[str]], other_rows: Collection[str]) -> bool:
    """An edit of which rows there are is a change to every column, so any difference in the rows confirms it."""
    is_moved = change.column in moved.get(change.model, ())
    return change.breaking and (is_moved or (change.rows and change.model in other_rows))

"""What an incremental model's own table holds before a later build: the earlier part of its first build's rows."""

import re

from gates.plane.engines.interface import NUMBERS, Kind, Result


def earlier_rows(first: Result, first_sql: str, later_sql: str) -> Result:
    """The lower half by the column that the later build filters on, so that the upper half flows."""
    added = "".join(new if old != new else " " for old, new in zip(first_sql, later_sql, strict=False))
    words = set(re.findall(r"\w+", added.lower()))
    ordered = [
        each for each in first.columns if not each.is_array and (each.kind is Kind.MOMENT or each.kind in NUMBERS)
    ]
    column = min(ordered, key=lambda each: (each.name.lower() not in words, each.kind is not Kind.MOMENT), default=None)
    places = list(range(first.rows.num_rows))
    if column:
        texts = first.rows[column.name].to_pylist()
        keys = {at: text if column.kind is Kind.MOMENT else float(text) for at, text in enumerate(texts) if text}
        places = sorted(keys, key=keys.__getitem__)
    half = places[: len(places) // 2]
    return Result(first.columns, first.rows.take(half) if half else first.rows.slice(0, 0))

"""Rows as aligned columns of text."""

from collections.abc import Mapping, Sequence


def table_lines(keys: Sequence[str], rows: Sequence[Mapping[str, object]]) -> list[str]:
    if not rows:
        return []
    cells = [[key.replace("_", " ").upper() for key in keys], *([_cell(row[key]) for key in keys] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in cells]


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    return "-" if value in (None, "") else str(value)

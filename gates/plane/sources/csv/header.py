"""Finds the delimiter of a CSV file, and its header below whatever stands above it."""

import csv
import re
from collections import Counter
from collections.abc import Sequence, Set
from contextlib import suppress

from gates.plane.sources.extract import DataFault
from gates.plane.sources.names import Names, spellings_of
from gates.plane.sources.settings import CsvSettings

TOP_LINES = 200
# A number, a date or a time.
VALUE = re.compile(r"[-+]?\d[\d.,:/ -]*")

_DELIMITERS = ",;\t|"
_LONGEST_NAME = 1000


def find_header(top: list[str], shown: str, settings: CsvSettings, declared: Sequence[str]) -> tuple[str, int]:
    """The delimiter, and the index of the header's line."""
    hint = re.fullmatch(r'"?sep=(.)"?\s*', top[0], re.IGNORECASE) if top else None
    first = settings.header_line - 1 if settings.header_line else int(bool(hint))
    best: tuple[tuple[int, ...], str, int] | None = None
    spellings = spellings_of(declared)
    for delimiter in settings.delimiter or (hint[1] if hint else _DELIMITERS):
        rows = _leniently(top, first, delimiter)
        if not rows:
            continue
        widths = Counter(len(cells) for _, cells in rows)
        width = max(widths, key=lambda width: (widths[width], width))
        candidates = rows[:1] if settings.header_line else rows[: TOP_LINES // 4]
        start, found = _by_names(candidates, declared, spellings)
        start = start if found else _by_shape(candidates, width)
        # A header of one cell over rows of two is one column with decimal commas.
        splits = len(dict(rows)[start]) > 1 and not (len(rows[0][1]) == 1 and _only_numbers(top[rows[0][0] + 1 :]))
        score = (found, splits, widths[width] * splits, width * splits, -width)
        if best is None or score > best[0]:
            best = score, delimiter, start
    if best is None:
        raise DataFault(f"is in {shown}, which is empty: it needs a header at least")
    return best[1:]


def _only_numbers(lines: list[str]) -> bool:
    return all(re.fullmatch(r"(-?\d+(,\d+)?)?\s*", line) for line in lines)


def _leniently(lines: list[str], first: int, delimiter: str) -> list[tuple[int, list[str]]]:
    reader, rows, start = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True), [], first
    with suppress(csv.Error):
        for cells in reader:
            if "".join(cells).strip():
                rows.append((start, cells))
            start = first + reader.line_num
    return rows


def _by_names(rows: list[tuple[int, list[str]]], declared: Sequence[str], spellings: Set[str]) -> tuple[int, int]:
    """The first row that has the most of the declared names, and how many."""
    best = rows[0][0], 0
    for start, cells in rows:
        # A line that a wrong delimiter leaves in one piece is too long to be a name, and slow to spell as one.
        names = Names([cell[:_LONGEST_NAME] for cell in cells])
        if not names.may_hold(spellings):
            continue
        # Names made up for blank cells would match in any row.
        found = sum(any(cells[position].strip() for position in names.find(name)) for name in declared)
        if found > best[1]:
            best = start, found
        if found == len(declared):
            break
    return best


def _by_shape(rows: list[tuple[int, list[str]]], width: int) -> int:
    """A title or an export's details fill few cells; the header is the first row of words that fills most."""
    used = len({position for _, cells in rows for position, cell in enumerate(cells[:width]) if cell.strip()})
    for start, cells in rows:
        filled = [cell.strip() for cell in cells if cell.strip()]
        if len(filled) == 2 and filled[0].endswith(":"):
            continue
        # pandas leaves the name of its index blank.
        if len(filled) + (not cells[0].strip()) >= used or (
            len(filled) > max(2, used * 0.6) and len(set(filled)) == len(filled)
        ):
            return start
    return rows[0][0]


def looks_like_data(header: Sequence[str]) -> bool:
    """Years and dates may name columns, but not the first of them."""
    return bool(VALUE.fullmatch(header[0].strip())) or any(re.fullmatch(r"-?\d+[.,]\d\d?", cell) for cell in header)

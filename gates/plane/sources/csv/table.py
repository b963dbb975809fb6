"""Finds the table in a CSV file: its delimiter, its header, and the rows that are data."""

import csv
import re
import zlib
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from gates.plane.config import CsvSettings
from gates.plane.sources.base import DataFault
from gates.plane.sources.csv.encoding import open_text, unknown_encoding
from gates.plane.sources.names import Names

# Stands for `""`, in a file that tells it apart from a cell with nothing in it. No text file holds a lone surrogate.
EMPTY_TEXT = "\ud800"

_DELIMITERS = ",;\t|"
_TOP_LINES = 200
_MAX_CELL = 64 * 1024 * 1024
_TOTAL = re.compile(r"(grand |sub)?(totals?|totaa?le?|sum|summe|gesamt(summe)?|suma|somme)\b:?.{0,20}", re.IGNORECASE)
_VALUE = re.compile(r"[-+]?\d[\d.,:/ -]*")


@dataclass(frozen=True)
class CsvTable:
    delimiter: str
    header: list[str]
    # Each row is as wide as the header, and then has its line number.
    rows: Iterator[list[Any]]


@contextmanager
def read_table(path: Path, shown: str, settings: CsvSettings, declared: Sequence[str] = ()) -> Iterator[CsvTable]:
    csv.field_size_limit(_MAX_CELL)
    try:
        with open_text(path, shown, settings.encoding) as file:
            top = list(islice(file, _TOP_LINES + (settings.header_line or 0)))
            delimiter, start = _find_header(top, shown, settings, declared)
            # `a, b, c`: where the header is spaced out, so are the rows.
            spaced = delimiter != " " and top[start].count(f"{delimiter} ") == top[start].count(delimiter) > 0
            lines: Iterable[str] = chain(top[start:], file)
            if _keeps_empty_text(top[start:], delimiter):
                lines = _marking_empty_text(lines, delimiter)
            records = _records(lines, delimiter, spaced, start + 1, shown)
            header = [cell.replace(EMPTY_TEXT, "") for cell in next(records)[:-1]]
            rows = islice(_data(records, header, shown, settings), settings.skip_after_header, None)
            yield CsvTable(delimiter, header, _without_footer(rows, shown, settings.footer_rows))
    except UnicodeError:
        raise unknown_encoding(shown) from None
    except (EOFError, zlib.error):
        raise DataFault(f"is in {shown}, which is cut short or damaged") from None


def _find_header(top: list[str], shown: str, settings: CsvSettings, declared: Sequence[str]) -> tuple[str, int]:
    """The delimiter, and the index of the header's line."""
    hint = re.fullmatch(r'"?sep=(.)"?\s*', top[0], re.IGNORECASE) if top else None
    first = settings.header_line - 1 if settings.header_line else int(bool(hint))
    best: tuple[tuple[int, ...], str, int] | None = None
    for delimiter in settings.delimiter or (hint[1] if hint else _DELIMITERS):
        rows = _leniently(top, first, delimiter)
        if not rows:
            continue
        widths = Counter(len(cells) for _, cells in rows)
        width = max(widths, key=lambda width: (widths[width], width))
        candidates = rows[:1] if settings.header_line else rows[: _TOP_LINES // 4]
        start, found = _by_names(candidates, declared) if declared else (_by_shape(candidates, width), 0)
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


def _by_names(rows: list[tuple[int, list[str]]], declared: Sequence[str]) -> tuple[int, int]:
    """The first row that has the most of the declared names, and how many."""
    best = rows[0][0], 0
    for start, cells in rows:
        names = Names(cells)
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
        if len(filled) >= used or (len(filled) > max(2, used * 0.6) and len(set(filled)) == len(filled)):
            return start
    return rows[0][0]


def looks_like_data(header: Sequence[str]) -> bool:
    """Years and dates may name columns, but not the first of them."""
    return bool(_VALUE.fullmatch(header[0].strip())) or any(re.fullmatch(r"-?\d+[.,]\d\d?", cell) for cell in header)


def _keeps_empty_text(top: list[str], delimiter: str) -> bool:
    """A writer that quotes everything has no other way than `""` to write NULL."""
    bare = re.compile(rf"(^|{re.escape(delimiter)})({re.escape(delimiter)}|\r?\n)")
    has_bare_cells = any(bare.search(re.sub(r'"[^"]*"', "x", line)) for line in top[1:] if line.strip())
    return delimiter in top[0] and (not top[0].rstrip().endswith('"') or has_bare_cells)


def _marking_empty_text(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    """The csv module reads `""` and nothing alike."""
    edge = re.escape(delimiter)
    quoted_cell = re.compile(rf'(?<![^{edge}])"(?:[^"]|"")*(?:"|\Z)')
    inside = False
    for line in lines:
        if '"' in line:
            # A line that goes on with a quoted cell is scanned as if that cell opened here.
            whole = '"x' * inside + line
            cells = list(quoted_cell.finditer(whole))
            marked = quoted_cell.sub(lambda cell: EMPTY_TEXT if cell[0] == '""' else cell[0], whole)
            line = marked[2 * inside :]
            inside = bool(cells) and cells[-1][0].count('"') % 2 == 1
        yield line


def _records(lines: Iterable[str], delimiter: str, spaced: bool, first: int, shown: str) -> Iterator[list[Any]]:
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True), first
    try:
        for cells in reader:
            yield [*cells, line]
            line = first + reader.line_num
    except csv.Error:
        raise DataFault(f"has a quote that is not closed, or not doubled, at line {line} of {shown}") from None


def _data(records: Iterator[list[Any]], header: list[str], shown: str, settings: CsvSettings) -> Iterator[list[Any]]:
    """Leaves out blank rows, and the header where files were joined. A row of the wrong width waits for the footer."""
    width, named = len(header), max(position for position, cell in enumerate(header, 1) if cell.strip())
    for row in records:
        if len(row) == width + 1 and row[0].strip() not in ("", header[0].strip(), EMPTY_TEXT):
            yield row
            continue
        *cells, line = row
        if cells == header or not "".join(cells).replace(EMPTY_TEXT, "").strip():
            continue
        if "".join(cells[width:]).strip():
            yield [DataFault(f"has more cells than its header at line {line} of {shown}: {_TOO_WIDE}")]
        elif len(cells) < named and not settings.short_rows:
            yield [DataFault(f"has fewer cells than its header at line {line} of {shown}: {_TOO_NARROW}")]
        else:
            yield [*cells[:width], *[""] * (width - len(cells)), line]


_TOO_WIDE = "quote the cells that hold the delimiter, or set `delimiter` or `header_line` under `csv` on its source"
_TOO_NARROW = "mend the row, or set `short_rows: true` or `footer_rows` under `csv` on its source"


def _without_footer(rows: Iterator[list[Any]], shown: str, footer_rows: int | None) -> Iterator[list[Any]]:
    held: deque[list[Any]] = deque()
    last = None
    for row in rows:
        held.append(row)
        if len(held) > (footer_rows or 0):
            last = held.popleft()
            if isinstance(last[0], DataFault):
                raise last[0]
            yield last
    if footer_rows is None and last and _is_total(last[:-1]):
        raise DataFault(
            f"ends in what looks like a row of totals, at line {last[-1]} of {shown}: "
            "set `csv: {footer_rows: 1}` on its source to leave it out, or 0 to keep it"
        )


def _is_total(cells: list[str]) -> bool:
    label, *others = [cell.strip() for cell in cells if cell.strip() not in ("", EMPTY_TEXT)]
    return bool(_TOTAL.fullmatch(label)) and bool(others) and all(re.search(r"\d", cell) for cell in others)

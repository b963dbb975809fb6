"""Finds the table in a CSV file: the rows below its header that are data."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

from gates.plane.sources.csv.encoding import GZIP_FAULTS, damaged, open_text, unknown_encoding, unpacks
from gates.plane.sources.csv.header import TOP_LINES, VALUE, find_header
from gates.plane.sources.extract import DataFault
from gates.plane.sources.names import Names
from gates.plane.sources.settings import CsvSettings
from gates.project.model import Column
from gates.sql.types import NUMBERS, family

# Stands for `""`, in a file that tells it apart from a cell with nothing in it. No text file holds a lone surrogate.
EMPTY_TEXT = "\ud800"
# These can only mean NULL in a column of numbers or dates. In a column of text, NA may be Namibia.
SURE_NULLS = frozenset({"NULL", "null", "\\N"})
NULL_WORDS = SURE_NULLS | {"NA", "N/A", "n/a", "#N/A", "None", "<NA>", "NaT"}
NOT_FINITE = frozenset({"nan", "NaN", "inf", "-inf", "Inf", "-Inf", "Infinity", "-Infinity"})
# What a spreadsheet saves for a formula that failed, in any language, or for a column that was too narrow.
SHEET_ERROR = re.compile(r"#[^\W\d][\w/¡]*[!?]|#¡.+!|#N/?[ADV]|#{3,}|Err:\d+")

_ROWS_TO_COMPARE = 50
_MAX_CELL = 64 * 1024 * 1024
_TOTAL = re.compile(
    r"(grand |sub)?(totals?|totaa?le?|sum|summe|gesamt(summe)?|suma|somme)\b:?(?P<more>.{0,20})", re.IGNORECASE
)


@dataclass(frozen=True)
class CsvTable:
    delimiter: str
    header: list[str]
    # Each row is as wide as the header, and then has its line number.
    rows: Iterator[list[Any]]


@contextmanager
def read_table(path: Path, shown: str, settings: CsvSettings, declared: Sequence[Column] = ()) -> Iterator[CsvTable]:
    csv.field_size_limit(_MAX_CELL)
    try:
        with open_text(path, shown, settings.encoding) as file:
            top = list(islice(file, TOP_LINES + (settings.header_line or 0)))
            delimiter, start = find_header(top, shown, settings, [column.name for column in declared])
            # `a, b, c`: where the header is spaced out, so are the rows.
            spaced = delimiter != " " and top[start].count(f"{delimiter} ") == top[start].count(delimiter) > 0
            lines: Iterable[str] = chain(top[start:], file)
            if _keeps_empty_text(top[start:], delimiter):
                lines = _marking_empty_text(lines, delimiter)
            records = _records(lines, delimiter, spaced, start + 1, shown)
            header = [cell.replace(EMPTY_TEXT, "") for cell in next(records)[:-1]]
            names = Names(header)
            typed = {at for column in declared if family(column.type) in NUMBERS for at in names.find(column.name)}
            rows = _data(records, header, shown, settings)
            rows = _without_units(
                rows, typed if declared else set(range(len(header))), shown, settings.skip_after_header
            )
            yield CsvTable(delimiter, header, _without_footer(rows, shown, settings.footer_rows))
    except GZIP_FAULTS:
        raise damaged(path, shown) from None
    except (UnicodeError, DataFault) as fault:
        if not unpacks(path):
            raise damaged(path, shown) from None
        if isinstance(fault, UnicodeError):
            raise unknown_encoding(shown) from None
        raise


def _keeps_empty_text(top: list[str], delimiter: str) -> bool:
    """A writer that quotes everything has no other way than `""` to write NULL."""
    bare = re.compile(rf"(^|{re.escape(delimiter)})({re.escape(delimiter)}|\r?\n)")
    bare_cells = (bare.search(re.sub(r'"[^"]*"', "x", line)) for line in top[1:] if line.strip())
    return delimiter in top[0] and (not top[0].rstrip().endswith('"') or any(bare_cells))


def _marking_empty_text(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    """The csv module reads `""` and nothing alike."""
    edge = re.escape(delimiter)
    quoted_cell = re.compile(rf'(?<![^{edge}])"(?:[^"]|"")*(?:"|\Z)')
    inside = False
    for line in lines:
        last = line.rfind('"')
        # With no `""` there is nothing to mark, and no cell stays open unless the last quote can open one.
        if last >= 0 and (inside or last == 0 or line[last - 1] == delimiter or '""' in line):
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
        for cells in cast(Iterator[list[Any]], reader):
            cells.append(line)
            yield cells
            line = first + reader.line_num
    except csv.Error:
        raise DataFault(f"has a quote that is not closed, or not doubled, at line {line} of {shown}") from None


def _data(records: Iterator[list[Any]], header: list[str], shown: str, settings: CsvSettings) -> Iterator[list[Any]]:
    """Leaves out blank rows, and the header where files were joined. A row of the wrong width waits for the footer."""
    width, named = len(header), max(position for position, cell in enumerate(header, 1) if cell.strip())
    suspect = {"", header[0].strip(), EMPTY_TEXT}
    for row in records:
        if len(row) == width + 1 and row[0].strip() not in suspect:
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


def _without_units(
    rows: Iterator[list[Any]], numeric: set[int], shown: str, skipped: int | None
) -> Iterator[list[Any]]:
    """`numeric` are the columns that may hold numbers."""
    top = list(islice(rows, skipped or 0, (skipped or 0) + 1 + _ROWS_TO_COMPARE))
    if (
        skipped is None
        and len(top) > 2
        and all(len(row) > 1 for row in top)
        and _is_units(top[0][:-1], top[1:], numeric)
    ):
        raise DataFault(
            f"has what looks like a row of units or a second header, at line {top[0][-1]} of {shown}: "
            "set `csv: {skip_after_header: 1}` on its source to leave it out, or 0 to keep it"
        )
    yield from chain(top, rows)


def _is_units(cells: list[str], below: list[list[Any]], numeric: set[int]) -> bool:
    """No digit anywhere, and a word over a column of numbers."""
    words = [at for at in numeric if cells[at].strip() not in ("", EMPTY_TEXT, *NULL_WORDS, *NOT_FINITE)]
    columns = ([row[at].strip() for row in below if row[at].strip()] for at in words)
    is_over_numbers = any(len(column) > 1 and all(map(VALUE.fullmatch, column)) for column in columns)
    return len(cells) > 1 and is_over_numbers and not any(char.isdigit() for cell in cells for char in cell)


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
    total = _TOTAL.fullmatch(label)
    # "Total Energy" may be a customer, unless its row has gaps.
    is_label = total is not None and (not total["more"] or len(others) + 1 < len(cells))
    return is_label and bool(others) and all(re.search(r"\d", cell) for cell in others)

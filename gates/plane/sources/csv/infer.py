"""The columns of CSV files, each with the narrowest type that holds all of its cells."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from gates.plane.sources.csv import dates
from gates.plane.sources.csv.first_row import Reading, read_first_row
from gates.plane.sources.csv.numbers import read_number
from gates.plane.sources.csv.table import EMPTY_TEXT, NOT_FINITE, NULL_WORDS, read_table
from gates.plane.sources.extract import DataFault
from gates.plane.sources.names import Names, sql_names
from gates.plane.sources.settings import CsvSettings
from gates.plane.sources.text_file import batches
from gates.plane.sources.types import MAX_DIGITS
from gates.project.model import Column

MAX_ROWS = 1_000_000
# So many rows are read of a later file that brings a new column.
_LATE_ROWS = 100_000
_ROWS_BELOW_HEADER = 200
# More places than money or measures have: the column was written from floating point.
_MAX_SCALE = 6
# Postcodes, phone numbers and account numbers.
_CODE = re.compile(r"0\d.*|\+\d{7,}|\+?\d+( \d+)*(?<! \d{3})(?<= \d\d)|\(\d+\) ?\d.*")
_SMALL = re.compile(r"[1-9][0-9]{0,6}")
_TRUTHS = frozenset({"true", "false", "yes", "no", "wahr", "falsch", "vrai", "faux"})


@dataclass
class Evidence:
    settings: CsvSettings
    possible: set[str] = field(default_factory=lambda: {"boolean", "number", "moment", "time"})
    seen: bool = False
    # For each decimal mark that reads every cell: the largest whole part, and the most digits after the mark.
    sizes: dict[str, tuple[int, int]] = field(default_factory=lambda: {"point": (0, 0), "comma": (0, 0)})
    floating: bool = False
    timed: bool = False
    zoned: bool = False
    # Its words of truth, and `NA` if that was taken for NULL.
    words: set[str] = field(default_factory=set)

    def is_value(self, cell: str) -> bool:
        """Whether it is a number, a date or a time by itself. A code such as 007 is no stray among numbers."""
        if _SMALL.fullmatch(cell) or _CODE.fullmatch(cell):
            return True
        alone = Evidence(self.settings)
        return alone._number(cell) or alone._moment(cell) or alone._time(cell)

    def add(self, cells: set[str]) -> None:
        self.seen |= bool(cells)
        # Whole numbers of fewer than eight digits tell nothing but how large they get.
        if small := set(filter(_SMALL.fullmatch, cells)):
            cells = cells - small | {max(small, key=int)}
        tests = {"boolean": self._boolean, "number": self._number, "moment": self._moment, "time": self._time}
        self.possible = {kind for kind in self.possible if all(map(tests[kind], cells))}

    def type(self, usual_mark: str) -> str:
        if not self.seen or not self.possible:
            return "text"
        if "number" in self.possible:
            return self._number_type(*self.sizes.get(usual_mark, next(iter(self.sizes.values()))))
        if "moment" in self.possible:
            return "timestamptz" if self.zoned else "timestamp" if self.timed else "date"
        if "boolean" not in self.possible:
            return "time"
        # NO is Norway, `no` is Norwegian, and NA is Namibia or a third answer. Text loses none of them.
        answers = {word.lower() for word in self.words}
        return "text" if self.words <= {"NO", "no"} or {"na"} < answers <= {"na", "yes", "no"} else "boolean"

    def _number_type(self, largest: int, scale: int) -> str:
        digits = len(str(largest)) + scale
        if self.floating or scale > _MAX_SCALE:
            return "double"
        if not scale:
            return "integer" if largest < 2**31 else "bigint" if largest < 2**63 else "text"
        return f"decimal({18 if digits <= 18 else MAX_DIGITS},{scale})" if digits <= MAX_DIGITS else "double"

    def _boolean(self, cell: str) -> bool:
        self.words.add(cell)
        return cell.lower() in _TRUTHS

    def _number(self, cell: str) -> bool:
        if cell in NOT_FINITE:
            self.floating = True
            return True
        if len(cell) > 2 * MAX_DIGITS or _CODE.fullmatch(cell):
            return False
        readings = dict.fromkeys(self.sizes, cell) if cell.isascii() and cell.isdigit() else read_number(cell, False)
        self.sizes = {mark: size for mark, size in self.sizes.items() if mark in readings}
        for mark, (largest, scale) in self.sizes.items():
            digits, power, _ = readings[mark].lower().partition("e")
            whole, _, fraction = digits.partition(".")
            self.floating |= bool(power)
            self.sizes[mark] = max(largest, abs(int(whole))), max(scale, len(fraction))
        return bool(self.sizes)

    def _moment(self, cell: str) -> bool:
        formatted = self.settings.date_format and dates.read_formatted(cell, self.settings.date_format)
        moment = formatted or next(iter(dates.read_moment(cell).values()), None)
        if moment is None:
            self.timed |= ":" in cell
            # The gates then say which setting reads it. A version number such as 1.2.10 is no date.
            return dates.has_short_year(cell) and not re.fullmatch(r"\d\.\d\d?\.\d\d|\d\d\.\d\.\d\d", cell)
        self.timed |= ":" in (cell if formatted else moment)
        self.zoned |= bool(re.search(r":.*[-+]", moment))
        return True

    def _time(self, cell: str) -> bool:
        return bool(re.fullmatch(r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d[.\d]*", dates.read_time(cell) or ""))


@dataclass(frozen=True)
class Survey:
    # Names come as SQL would spell them.
    columns: list[Column]
    # Why the names must not be shown: a file's first row may be data.
    headless: DataFault | None


def blanks(settings: CsvSettings) -> set[str]:
    return {"", EMPTY_TEXT, *(NULL_WORDS if settings.nulls is None else settings.nulls)}


def infer_columns(files: Sequence[Path], settings: CsvSettings, shown: Callable[[Path], str]) -> list[Column]:
    found = survey(files, settings, shown)
    if found.headless:
        raise found.headless
    return found.columns


def survey(
    files: Sequence[Path],
    settings: CsvSettings,
    shown: Callable[[Path], str],
    table_name: str = "TABLE",
    declared: Sequence[str] = (),
) -> Survey:
    """The columns of all the files together. `declared` are names that are known to be columns."""
    columns: dict[str, Evidence] = {}
    first_rows: list[tuple[Path, list[str], Reading]] = []
    unnamed, left, mark, blank = set(), MAX_ROWS, settings.decimal, blanks(settings)
    for file in files:
        with read_table(file, shown(file), settings) as table:
            top = list(islice(table.rows, _ROWS_BELOW_HEADER))
            if settings.header_line is None and not any(row[1:] == (table.header, "names") for row in first_rows[-1:]):
                first_rows.append((file, table.header, read_first_row(table.header, top)))
            names = _as_in_other_files(sql_names(table.header), list(columns))
            unnamed |= {name for name, cell in zip(names, table.header, strict=True) if not cell.strip()}
            rows = max(left, 0 if columns.keys() >= set(names) else _LATE_ROWS)
            evidence = [columns.setdefault(name, Evidence(settings)) for name in names]
            mark = mark or ("comma" if table.delimiter == ";" else "point")
            for batch in batches(islice(chain(top, table.rows), rows), len(names)):
                left -= len(batch)
                for column, cells in zip(evidence, zip(*batch, strict=True), strict=False):
                    if column.possible:
                        distinct = set(map(str.strip, cells))
                        column.words |= distinct & {"NA"} if settings.nulls is None else set()
                        column.add(distinct - blank)
    proven = {next(iter(c.sizes)) for c in columns.values() if "number" in c.possible and len(c.sizes) == 1}
    usual = settings.decimal or (proven.pop() if len(proven) == 1 else mark) or "point"
    typed = [Column(name, found.type(usual)) for name, found in columns.items() if found.seen or name not in unnamed]
    return Survey(typed, _headless(first_rows, declared, shown, table_name))


def _as_in_other_files(names: list[str], earlier: list[str]) -> list[str]:
    """`OrderID` in one file is the `order_id` of another."""
    others = [name for name in earlier if name not in names]
    spellings, merged = Names(others), []
    for name in names:
        found = [] if name in earlier else [others[at] for at in spellings.find(name) if others[at] not in merged]
        merged.append(found[0] if found else name)
    return merged


def _headless(
    first_rows: list[tuple[Path, list[str], Reading]],
    declared: Sequence[str],
    shown: Callable[[Path], str],
    table_name: str,
) -> DataFault | None:
    """A first row is a header too if it is largely made of names that the catalog or another file has."""
    known = Names([*declared, *{cell for _, cells, reading in first_rows if reading == "names" for cell in cells}])
    for file, cells, reading in first_rows:
        named = [cell for cell in cells if cell.strip()]
        shared = sum(bool(known.find(cell)) for cell in named)
        if reading == "names" or 2 * shared > len(named) or (shared and reading == "unclear"):
            continue
        doubt = "has no header" if reading == "data" else "has a first row that could be data as well as a header"
        return DataFault(
            f"{doubt} in {shown(file)}: add a header, or if line N is one, "
            f"set `csv_tables: {{{table_name}: {{header_line: N}}}}` on its source"
        )
    return None

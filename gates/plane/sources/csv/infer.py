"""The columns of CSV files, each with the narrowest type that holds all of its cells."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from gates.plane.config import CsvSettings
from gates.plane.sources.csv import dates
from gates.plane.sources.csv.header import looks_like_data
from gates.plane.sources.csv.numbers import read_number
from gates.plane.sources.csv.table import EMPTY_TEXT, NOT_FINITE, NULL_WORDS, read_table
from gates.plane.sources.extract import DataFault
from gates.plane.sources.names import sql_names
from gates.plane.sources.text_file import batches
from gates.plane.sources.types import MAX_DIGITS
from gates.project.model import Column

MAX_ROWS = 1_000_000
# More places than money or measures have: the column was written from floating point.
_MAX_SCALE = 6
# Postcodes, phone numbers and account numbers.
_CODE = re.compile(r"0\d.*|\+\d{7,}|\+?\d+( \d+)*(?<! \d{3})(?<= \d\d)|\(\d+\) ?\d.*")
_SMALL = re.compile(r"[1-9][0-9]{0,6}")
_TRUTHS = frozenset({"true", "false", "yes", "no", "wahr", "falsch", "vrai", "faux"})


@dataclass
class _Evidence:
    settings: CsvSettings
    possible: set[str] = field(default_factory=lambda: {"boolean", "number", "moment", "time"})
    seen: bool = False
    # For each decimal mark that reads every cell: the largest whole part, and the most digits after the mark.
    sizes: dict[str, tuple[int, int]] = field(default_factory=lambda: {"point": (0, 0), "comma": (0, 0)})
    floating: bool = False
    timed: bool = False
    zoned: bool = False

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
        return "boolean" if "boolean" in self.possible else "time"

    def _number_type(self, largest: int, scale: int) -> str:
        digits = len(str(largest)) + scale
        if self.floating or scale > _MAX_SCALE:
            return "double"
        if not scale:
            return "integer" if largest < 2**31 else "bigint" if largest < 2**63 else "text"
        return f"decimal({18 if digits <= 18 else MAX_DIGITS},{scale})" if digits <= MAX_DIGITS else "double"

    def _boolean(self, cell: str) -> bool:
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


def infer_columns(files: Sequence[Path], settings: CsvSettings, shown: Callable[[Path], str]) -> list[Column]:
    """Names come as SQL would spell them."""
    columns: dict[str, _Evidence] = {}
    unnamed, left, mark = set(), MAX_ROWS, settings.decimal
    blank = {"", EMPTY_TEXT, *(NULL_WORDS if settings.nulls is None else settings.nulls)}
    for file in files:
        with read_table(file, shown(file), settings) as table:
            if settings.header_line is None and looks_like_data(table.header):
                raise DataFault(
                    f"has no header in {shown(file)}: add one, or set `csv: {{header_line: N}}` on its source"
                )
            names = sql_names(table.header)
            unnamed |= {name for name, cell in zip(names, table.header, strict=True) if not cell.strip()}
            evidence = [columns.setdefault(name, _Evidence(settings)) for name in names]
            mark = mark or ("comma" if table.delimiter == ";" else "point")
            for batch in batches(islice(table.rows, left), len(names)):
                left -= len(batch)
                for column, cells in zip(evidence, zip(*batch, strict=True), strict=False):
                    if column.possible:
                        column.add(set(map(str.strip, cells)) - blank)
    proven = {next(iter(c.sizes)) for c in columns.values() if "number" in c.possible and len(c.sizes) == 1}
    usual = settings.decimal or (proven.pop() if len(proven) == 1 else mark) or "point"
    return [Column(name, found.type(usual)) for name, found in columns.items() if found.seen or name not in unnamed]

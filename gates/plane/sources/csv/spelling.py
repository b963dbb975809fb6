"""Respells the cells of one column the way SQL reads them, and notes what they show of the file's conventions."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import filterfalse

from gates.plane.sources.csv import dates
from gates.plane.sources.csv.numbers import SURELY_POINT, read_number
from gates.plane.sources.csv.table import EMPTY_TEXT, NULL_WORDS
from gates.plane.sources.settings import CsvSettings
from gates.sql.types import NUMBERS, Family

TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero", "ja", "oui"), "true"),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso", "nein", "non"), "false"),
}
MOMENTS = (Family.DATE, Family.TIMESTAMP)
_WHOLE = re.compile(r"-?[0-9]+")
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d(?:\.\d+)?(?:[-+]\d\d(?::\d\d)?)?)?", re.ASCII)


@dataclass
class Speller:
    """A cell that it cannot read is passed on as it is, to be refused with the other misfits."""

    name: str
    family: Family | None
    settings: CsvSettings
    # How to read a cell that can be read two ways: a decimal mark, or an order of day and month.
    convention: str
    nulls: frozenset[str] = frozenset()
    # For each convention, how many different cells only it can read.
    votes: Counter[str] = field(default_factory=Counter)
    # The line of the first cell of each kind that needs a decision, and one such cell.
    doubts: dict[str, tuple[int, str]] = field(default_factory=dict)
    # The first line of each word that may stand for NULL.
    null_words: dict[str, int] = field(default_factory=dict)

    @property
    def is_text(self) -> bool:
        return self.family in (None, Family.TEXT)

    def respell(self, cells: Sequence[str], lines: Sequence[int]) -> Sequence[str | None]:
        distinct = set(cells)
        for word in NULL_WORDS & distinct:
            self.null_words.setdefault(word, lines[cells.index(word)])
        changed: dict[str, str | None] = dict.fromkeys(distinct & {"", *self.nulls})
        if self.is_text:
            changed |= dict.fromkeys((distinct & {EMPTY_TEXT}) - changed.keys(), "")
        elif odd := self._odd(distinct - changed.keys()):
            # Reversed, so that each cell keeps its first line.
            first_lines = dict(zip(reversed(cells), reversed(lines), strict=True))
            changed |= {cell: self._respell(cell.strip(), first_lines[cell]) for cell in odd}
        return list(map(changed.get, cells, cells)) if changed else cells

    def _odd(self, cells: set[str]) -> list[str]:
        """Those that may need respelling, which in most files are none."""
        if self.family in MOMENTS:
            return list(filterfalse(_ISO_MOMENT.fullmatch, cells))
        if self.family not in NUMBERS:
            return list(cells)
        fractions = list(filterfalse(_WHOLE.fullmatch, cells))
        if self.convention != "point":
            return fractions
        odd = list(filterfalse(SURELY_POINT.fullmatch, fractions))
        self.votes += Counter(point=len(fractions) - len(odd))
        return odd

    def _respell(self, cell: str, line: int) -> str | None:
        if cell in ("", EMPTY_TEXT) or (self.settings.nulls is None and cell in NULL_WORDS):
            return None
        if self.family in NUMBERS:
            return self._choose(read_number(cell, exact=self.family is not Family.FLOAT), cell, line)
        if self.family in MOMENTS:
            return self._moment(cell, line)
        if self.family is Family.TIME:
            return dates.read_time(cell) or cell
        if self.family is Family.BOOLEAN:
            return TRUTHS.get(cell.lower(), cell)
        return cell

    def _moment(self, cell: str, line: int) -> str:
        if self.settings.date_format and (moment := dates.read_formatted(cell, self.settings.date_format)):
            return moment
        if moment := dates.read_serial(cell):
            if self.settings.dates == "excel":
                return moment
            self._doubt("serial", cell, line)
        elif dates.has_short_year(cell):
            self._doubt("short year", cell, line)
        return self._choose(dates.read_moment(cell), cell, line)

    def _choose(self, readings: dict[str, str], cell: str, line: int) -> str:
        if len(readings) == 1:
            self.votes.update(readings.keys())
        elif len(set(readings.values())) > 1:
            self._doubt("two readings", cell, line)
        # SQL must not read what the convention could not, such as 1.5 among decimal commas.
        return readings.get(self.convention, f"?{cell}" if readings else cell)

    def _doubt(self, kind: str, cell: str, line: int) -> None:
        self.doubts[kind] = min(self.doubts.get(kind, (line, cell)), (line, cell))

"""Finds the few cells, such as a spreadsheet's `#DIV/0!`, that keep a column of numbers or dates from being one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from gates.common.words import counted
from gates.plane.sources.csv.infer import MAX_ROWS, Evidence, blanks
from gates.plane.sources.csv.table import SHEET_ERROR, read_table
from gates.plane.sources.extract import DataFault
from gates.plane.sources.names import Names
from gates.plane.sources.settings import CsvSettings
from gates.plane.sources.text_file import batches
from gates.project.model import Column

# With more words than one in so many cells, a column is meant to be text.
_RARE = 20


@dataclass
class _Tally:
    evidence: Evidence
    fitting: int = 0
    errors: int = 0
    words: int = 0
    first: str = ""

    def add(self, cells: Sequence[str], lines: Sequence[int], blank: set[str], shown: str) -> None:
        counts = Counter(cell for cell in map(str.strip, cells) if cell not in blank)
        strays = {cell for cell in counts if not self.evidence.is_value(cell)}
        self.evidence.add(counts.keys() - strays)
        errors = sum(counts[cell] for cell in strays if SHEET_ERROR.fullmatch(cell))
        others = sum(counts[cell] for cell in strays) - errors
        self.errors, self.words = self.errors + errors, self.words + others
        self.fitting += counts.total() - errors - others
        if strays and not self.first:
            line = next(line for cell, line in zip(cells, lines, strict=True) if cell.strip() in strays)
            self.first = f"line {line} of {shown}"

    @property
    def is_hopeless(self) -> bool:
        return not self.evidence.possible or self.words > _RARE + self.fitting

    @property
    def has_few(self) -> bool:
        return self.fitting > self.words and self.words <= max(1, self.fitting // _RARE) and bool(self.first)


def find_strays(
    files: Sequence[Path], settings: CsvSettings, shown: Callable[[Path], str], columns: Sequence[Column]
) -> Iterator[tuple[Column, DataFault]]:
    """`columns` are those that were inferred to be text."""
    tallies = {column.name: _Tally(Evidence(settings)) for column in columns}
    left, blank, mark = MAX_ROWS, blanks(settings), settings.decimal
    for file in files:
        if left <= 0 or not tallies:
            break
        with read_table(file, shown(file), settings) as table:
            names, mark = Names(table.header), mark or ("comma" if table.delimiter == ";" else "point")
            positions = {name: found[0] for name in tallies if (found := names.find(name))}
            for batch in batches(islice(table.rows, left), len(table.header)):
                left -= len(batch)
                *cells, lines = zip(*batch, strict=True)
                for name in tallies.keys() & positions.keys():
                    tallies[name].add(cells[positions[name]], lines, blank, shown(file))
                if not (tallies := {name: tally for name, tally in tallies.items() if not tally.is_hopeless}):
                    break
    for column in columns:
        tally = tallies.get(column.name)
        if tally and tally.has_few and (kind := tally.evidence.type(mark or "point")) != "text":
            strays = tally.errors + tally.words
            sentence = (
                f"has the column {column.name} as text, which would be {kind} but for {counted(strays, 'cell')}, "
                f"{'the first ' * (strays > 1)}at {tally.first}: mend the file, or list the word under "
                f"`csv: {{nulls: [...]}}` on its source, and then declare the column as {kind}"
            )
            yield column, DataFault(sentence)

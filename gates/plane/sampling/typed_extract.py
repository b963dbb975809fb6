"""An extract in its declared types, numbered so that rows can be picked from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gates.plane.sampling.fitting import Fit
from gates.plane.sampling.sample import Gap
from gates.plane.sources.extract import Extract
from gates.project.model import Column

# A search starts on the first rows of each table, so that its cost does not grow with the data. Where it finds
# nothing, it looks this many times as far.
FURTHER = 8


@dataclass(frozen=True)
class Guidance:
    # Row numbers by table, the most wanted first.
    wanted: Mapping[str, list[int]] = field(default_factory=dict)
    # The work was spent before some judged model had been searched in full.
    late: bool = False
    # The tables of models that found no row on the whole of their extracts.
    lacking: tuple[str, ...] = ()
    gaps: Mapping[str, Gap] = field(default_factory=dict)
    # All the row numbers to take, for the tables that are closed over the joins.
    settled: Mapping[str, list[int]] = field(default_factory=dict)


@dataclass(frozen=True)
class TypedExtract:
    extract: Extract
    # The number of each file's first row, and then the number of rows.
    offsets: tuple[int, ...]
    # So many rows are known to fit their types. Others are checked when they are taken.
    checked: int
    columns: tuple[Column, ...] = ()
    types: tuple[str, ...] = ()
    fits: tuple[Fit, ...] = ()

    @property
    def rows(self) -> int:
        return self.offsets[-1]

    @property
    def may_be_cut(self) -> bool:
        """Its copy stopped at the rows that were asked for."""
        return self.rows == self.checked

    @property
    def scan(self) -> str:
        return self.extract.scan

    @property
    def number(self) -> str:
        """SQL for a row's number, from 0."""
        if len(self.extract.files) == 1:
            return "file_row_number"
        return f"({list(self.offsets)}::BIGINT[])[file_index::BIGINT + 1] + file_row_number"

    def first(self, rows: int) -> str:
        """A condition for at least the first `rows` rows, in a form that lets DuckDB skip the others unread."""
        if rows >= self.rows:
            return "true"
        return f"file_index < {sum(offset < rows for offset in self.offsets)} AND file_row_number < {rows}"

    def select(self, condition: str) -> str:
        """The row's number, and then the columns."""
        return f"SELECT {self.number}, {', '.join(fit.value for fit in self.fits)} FROM {self.scan} WHERE {condition}"

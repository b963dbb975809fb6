"""A table's rows as Parquet files on the plane: what is asked of a source, what it gives, and how that can fail."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from gates.errors import PlainError
from gates.plane.sources.names import Names, literal
from gates.plane.sources.native import NativeTable
from gates.plane.sources.probe import Found
from gates.project.model import Column
from gates.sandbox.cancelling import stop_if_cancelled

T = TypeVar("T")

# In an extract of a text file, the column that holds each row's line.
LINE = "__redline_line"


class DataFault(PlainError):
    """Something is wrong with one table. The message is the rest of a sentence that starts with the table's name."""


class Interrupted(DataFault):
    """Reading it was cancelled or timed out, so the next try may succeed."""


@dataclass(frozen=True)
class Demand:
    """What to extract of a table."""

    # All that are declared. The data must have each, whether or not it is read.
    columns: tuple[Column, ...]
    # A source that must copy its rows stops at this many.
    rows: int
    # An empty private folder, which lasts as long as the extract is in use.
    folder: Path
    # On the monotonic clock. A source that is still copying then raises `OutOfTime`.
    deadline: float = math.inf
    # The names of the columns whose values are needed. None for all.
    only: frozenset[str] | None = None
    # Rows to copy before those, and on top of them.
    found: tuple[Found, ...] = ()

    @property
    def needed(self) -> tuple[Column, ...]:
        return self.of_needed(self.columns)

    def of_needed(self, each: Sequence[T]) -> tuple[T, ...]:
        """Given one thing for each declared column, those of the needed ones."""
        pairs = zip(self.columns, each, strict=True)
        return tuple(thing for column, thing in pairs if self.only is None or column.name in self.only)

    def names_in(self, stored: Sequence[str], exact: bool = False) -> dict[str, str]:
        """The stored name of each needed column. Raises `DataFault` unless all the declared ones are there."""
        positions = self.of_needed(pick(stored, self.columns, exact))
        return {column.name: stored[at] for column, at in zip(self.needed, positions, strict=True)}


class OutOfTime(Exception):
    pass


def check_time(deadline: float) -> None:
    stop_if_cancelled()
    if time.monotonic() >= deadline:
        raise OutOfTime


@dataclass(frozen=True)
class Extract:
    # In the demand's folder, under names that DuckDB cannot take for patterns. Folders `key=value` are columns.
    files: tuple[Path, ...]
    # What to call each file in a message. Empty for a database.
    origins: tuple[str, ...] = ()
    # The source's own type for each column that the files hold as text, or in a looser type.
    types: Mapping[str, str] = field(default_factory=dict)
    snapshot: str | None = None
    native: NativeTable | None = None
    # Columns that stay the source's own text whatever is declared, since no common type holds their values.
    verbatim: frozenset[str] = frozenset()
    # What the files call each needed column. None where they have all the declared ones, or should have.
    names: Mapping[str, str] | None = None
    # How many more rows it has for those that were found.
    added: int = 0

    @property
    def scan(self) -> str:
        """SQL that reads it. Values of partition folders come as text, to be checked like any other."""
        partitioned, several = "=" in self.files[0].parent.name, len(self.files) > 1
        options = f"hive_partitioning = {partitioned}, hive_types_autocast = false, union_by_name = {several}"
        return f"read_parquet([{', '.join(map(literal, self.files))}], {options})"


def pick(stored: Sequence[str], declared: Sequence[Column], exact: bool = False) -> list[int]:
    """The position of each declared column. A fault never quotes stored names: they may be a row's values."""
    names, positions = Names(stored, exact), []
    for column in declared:
        found = names.find(column.name)
        if not found:
            raise MissingColumn(f"declares the column {column.name}, which its data does not have")
        if len(found) > 1 and not any(other.name == f"{column.name}_2" for other in declared):
            raise DataFault(f"has several columns called {column.name} in its data: rename one")
        positions.append(found[0])
    return positions


class MissingColumn(DataFault):
    pass

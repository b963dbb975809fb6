"""A table's rows as Parquet files on the plane: what is asked of a source, what it gives, and how that can fail."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gates.errors import PlainError
from gates.plane.sources.names import Names, literal
from gates.project.model import Column

# In an extract of a text file, the column that holds each row's line.
LINE = "__redline_line"


class DataFault(PlainError):
    """Something is wrong with one table. The message is the rest of a sentence that starts with the table's name."""


@dataclass(frozen=True)
class Demand:
    """What to extract of a table."""

    columns: tuple[Column, ...]
    # A source that must copy its rows stops at this many.
    rows: int
    # An empty private folder, which lasts as long as the extract is in use.
    folder: Path
    # On the monotonic clock. A source that is still copying then raises `OutOfTime`.
    deadline: float = math.inf


class OutOfTime(Exception):
    pass


def check_time(deadline: float) -> None:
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

"""What every source offers: its tables, their columns, and a table's rows as Parquet files on the plane."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from gates.errors import PlainError
from gates.plane.config import SourceSettings, expand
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


class Source(ABC):
    """One schema's tables, for one thread and one draw. It connects when first asked, and only ever reads."""

    # How many rows to read of a table at first. More are read only if the SQL finds nothing to do on these.
    first_rows = 250_000

    def __init__(self, schema: str, settings: SourceSettings, folder: Path) -> None:
        self.schema, self.settings, self._folder = schema, settings, folder
        self._listing: tuple[Sequence[str], Names] | None = None

    @abstractmethod
    def tables(self) -> Sequence[str]:
        """Names as stored."""

    @abstractmethod
    def columns(self, table: str) -> tuple[Column, ...]:
        """Names as stored, with the types that a catalog would declare."""

    @abstractmethod
    def version(self, table: str) -> str | None:
        """A text that changes when the table's rows do. None if there is no telling, and then nothing is cached."""

    @abstractmethod
    def extract(self, table: str, demand: Demand) -> Extract:
        """The same rows in the same order, for as long as the table does not change."""

    def neighbours(self) -> list[str]:
        """The schemas of its database that hold tables."""
        return []

    def is_typed(self, table: str) -> bool:
        """False where the data has no types, and those of `columns` are inferred."""
        return True

    def close(self) -> None:  # noqa: B027 (most sources hold nothing open)
        pass

    def typed_names(self, stored: Sequence[str]) -> list[str]:
        """What SQL calls these tables or columns. A database's SQL has no choice but the stored names."""
        return list(stored)

    def find(self, name: str) -> str | None:
        """The stored name of a declared table."""
        if self._listing is None:
            stored = self.tables()
            self._listing = stored, Names(stored)
        stored, names = self._listing
        found = [stored[position] for position in names.find(name)]
        if len(found) > 1:
            raise DataFault("matches several tables of its source, whose names differ only in case or punctuation")
        return found[0] if found else None

    def path(self, written: str) -> Path:
        return self._folder / Path(expand(written)).expanduser()

    def unreachable(self, cause: str) -> PlainError:
        return SourceDown(f"The source {self.schema} cannot be read: {cause}.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class SourceDown(PlainError):
    """A whole source cannot be read. The message names its schema."""


def pick(stored: Sequence[str], declared: Sequence[Column]) -> list[int]:
    """The position of each declared column. A fault never quotes stored names: they may be a row's values."""
    names, positions = Names(stored), []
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


def file_version(paths: Sequence[Path]) -> str:
    # The inode's change time moves even where a tool puts the modification time back.
    marks = [(str(path), (s := path.stat()).st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path in paths]
    return repr(marks)

"""What every source offers: its tables, their columns, and a table's rows as Parquet files on the plane."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from gates.errors import PlainError
from gates.plane.section import expand
from gates.plane.sources.extract import DataFault, Demand, Extract
from gates.plane.sources.names import Names, sql_names
from gates.plane.sources.probe import Found, Probe
from gates.plane.sources.settings import SourceSettings
from gates.project.model import Column


class Source(ABC):
    """One schema's tables, for one thread and one draw. It connects when first asked, and only ever reads."""

    # How many rows to read of a table at first. More are read only if the SQL finds nothing to do on these.
    first_rows = 250_000
    # SQL has no choice but to use a database's own names. Those of files are spelled the way people type them.
    has_exact_names = True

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

    def count(self, table: str, columns: Sequence[Column], most: int, deadline: float) -> int | None:
        """How many rows it has; counting may stop at `most`. None if only a copy would tell. Raises `OutOfTime`."""
        return None

    def may_probe(self, table: str, rows: int, deadline: float) -> bool:
        """Whether it answers probes, and the table may have more than `rows` rows."""
        return False

    def probe(self, table: str, probe: Probe, most: int, deadline: float, joined: "Joined | None") -> Found | None:
        """None if more than `most` rows meet it, or it cannot be asked. `joined` answers its `partners`."""
        return None

    def share(self, other: "Source") -> None:  # noqa: B027 (only a database has a snapshot to share)
        """Read from the same snapshot as `other`, if that is another schema of the same database."""

    def primary_key(self, table: str) -> list[str]:
        """Its columns, by their stored names. Empty if it has none, as files never do."""
        return []

    def neighbours(self) -> list[str]:
        """The schemas of its database that hold tables."""
        return []

    def is_typed(self, table: str) -> bool:
        """False where the data has no types, and those of `columns` are inferred."""
        return True

    def close(self) -> None:  # noqa: B027 (most sources hold nothing open)
        pass

    def typed_names(self, stored: Sequence[str]) -> list[str]:
        """What SQL calls these tables or columns."""
        return list(stored) if self.has_exact_names else sql_names(stored)

    def find(self, name: str) -> str | None:
        """The stored name of a declared table."""
        if self._listing is None:
            stored = self.tables()
            self._listing = stored, Names(stored, self.has_exact_names)
        stored, names = self._listing
        found = [stored[position] for position in names.find(name)]
        if len(found) > 1:
            raise DataFault("matches several tables of its source, whose names differ only in case or punctuation")
        return found[0] if found else None

    def path(self, written: str) -> Path:
        return self._folder / Path(expand(written)).expanduser()

    def unreachable(self, cause: str) -> PlainError:
        return PlainError(f"The source {self.schema} cannot be read: {cause}.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


# Another table by its source and its stored name, and the rows that were found in it.
Joined = tuple[Source, str, Found]


def file_version(paths: Sequence[Path]) -> str:
    # The inode's change time moves even where a tool puts the modification time back.
    marks = [(str(path), (s := path.stat()).st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path in paths]
    return repr(marks)

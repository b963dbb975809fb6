"""A folder in which each table is a Parquet file, a CSV file, or a folder of either."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from gates.plane.sources.base import Source, file_version
from gates.plane.sources.extract import DataFault, Demand, Extract
from gates.plane.sources.names import Names, sql_name
from gates.plane.sources.partitions import Partition, folder_names, key_columns, partition_of
from gates.plane.sources.shown import shown_paths, without_value
from gates.plane.sources.types import declarable
from gates.project.model import Column

_SUFFIX = re.compile(r"\.(?:(?P<parquet>parquet|parq|pq)|(?:csv|tsv)(?:\.gz)?)$", re.IGNORECASE)


@dataclass(frozen=True)
class _Files:
    """Those of one table."""

    paths: list[Path]
    partitions: list[Partition]
    # What a message may call each.
    shown: dict[Path, str]

    @property
    def are_parquet(self) -> bool:
        return _is_parquet(self.paths[0])

    def without_keys(self, columns: Sequence[Column]) -> tuple[Column, ...]:
        """A folder's value stands over a column of that name in its files, as in DuckDB."""
        keys = Names(list(self.partitions[0]))
        return tuple(column for column in columns if not keys.find(column.name))


class FileSource(Source):
    # A file's values are checked against their types as far as it is read, and a file is read once for each version.
    first_rows = 1_000_000
    has_exact_names = False

    def tables(self) -> Sequence[str]:
        own = [name for name, paths in self._entries.items() if not _is_partition(paths[0])]
        return own if len(own) == len(self._entries) else [*own, self._own_name]

    def find(self, name: str) -> str | None:
        """A catalog may also declare one partition of the source's folder as a table."""
        stored = list(self._entries)
        return super().find(name) or next((stored[at] for at in Names(stored).find(name)), None)

    def is_typed(self, table: str) -> bool:
        return self._files(table).are_parquet

    def version(self, table: str) -> str:
        return file_version(self._files(table).paths)

    def keys(self, table: str) -> list[str]:
        """The columns that partition folders give. Their types are inferred, even among Parquet files."""
        return list(self._files(table).partitions[0])

    def columns(self, table: str, declared: Sequence[str] = ()) -> tuple[Column, ...]:
        """`declared` are names by which to tell a CSV file's header from a row."""
        from gates.plane.sources.local import connect, describe, parquet_faults

        files = self._files(table)
        keys = key_columns(files.partitions)
        if not files.are_parquet:
            from gates.plane.sources.csv.infer import survey

            name = sql_name(table)
            found = survey(files.paths, self.settings.csv_for(name), files.shown.__getitem__, name, declared)
            columns = (*files.without_keys(found.columns), *keys)
            self._headless[tuple(column.name for column in columns)] = found.headless
            return columns
        with tempfile.TemporaryDirectory() as folder, connect() as connection, parquet_faults():
            types = describe(connection, self.extract(table, Demand((), 0, Path(folder))).scan)
        inferred = {key.name: key.type for key in keys}
        return tuple(Column(name, inferred.get(name.lower()) or declarable(kind)) for name, kind in types.items())

    def typed_names(self, stored: Sequence[str]) -> list[str]:
        """Refuses names that may be a row's values. Here and not in `columns`, which also serves to match a catalog."""
        if fault := self._headless.get(tuple(stored)):
            raise fault
        return super().typed_names(stored)

    def strays(self, table: str, columns: Sequence[Column]) -> Iterator[tuple[Column, DataFault]]:
        """The columns that were inferred to be text because of a few cells."""
        from gates.plane.sources.csv.strays import find_strays

        files = self._files(table)
        text = [column for column in files.without_keys(columns) if column.type == "text" and not files.are_parquet]
        return find_strays(files.paths, self.settings.csv_for(sql_name(table)), files.shown.__getitem__, text)

    def extract(self, table: str, demand: Demand) -> Extract:
        files = self._files(table)
        places = [place_of(partition, demand, number) for number, partition in enumerate(files.partitions)]
        origins = tuple(files.shown.values())
        if files.are_parquet:
            for file, place in zip(files.paths, places, strict=True):
                place.symlink_to(file.absolute())
            return Extract(tuple(places), origins)

        from gates.plane.sources.csv.convert import convert_all

        own = replace(demand, columns=files.without_keys(demand.columns))
        done = convert_all(files.paths, origins, self.settings.csv_for(sql_name(table)), own, places)
        return Extract(tuple(places[:done]), origins, names={column.name: column.name for column in demand.needed})

    def count(self, table: str, columns: Sequence[Column], most: int, deadline: float) -> int:
        from gates.plane.sources.counting import csv_rows, parquet_rows

        files = self._files(table)
        if files.are_parquet:
            return parquet_rows(files.paths, most, deadline)
        return csv_rows(
            files.shown, self.settings.csv_for(sql_name(table)), files.without_keys(columns), most, deadline
        )

    @cached_property
    def _headless(self) -> dict[tuple[str, ...], DataFault | None]:
        """By the names that `columns` gave."""
        return {}

    @cached_property
    def _root(self) -> Path:
        return self.path(self.settings.files or "")

    @cached_property
    def _own_name(self) -> str:
        """Partitions right inside the source's folder are one table. Their own names are values."""
        name = next((part for part in reversed(self._root.resolve().parts[1:]) if "=" not in part), self.schema)
        return f"{name}_partitions" if Names(list(self._entries)).find(name) else name

    @cached_property
    def _entries(self) -> dict[str, list[Path]]:
        entries: dict[str, list[Path]] = {}
        try:
            for path in sorted(self._root.iterdir()):
                if _is_data(path):
                    entries.setdefault(_SUFFIX.sub("", path.name), []).append(path)
                elif path.is_dir() and not path.name.startswith(".") and next(_walk(path), None):
                    entries.setdefault(path.name, []).append(path)
        except OSError as error:
            raise self.unreachable(f"the folder {self.settings.files}: {error.strerror}") from None
        return entries

    def _files(self, table: str) -> _Files:
        entry, *others = self._entries.get(table, [self._root])
        if others:
            raise DataFault(f"is both {without_value(entry.name)} and {without_value(others[0].name)}: keep one")
        if (entry / "_delta_log").exists() or next(entry.glob("metadata/*.metadata.json"), None):
            raise DataFault("is a Delta or Iceberg table, whose folder also holds deleted rows: it is no plain folder")
        if entry.is_file():
            return _Files([entry], [{}], {entry: without_value(entry.name)})
        folders = self._entries.get(table) or [each[0] for each in self._entries.values() if _is_partition(each[0])]
        files = [file for folder in folders for file in _walk(folder)]
        if not files:
            raise DataFault("has no file left in its folder")
        if len({_is_parquet(file) for file in files}) > 1:
            raise DataFault("has both Parquet and CSV files in its folder: keep one kind")
        inside = [file.relative_to(entry) for file in files]
        partitions = [partition_of(path.parts[:-1]) for path in inside]
        if len({tuple(partition) for partition in partitions}) > 1:
            raise DataFault("has files that are not partitioned by the same keys")
        return _Files(files, partitions, dict(zip(files, shown_paths(table, inside), strict=True)))


def place_of(partition: Partition, demand: Demand, number: int) -> Path:
    folder = demand.folder.joinpath(*folder_names(partition, demand.columns))
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{number}.parquet"


def _is_partition(path: Path) -> bool:
    return "=" in path.name and path.is_dir()


def _walk(folder: Path) -> Iterator[Path]:
    """Names that start with `_` are the bookkeeping of Spark and its kin."""

    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "_")) or "=" in name)
        yield from (path for name in sorted(names) if name[0] != "_" and _is_data(path := Path(parent, name)))


def _is_data(path: Path) -> bool:
    # `~$` marks the lock file of a workbook that is open in Excel.
    return bool(_SUFFIX.search(path.name)) and not path.name.startswith((".", "~$")) and path.is_file()


def _is_parquet(path: Path) -> bool:
    suffix = _SUFFIX.search(path.name)
    return bool(suffix and suffix["parquet"])

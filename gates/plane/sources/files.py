"""A folder in which each table is a Parquet file, a CSV file, or a folder of either."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote

from gates.plane.sources.base import Source, file_version
from gates.plane.sources.extract import DataFault, Demand, Extract
from gates.plane.sources.names import Names, sql_name
from gates.plane.sources.types import declarable
from gates.project.model import Column

_SUFFIX = re.compile(r"\.(?:(?P<parquet>parquet|parq|pq)|(?:csv|tsv)(?:\.gz)?)$", re.IGNORECASE)


class FileSource(Source):
    # A file's values are checked against their types as far as it is read, and a file is read once for each version.
    first_rows = 1_000_000
    has_exact_names = False

    def tables(self) -> Sequence[str]:
        return list(self._entries)

    def is_typed(self, table: str) -> bool:
        return _is_parquet(self._files(table)[0])

    def version(self, table: str) -> str:
        return file_version(self._files(table))

    def columns(self, table: str) -> tuple[Column, ...]:
        from gates.plane.sources.local import connect, describe, parquet_faults

        files = self._files(table)
        if not _is_parquet(files[0]):
            from gates.plane.sources.csv.infer import infer_columns

            found = infer_columns(files, self.settings.csv_for(sql_name(table)), self._shown)
            return (*found, *(Column(key, "text") for key in self._partition(files[0])))
        with tempfile.TemporaryDirectory() as folder, connect() as connection, parquet_faults():
            types = describe(connection, self.extract(table, Demand((), 0, Path(folder))).scan)
        return tuple(Column(name, declarable(kind)) for name, kind in types.items())

    def extract(self, table: str, demand: Demand) -> Extract:
        files = self._files(table)
        places = [self._place(file, demand.folder, number) for number, file in enumerate(files)]
        origins = tuple(map(self._shown, files))
        if _is_parquet(files[0]):
            for file, place in zip(files, places, strict=True):
                place.symlink_to(file.absolute())
            return Extract(tuple(places), origins)

        from gates.plane.sources.csv.convert import convert

        keys = Names(list(self._partition(files[0])))
        own = tuple(column for column in demand.columns if not keys.find(column.name))
        settings, left, done = self.settings.csv_for(sql_name(table)), demand.rows, 0
        while done < len(files) and left > 0:
            part = replace(demand, columns=own, rows=left)
            left -= convert(files[done], origins[done], settings, part, places[done])
            done += 1
        return Extract(tuple(places[:done]), origins)

    @cached_property
    def _root(self) -> Path:
        return self.path(self.settings.files or "")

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

    def _files(self, table: str) -> list[Path]:
        entry, *others = self._entries[table]
        if others:
            raise DataFault(f"is both {entry.name} and {others[0].name}: keep one")
        if (entry / "_delta_log").exists() or next(entry.glob("metadata/*.metadata.json"), None):
            raise DataFault("is a Delta or Iceberg table, whose folder also holds deleted rows: it is no plain folder")
        files = list(_walk(entry)) if entry.is_dir() else [entry]
        if len({_is_parquet(file) for file in files}) > 1:
            raise DataFault("has both Parquet and CSV files in its folder: keep one kind")
        if len({tuple(self._partition(file)) for file in files}) > 1:
            raise DataFault("has files that are not partitioned by the same keys")
        return files

    def _partition(self, file: Path) -> dict[str, str]:
        parts = [part.partition("=") for part in file.relative_to(self._root).parts[1:-1]]
        return {unquote(key): unquote(value) for key, equals, value in parts if equals}

    def _place(self, file: Path, folder: Path, number: int) -> Path:
        folder = folder.joinpath(*(f"{sql_name(key)}={quote(value)}" for key, value in self._partition(file).items()))
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{number}.parquet"

    def _shown(self, file: Path) -> str:
        """A partition's folder is named after a value, which no message may hold."""
        return re.sub(r"=[^/]*/", "=…/", file.relative_to(self._root).as_posix())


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

"""A folder of files in S3. Its names are laid out in a private folder here, and only what is needed is fetched."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from gates.plane.sampling.scratch import Scratch
from gates.plane.section import expand
from gates.plane.sources.extract import DataFault, Demand, Extract, check_time
from gates.plane.sources.files import FileSource, place_of
from gates.plane.sources.names import Names
from gates.project.model import Column

_BATCH_ROWS = 32_768


class S3Source(FileSource):
    first_rows = 250_000

    def version(self, table: str) -> str:
        found = (self._objects[path] for path in self._files(table).paths)
        return repr([(self.settings.files, each.path, each.size, each.mtime_ns) for each in found])

    def columns(self, table: str, declared: Sequence[str] = ()) -> tuple[Column, ...]:
        self._fetch_text(table)
        return super().columns(table, declared)

    def strays(self, table: str, columns: Sequence[Column]) -> Iterator[tuple[Column, DataFault]]:
        self._fetch_text(table)
        return super().strays(table, columns)

    def count(self, table: str, columns: Sequence[Column], most: int, deadline: float) -> int:
        if self._fetch_text(table):
            return super().count(table, columns, most, deadline)
        rows = 0
        for path in self._files(table).paths:
            check_time(deadline)
            with self._parquet(path) as file:
                if (rows := rows + file.metadata.num_rows) >= most:
                    break
        return rows

    def extract(self, table: str, demand: Demand) -> Extract:
        if self._fetch_text(table):
            return super().extract(table, demand)
        files, left = self._files(table), demand.rows
        # Files are taken from all over the table. The last is likeliest to have every column, so it is always opened.
        *others, last = range(len(files.paths))
        others.sort(key=lambda at: hashlib.sha256(self._objects[files.paths[at]].path.encode()).digest())
        places = {}
        # The columns of the files that were opened, by their names in lower case, as DuckDB pairs them.
        stored: dict[str, str] = {}
        for at in (last, *others):
            places[at] = place_of(files.partitions[at], demand, at)
            if (left := left - self._copy(files.paths[at], places[at], left, demand, stored)) <= 0:
                break
        names = demand.names_in(list((stored | {key: key for key in files.partitions[0]}).values()))
        return Extract(tuple(places.values()), tuple(files.shown[files.paths[at]] for at in places), names=names)

    def close(self) -> None:
        if "_scratch" in self.__dict__:
            self._scratch.remove()

    def _copy(self, path: Path, place: Path, most: int, demand: Demand, seen: dict[str, str]) -> int:
        with self._parquet(path) as file:
            stored = file.schema_arrow.names
            seen.update((name.lower(), name) for name in stored if name.lower() not in seen)
            names, fields = Names(stored), file.schema_arrow
            # A file with none of them still has its rows. A demand for no column asks which there are.
            wanted = sorted({at for column in demand.needed for at in names.find(column.name)}) or [0]
            schema = pa.schema([fields.field(at) for at in wanted]) if demand.columns else fields
            rows = 0
            with pq.ParquetWriter(place, schema) as writer:
                for batch in file.iter_batches(_BATCH_ROWS, columns=schema.names, use_threads=False) if most else ():
                    check_time(demand.deadline)
                    writer.write_batch(batch.slice(0, most - rows))
                    if (rows := min(rows + batch.num_rows, most)) == most:
                        break
        return rows

    @contextmanager
    def _parquet(self, path: Path) -> Iterator[pq.ParquetFile]:
        try:
            with self._faults(), self._store[0].open_input_file(self._objects[path].path) as stream:
                yield pq.ParquetFile(stream, coerce_int96_timestamp_unit="us", pre_buffer=False, buffer_size=2**23)
        except pa.ArrowException:
            raise DataFault("is in a file that is not Parquet, is damaged or cannot be read") from None

    def _fetch_text(self, table: str) -> bool:
        """Whether the table is of CSV files, which are then here in full."""
        files = self._files(table)
        for path in () if files.are_parquet else files.paths:
            if path.stat().st_size != self._objects[path].size:
                with self._faults():
                    fs.copy_files(self._objects[path].path, str(path), source_filesystem=self._store[0])
        return not files.are_parquet

    @cached_property
    def _store(self) -> tuple[fs.FileSystem, str]:
        try:
            store, folder = fs.FileSystem.from_uri(expand(self.settings.files or ""))
        except (pa.ArrowException, OSError, ValueError):
            raise self.unreachable(
                "its address is no s3://bucket/folder, or its bucket's region was not found"
            ) from None
        return store, folder.rstrip("/")

    @cached_property
    def _scratch(self) -> Scratch:
        return Scratch()

    @cached_property
    def _objects(self) -> dict[Path, fs.FileInfo]:
        """By the empty file that stands for each."""
        (store, folder), found = self._store, {}
        with self._faults():
            listed = store.get_file_info(fs.FileSelector(folder, recursive=True))
        for each in listed:
            parts = each.path[len(folder) + 1 :].split("/")
            if each.is_file and {"", ".", ".."}.isdisjoint(parts):
                found[self._place.joinpath(*parts)] = each
        return found

    @cached_property
    def _place(self) -> Path:
        names = (part for part in reversed(PurePosixPath(self._store[1]).parts) if not re.search(r"=|^\.|/", part))
        return self._scratch.path / next(names, "files")

    @cached_property
    def _root(self) -> Path:
        self._place.mkdir(exist_ok=True)
        for path in self._objects:
            path.parent.mkdir(parents=True, exist_ok=True)
        for path in self._objects:
            path.touch()  # one that is also a folder's name only marks that folder
        return self._place

    @contextmanager
    def _faults(self) -> Iterator[None]:
        """Its messages name objects, and those may be named after values."""
        try:
            yield
        except FileNotFoundError:
            raise self.unreachable("S3 has no such bucket, folder or file") from None
        except OSError as error:
            code = re.search(r"AWS Error ([A-Z_]+)", str(error))
            raise self.unreachable(f"S3: {code[1] if code else type(error).__name__}") from None

"""The tables of one Iceberg namespace, each read at its current snapshot."""

import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from gates.errors import PlainError
from gates.plane.section import expand
from gates.plane.sources.base import Source
from gates.plane.sources.extract import Demand, Extract, OutOfTime, check_time
from gates.plane.sources.types import declarable
from gates.project.model import Column

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog
    from pyiceberg.table import DataScan, Table


class IcebergSource(Source):
    has_exact_names = False

    def tables(self) -> Sequence[str]:
        with self._faults():
            return sorted(identifier[-1] for identifier in self._catalog.list_tables(self._namespace))

    def version(self, table: str) -> str:
        return self._table(table).metadata_location

    def columns(self, table: str) -> tuple[Column, ...]:
        from gates.plane.sources.local import connect, describe

        schema = self._table(table).schema()
        with connect() as connection:
            connection.register("empty", pa.Table.from_batches([], schema.as_arrow()))
            return tuple(Column(name, declarable(kind)) for name, kind in describe(connection, "empty").items())

    def extract(self, table: str, demand: Demand) -> Extract:
        loaded = self._table(table)
        names = demand.names_in([field.name for field in loaded.schema().fields])
        file, snapshot = demand.folder / "0.parquet", loaded.current_snapshot()
        with self._faults():
            # The loaded metadata pins the snapshot. Naming it would also pin its schema, which may be older.
            scan = loaded.scan(selected_fields=tuple(names.values()))
            schema = scan.projection().as_arrow()
            with pq.ParquetWriter(file, schema) as writer:
                for batch in _batches(scan, demand.rows):
                    check_time(demand.deadline)
                    writer.write_batch(batch.cast(schema))
        return Extract((file,), snapshot=str(snapshot.snapshot_id) if snapshot else None, names=names)

    def count(self, table: str, columns: Sequence[Column], most: int, deadline: float) -> int:
        from gates.plane.sources.iceberg_deletes import plan

        loaded = self._table(table)
        with self._faults():
            scan = loaded.scan(selected_fields=(loaded.schema().fields[0].name,))
            tasks, deletes = plan(scan)
            if not deletes and not any(task.delete_files for task in tasks):
                return sum(task.file.record_count for task in tasks)
            rows = 0
            for batch in _batches(scan, most):
                check_time(deadline)
                rows += batch.num_rows
            return rows

    def close(self) -> None:
        if "_catalog" in self.__dict__:
            self._catalog.close()

    @cached_property
    def _catalog(self) -> "Catalog":
        try:
            from pyiceberg.catalog import load_catalog
        except ImportError:
            raise self.unreachable("Iceberg needs Redline's extra `iceberg`, which is pyiceberg") from None
        given = (self.settings.iceberg or {}).items()
        properties = {key: str(value).lower() if isinstance(value, int) else _expanded(value) for key, value in given}
        # Left to itself, a SQL catalog creates its own tables, and a source is only ever read.
        return load_catalog(properties.pop("name", None) or _only_name(properties), **_READ_ONLY | properties)

    @property
    def _namespace(self) -> tuple[str, ...]:
        return tuple(expand(self.settings.namespace or self.schema).split("."))

    @cached_property
    def _loaded(self) -> "dict[str, Table]":
        return {}

    def _table(self, table: str) -> "Table":
        if table not in self._loaded:
            with self._faults():
                self._loaded[table] = self._catalog.load_table((*self._namespace, table))
        return self._loaded[table]

    @contextmanager
    def _faults(self) -> Iterator[None]:
        """pyiceberg passes on the errors of many libraries, and their texts hold addresses and credentials."""
        try:
            yield
        except (PlainError, OutOfTime):
            raise
        except Exception as error:
            if isinstance(error, _DAMAGE):
                cause = f"Iceberg: one of its files is missing, cut short or damaged ({type(error).__name__})"
                raise self.unreachable(cause) from None
            # What pyiceberg says of the keys under `auth` quotes none of their values.
            said = re.fullmatch(r"auth\.(type|impl) (must|can only) be [a-z. ]+", str(error))
            raise self.unreachable(f"Iceberg: {said[0] if said else type(error).__name__}") from None


_DAMAGE = (FileNotFoundError, EOFError, UnicodeDecodeError, zlib.error, pa.ArrowInvalid)
_READ_ONLY = {"init_catalog_tables": "false"}


def _expanded(value: Any) -> Any:
    """pyiceberg hands what is nested, as under `auth` and `ssl`, to other libraries, so numbers there stay numbers."""
    if isinstance(value, dict):
        return {key: _expanded(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_expanded, value))
    return expand(value) if isinstance(value, str) else value


def _only_name(properties: dict[str, str]) -> str:
    """A SQL catalog files its tables under the name that their writer used. Where there is just one, that is it."""
    uri = properties.get("uri", "")
    if properties.get("type", "sql" if uri.startswith(("sqlite", "postgresql")) else "") != "sql":
        return "default"
    import sqlalchemy

    url = sqlalchemy.make_url(uri)
    if url.get_backend_name() == "sqlite":  # connecting would create a file that is not there
        url = url.set(database=f"file:{url.database}", query={"mode": "ro", "uri": "true"})
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
        names = connection.exec_driver_sql("SELECT DISTINCT catalog_name FROM iceberg_tables").scalars().all()
    return str(names[0]) if len(names) == 1 else "default"


def _batches(scan: "DataScan", rows: int) -> Iterator[pa.RecordBatch]:
    """One data file at a time: given them all, pyiceberg reads them all into memory at once."""
    from pyiceberg.io.pyarrow import ArrowScan

    from gates.plane.sources.iceberg_deletes import plan

    tasks, deletes = plan(scan)
    for task in sorted(tasks, key=lambda task: task.file.file_path):
        if rows <= 0:
            return
        reader = ArrowScan(scan.table_metadata, scan.io, scan.projection(), scan.row_filter, limit=rows)
        for batch in deletes.live_rows(task) if deletes else reader.to_record_batches([task]):
            yield batch.slice(0, rows)
            if (rows := rows - batch.num_rows) <= 0:
                return

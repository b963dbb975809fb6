"""The tables of one Iceberg namespace, each read at its current snapshot."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from gates.errors import PlainError
from gates.plane.config import expand
from gates.plane.sources.base import Source
from gates.plane.sources.extract import Demand, Extract, OutOfTime, check_time, pick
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
        names = [field.name for field in loaded.schema().fields]
        names = [names[position] for position in pick(names, demand.columns)]
        file, snapshot = demand.folder / "0.parquet", loaded.current_snapshot()
        with self._faults():
            # The loaded metadata pins the snapshot. Naming it would also pin its schema, which may be older.
            scan = loaded.scan(selected_fields=tuple(names))
            schema = scan.projection().as_arrow()
            with pq.ParquetWriter(file, schema) as writer:
                for batch in _batches(scan, demand.rows):
                    check_time(demand.deadline)
                    writer.write_batch(batch.cast(schema))
        return Extract((file,), snapshot=str(snapshot.snapshot_id) if snapshot else None)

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
        properties = {key: expand(value) if isinstance(value, str) else str(value).lower() for key, value in given}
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
            raise self.unreachable(f"Iceberg: {type(error).__name__}") from None


_READ_ONLY = {"init_catalog_tables": "false"}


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

    for task in sorted(scan.plan_files(), key=lambda task: task.file.file_path):
        if rows <= 0:
            return
        reader = ArrowScan(scan.table_metadata, scan.io, scan.projection(), scan.row_filter, limit=rows)
        for batch in reader.to_record_batches([task]):
            rows -= batch.num_rows
            yield batch

"""Iceberg's equality deletes, which Flink and other streaming writers leave, and which pyiceberg refuses to read.

Such a file lists values of some columns. It removes the older rows that have them: from its own partition, or from
all if it was written with no partitioning. NULL equals NULL.
"""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io.pyarrow import ArrowScan
from pyiceberg.manifest import DataFile, DataFileContent, ManifestEntry
from pyiceberg.schema import Schema
from pyiceberg.table import DataScan, FileScanTask, ManifestGroupPlanner
from pyiceberg.types import NestedField

from gates.plane.sources.extract import DataFault

# The values are held in memory.
MAX_DELETES = 5_000_000

# A partition's spec and values. None stands for the whole table.
Scope = tuple[int, tuple[Any, ...]] | None
# By the ids of the columns, and then by their values: the sequence number of the latest delete.
Deleted = dict[tuple[int, ...], dict[tuple[Any, ...], int]]


def plan(scan: DataScan) -> "tuple[list[FileScanTask], EqualityDeletes | None]":
    try:
        return list(scan.plan_files()), None
    except (ValueError, NotImplementedError) as error:
        snapshot = scan.snapshot()
        if snapshot is None or "equality deletes" not in str(error):
            raise
    deletes = EqualityDeletes(scan)
    planner = ManifestGroupPlanner(table_metadata=scan.table_metadata, io=scan.io)
    return list(planner.plan_files(snapshot.manifests(scan.io), deletes.sort_out)), deletes


class EqualityDeletes:
    def __init__(self, scan: DataScan) -> None:
        self._scan, self._held = scan, 0
        self._sequence: dict[str, int] = {}
        self._files: dict[Scope, list[DataFile]] = {}
        self._loaded: dict[Scope, Deleted] = {}

    def sort_out(self, entry: ManifestEntry) -> bool:
        """Keeps what is an equality delete. True for the entries that pyiceberg is to plan."""
        file = entry.data_file
        self._sequence[file.file_path] = entry.sequence_number or 0
        if file.content != DataFileContent.EQUALITY_DELETES:
            return True
        self._files.setdefault(self._scope(file), []).append(file)
        return False

    def live_rows(self, task: FileScanTask) -> Iterator[pa.RecordBatch]:
        written, wanted = self._sequence[task.file.file_path], self._scan.projection()
        deleted = [each for scope in {None, self._scope(task.file)} for each in self._deleted(scope).items()]
        schema = self._with_keys(wanted.fields, {number for ids, _ in deleted for number in ids})
        for batch in self._read(task, schema):
            live = [True] * batch.num_rows
            for ids, latest in deleted:
                keys = _keys(batch, schema, ids)
                live = [is_live and latest.get(key, -1) <= written for is_live, key in zip(live, keys, strict=True)]
            yield batch.select([field.name for field in wanted.fields]).filter(pa.array(live, pa.bool_()))

    def _scope(self, file: DataFile) -> Scope:
        fields = self._scan.table_metadata.specs()[file.spec_id].fields
        if all(str(field.transform) == "void" for field in fields):
            return None
        return file.spec_id, tuple(file.partition[at] for at in range(len(fields)))

    def _deleted(self, scope: Scope) -> Deleted:
        if scope not in self._loaded:
            deleted = self._loaded[scope] = {}
            for file in sorted(self._files.get(scope, ()), key=lambda file: self._sequence[file.file_path]):
                self._held += file.record_count
                if self._held > MAX_DELETES:
                    raise DataFault(f"has more than {MAX_DELETES:,} equality deletes: {_COMPACT}")
                if not (ids := tuple(file.equality_ids or ())):
                    raise DataFault(f"has equality deletes that name no column: {_COMPACT}")
                schema, latest = self._with_keys((), set(ids)), deleted.setdefault(ids, {})
                for batch in self._read(FileScanTask(file), schema):
                    latest.update(dict.fromkeys(_keys(batch, schema, ids), self._sequence[file.file_path]))
        return self._loaded[scope]

    def _with_keys(self, fields: tuple[NestedField, ...], ids: set[int]) -> Schema:
        """A column still decides what is deleted after it has been dropped."""
        metadata = self._scan.table_metadata
        known = {field.field_id: field for schema in (*metadata.schemas, metadata.schema()) for field in schema.fields}
        if not all(number in known and known[number].field_type.is_primitive for number in ids):
            raise DataFault(f"has equality deletes by a member of a struct, which cannot be applied here: {_COMPACT}")
        more = sorted(ids - {field.field_id for field in fields})
        return Schema(*fields, *(known[n].model_copy(update={"name": f"__key_{n}", "required": False}) for n in more))

    def _read(self, task: FileScanTask, schema: Schema) -> Iterator[pa.RecordBatch]:
        return ArrowScan(self._scan.table_metadata, self._scan.io, schema, AlwaysTrue()).to_record_batches([task])


_COMPACT = "compact the table, as Spark's `rewrite_data_files` does"


def _keys(batch: pa.RecordBatch, schema: Schema, ids: tuple[int, ...]) -> Iterator[tuple[Any, ...]]:
    return zip(*(batch.column(schema.find_field(number).name).to_pylist() for number in ids), strict=True)

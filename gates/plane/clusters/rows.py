"""Rows travel to and from a cluster as text. This turns typed columns into that, and back."""

import re
from contextlib import closing
from dataclasses import replace

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from gates.plane.clusters.client import Columns
from gates.plane.clusters.spelling import MONTHS
from gates.plane.engines.common_types import TypeTree, tree_of
from gates.plane.engines.duckdb.engine import DuckDB
from gates.plane.engines.duckdb.types import from_text
from gates.plane.engines.interface import Bounds, Load, Opening, quoted
from gates.plane.failure import ErrorClass, Failure
from gates.plane.sources.local import connect

_NO_BOUND = 2**62


def as_texts(table: Load, bounds: Bounds) -> pa.Table:
    """Its columns are called c0, c1 and so on."""
    rows = table.rows.rename_columns([f"c{place}" for place in range(table.rows.num_columns)])
    if not all(pa.types.is_string(kind) for kind in rows.schema.types):
        wide = replace(bounds, seconds=3600, output_rows=_NO_BOUND, output_bytes=_NO_BOUND)
        with closing(DuckDB(Opening(wide))) as engine:
            engine.load(Load(("typed",), rows, table.common_types))
            rows = engine.run("select * from typed", ()).rows.rename_columns(rows.column_names)
    return rows


def types_of(table: Load, texts: pa.Table) -> Columns:
    def kind(name: str, common: str, values: pa.ChunkedArray) -> TypeTree:
        if common != "INTERVAL":
            return tree_of(common)
        in_months = re.search("year|month", table.own_types.get(name, "")) or _has_months(values)
        return TypeTree(common, own=MONTHS if in_months else "")

    columns = zip(table.rows.column_names, table.common_types, texts.columns, strict=True)
    return [(name, kind(name, common, values)) for name, common, values in columns]


def _has_months(values: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.match_substring_regex(values, "year|mon")).as_py())


class Typing:
    """The other way: a cluster's texts as typed columns, for a Parquet file."""

    def __init__(self, columns: Columns) -> None:
        # Parquet would round these, or lose part of them.
        self.as_text = {name: str(kind) for name, kind in columns if kind.name in ("INTERVAL", "TIME WITH TIME ZONE")}
        values = (
            f"#{at}" if name in self.as_text else from_text(f"#{at}", str(kind))
            for at, (name, kind) in enumerate(columns, 1)
        )
        self._listed = ", ".join(f"{value} as {quoted(name)}" for value, (name, _) in zip(values, columns, strict=True))
        self._connection = connect()
        self.schema = self.typed(
            pa.record_batch({f"c{at}": pa.array([], pa.string()) for at in range(len(columns))})
        ).schema

    def typed(self, texts: pa.RecordBatch) -> pa.Table:
        try:
            return self._connection.from_arrow(pa.table(texts)).select(self._listed).to_arrow_table()
        except duckdb.Error:
            raise Failure(ErrorClass.CONVERSION) from None

    def close(self) -> None:
        self._connection.close()

"""Arrays that are not shaped as declared. PostgreSQL lets any array have any dimensions, and start at any index."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

from gates.plane.engines.common_types import split_array
from gates.plane.sources.native import NativeColumn
from gates.plane.sources.types import duckdb_type

# What a copy holds in place of such an array. It is no JSON, which the others are.
_MARK = "!"


def depth_of(column: NativeColumn, declared: str | None) -> int:
    """How many dimensions its values are read with. 0 if they are not read as arrays."""
    return split_array(duckdb_type(declared) or column.stand_in)[1] if column.stand_in.endswith("]") else 0


def or_mark(template: str, depth: int) -> str:
    """In the template, `{0}` is the column."""
    odd = f"array_ndims({{0}}) <> {depth} OR array_dims({{0}}) ~ '[[](?!1:)'"
    return f"CASE WHEN {odd} THEN '{_MARK}' ELSE {template} END"


def marked(file: Path, names: Collection[str]) -> frozenset[str]:
    if not names:
        return frozenset()
    with pq.ParquetFile(file) as copy:
        batches = copy.iter_batches(columns=list(names))
        return frozenset(name for batch in batches for name in names if pc.any(pc.equal(batch[name], _MARK)).as_py())


def as_own_text(column: NativeColumn) -> NativeColumn:
    """PostgreSQL reads that back as it was. To other engines it is a type that they lack."""
    kind = column.type and replace(column.type, peculiar=column.type.peculiar or "array")
    return replace(column, stand_in="text", type=kind)

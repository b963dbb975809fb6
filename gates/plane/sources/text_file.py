"""Writes rows of text to Parquet, a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from gates.plane.sources.extract import LINE, check_time

Row = TypeVar("Row", bound=Sequence[Any])

_BATCH_CELLS = 50_000
# One row in so many stands for their size.
_MEASURED = 16
_BATCH_CHARACTERS = 16_000_000


def batches(rows: Iterable[Row], width: int) -> Iterator[list[Row]]:
    batch: list[Row] = []
    size, most = 0, max(1, _BATCH_CELLS // max(width, 1))
    for row in rows:
        batch.append(row)
        if len(batch) % _MEASURED == 0:
            size += _MEASURED * sum(map(len, filter(None, row[:width])))
            if len(batch) >= most or size >= _BATCH_CHARACTERS:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def write_text(
    path: Path, names: Sequence[str], columns_by_batch: Iterable[Sequence[Sequence[Any]]], deadline: float
) -> int:
    """Returns the number of rows."""
    schema = pa.schema([(name, pa.int64() if name == LINE else pa.string()) for name in names])
    rows = 0
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
        for columns in columns_by_batch:
            check_time(deadline)
            arrays = [pa.array(values, kind) for values, kind in zip(columns, schema.types, strict=True)]
            writer.write_batch(pa.record_batch(arrays, schema=schema))
            rows += len(columns[0])
    return rows

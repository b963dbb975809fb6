"""Counts the rows of files without copying them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from gates.plane.sources.extract import DataFault, check_time
from gates.plane.sources.settings import CsvSettings
from gates.project.model import Column

_ROWS_A_STEP = 50_000


def parquet_rows(paths: Iterable[Path], most: int, deadline: float) -> int:
    rows = 0
    for path in paths:
        check_time(deadline)
        with path.open("rb") as file:
            try:
                rows += pq.read_metadata(file).num_rows
            except (pa.ArrowException, OSError):
                raise DataFault("is in a file that is not Parquet, is damaged or cannot be read") from None
        if rows >= most:
            break
    return rows


def csv_rows(
    shown: Mapping[Path, str], settings: CsvSettings, columns: Sequence[Column], most: int, deadline: float
) -> int:
    """Lines would not do: a cell may hold several, and a title or a footer is no row."""
    from gates.plane.sources.csv.table import read_table

    rows = 0
    for path, name in shown.items():
        with read_table(path, name, settings, columns) as table:
            while step := sum(1 for _ in islice(table.rows, min(_ROWS_A_STEP, most - rows))):
                check_time(deadline)
                rows += step
        if rows >= most:
            break
    return rows

"""The steps of a draw that run in the sandbox. Naming them costs the plane's own process no heavy import."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from gates.plane.job import PlaneJob
from gates.plane.sampling.shelf import Guidance, Shelf
from gates.plane.sources.extract import Demand, Extract

if TYPE_CHECKING:
    import duckdb
    import pyarrow as pa

FOR_READING = ("gates.plane.sampling.take", __name__)
FOR_SEARCHING = ("gates.plane.sampling.guide", "sqlglot.dialects.duckdb", "sqlglot.dialects.postgres")


def shelve(extract: Extract, demand: Demand, dialect: str, cap: int) -> Shelf:
    from gates.plane.sampling import shelving

    with _reading() as connection:
        return shelving.shelve(connection, extract, demand, dialect, cap)


def guide(job: PlaneJob, shelves: Mapping[str, Shelf], cap: int, seconds: float, spill: Path) -> Guidance:
    from gates.plane.sampling import guide

    return guide.guide(job, shelves, cap, seconds, spill)


def take(shelf: Shelf, wanted: Sequence[int], columns: Sequence[int], cap: int) -> "pa.Table":
    from gates.plane.sampling import take

    with _reading() as connection:
        return take.take(connection, shelf, wanted, columns, cap)


@cache
def _connection() -> "duckdb.DuckDBPyConnection":
    """Never given an author's SQL."""
    from gates.plane.sources.local import connect

    return connect()


@contextmanager
def _reading() -> "Iterator[duckdb.DuckDBPyConnection]":
    from gates.plane.sources.local import parquet_faults

    with parquet_faults():
        yield _connection()

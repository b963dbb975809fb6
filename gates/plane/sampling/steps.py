"""The steps of a draw that run in the sandbox. Naming them costs the plane's own process no heavy import."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from gates.plane.job import PlaneJob
from gates.plane.sampling.typed_extract import Guidance, TypedExtract
from gates.plane.sources.extract import Demand, Extract

if TYPE_CHECKING:
    import duckdb
    import pyarrow as pa

FOR_READING = ("gates.plane.sampling.take", __name__)
FOR_SEARCHING = ("gates.plane.sampling.closing",)


def apply_types(extract: Extract, demand: Demand, dialect: str, cap: int) -> TypedExtract:
    from gates.plane.sampling import apply_types

    with _reading() as connection:
        return apply_types.apply_types(connection, extract, demand, dialect, cap)


def guide(
    job: PlaneJob,
    shelves: Mapping[str, TypedExtract],
    cap: int,
    seconds: float,
    spill: Path,
    work: int | None = None,
    strict: bool = False,
    engines: Collection[str] = (),
) -> Guidance:
    from gates.plane.sampling import guide

    return guide.guide(job, shelves, cap, seconds, spill, work, strict, engines)


def close(
    job: PlaneJob,
    extracts: Mapping[str, TypedExtract],
    found: Guidance,
    cap: int,
    seconds: float,
    spill: Path,
    work: int,
    strict: bool,
) -> Guidance:
    from gates.plane.sampling import closing

    return closing.close(job, extracts, found, cap, seconds, spill, work, strict)


def take(
    shelf: TypedExtract, wanted: Sequence[int], columns: Sequence[int], cap: int, is_settled: bool = False
) -> pa.Table:
    from gates.plane.sampling import take

    with _reading() as connection:
        return take.take(connection, shelf, wanted, columns, cap, is_settled)


@cache
def _connection() -> duckdb.DuckDBPyConnection:
    """Never given an author's SQL."""
    from gates.plane.sources.local import connect

    return connect()


@contextmanager
def _reading() -> Iterator[duckdb.DuckDBPyConnection]:
    from gates.plane.sources.local import parquet_faults

    with parquet_faults():
        yield _connection()

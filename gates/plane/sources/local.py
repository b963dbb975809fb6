"""The DuckDB connection that reads sources."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from gates.plane.sources.extract import DataFault, OutOfTime, check_time

# A search's joins go to disk past this, which keeps memory flat. Reading needs more only for very wide rows.
_SEARCH_MEMORY, _READ_MEMORY = "192MB", "1GB"


def connect(spill: Path | None = None) -> duckdb.DuckDBPyConnection:
    """One thread, so that a scan gives its rows in the order in which they are stored, and memory stays small."""
    connection = duckdb.connect(
        config={
            "threads": 1,
            "memory_limit": _SEARCH_MEMORY if spill else _READ_MEMORY,
            "temp_directory": str(spill or ""),
            "max_temp_directory_size": "2GB",
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
        }
    )
    # The file cache would hold on to every page that a scan reads.
    connection.execute("SET TimeZone = 'UTC'; SET enable_external_file_cache = false; SET enable_progress_bar = false")
    return connection


@contextmanager
def stopped_at(deadline: float, connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Raises `OutOfTime`."""
    check_time(deadline)
    timer = threading.Timer(min(deadline - time.monotonic(), threading.TIMEOUT_MAX), connection.interrupt)
    timer.start()
    try:
        yield
    except duckdb.InterruptException:
        raise OutOfTime from None
    finally:
        timer.cancel()
        timer.join()


@contextmanager
def parquet_faults() -> Iterator[None]:
    """DuckDB's own messages hold values."""
    try:
        yield
    except (duckdb.OutOfMemoryException, MemoryError):
        raise DataFault("has rows too large to sample: lower `sample.rows` in the plane file") from None
    except duckdb.Error as error:
        raise DataFault(
            f"is in a file that is not Parquet, is damaged or cannot be read ({type(error).__name__})"
        ) from None


def describe(connection: duckdb.DuckDBPyConnection, relation: str) -> dict[str, str]:
    """Each column's type, as DuckDB names it."""
    result = connection.sql(f"SELECT * FROM {relation}")
    return {name: str(kind) for name, kind in zip(result.columns, result.types, strict=True)}

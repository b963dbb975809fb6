"""Takes a table's rows: those that the SQL wants, some with NULLs, and ordinary ones up to the cap."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import chain, islice

import duckdb
import pyarrow as pa

from gates.plane.sampling.shelf import Shelf
from gates.plane.sampling.shelving import check
from gates.plane.sources.names import literal
from gates.project.names import quote

# Parquet is read a row group at a time, and this is DuckDB's size for one. Staying inside it keeps a draw cheap.
NEAR_ROWS = 122_880
# The rest of the cap is always left to other rows.
WANTED_SHARE = 0.8
_NULLS_A_COLUMN = 3


def take(connection: duckdb.DuckDBPyConnection, shelf: Shelf, wanted: Sequence[int], cap: int) -> pa.Table:
    """`wanted` holds row numbers, the most wanted first. Rows come in the order in which they are stored."""
    condition = "true"
    if shelf.rows > cap:
        numbers = _choose(connection, shelf, wanted, cap)
        connection.register("chosen", pa.table({"number": pa.array(numbers, pa.int64())}))
        condition = f"{shelf.number} IN (SELECT number FROM chosen)"
        if len(shelf.extract.files) > 1:
            condition += f" AND file_index IN ({', '.join(map(str, _files_of(shelf, numbers)))})"
        if shelf.rows > shelf.checked:
            check(connection, shelf, condition)
    # Arrow's time has no zone.
    items = [
        f"{fit.value}{'::VARCHAR' * (kind == 'TIMETZ')}" for fit, kind in zip(shelf.fits, shelf.types, strict=True)
    ]
    query = f"SELECT {', '.join(f'{item} AS {quote(str(n))}' for n, item in enumerate(items))} FROM {shelf.scan}"
    table = connection.sql(f"{query} WHERE {condition} ORDER BY {shelf.number}").to_arrow_table()
    return table.rename_columns([column.name for column in shelf.columns])


def _choose(connection: duckdb.DuckDBPyConnection, shelf: Shelf, wanted: Sequence[int], cap: int) -> list[int]:
    led = wanted[: max(1, int(cap * WANTED_SHARE))]
    nulls = _with_nulls(connection, shelf)[: max(1, cap // 10)]
    chosen = dict.fromkeys(chain(led, nulls))
    # The last rows are the newest. The first tend to join the first of other tables. The others are spread evenly.
    left = max(0, cap - len(chosen))
    near = min(shelf.rows, max(NEAR_ROWS, cap))
    spread = (near * step // (left // 2) for step in range(left // 2))
    chosen |= dict.fromkeys(chain(range(shelf.rows - left // 10, shelf.rows), spread, range(cap)))
    return sorted(islice(chosen, cap))


def _with_nulls(connection: duckdb.DuckDBPyConnection, shelf: Shelf) -> list[int]:
    """Every column's first NULL, then every column's second."""
    full = _never_null(connection, shelf)
    searches = " UNION ALL ".join(
        f"(SELECT row_number() OVER () AS turn, {shelf.number} AS number FROM {shelf.scan} "
        f"WHERE {fit.value} IS NULL AND {shelf.first(shelf.checked)} LIMIT {_NULLS_A_COLUMN})"
        for fit in shelf.fits
        if fit.stored not in full
    )
    found = connection.execute(searches).fetchall() if searches else []
    return list(dict.fromkeys(number for _, number in sorted(found)))


def _never_null(connection: duckdb.DuckDBPyConnection, shelf: Shelf) -> set[str]:
    """By Parquet's own statistics. Among several files, one may lack a column altogether."""
    if len(shelf.extract.files) > 1:
        return set()
    query = f"SELECT path_in_schema FROM parquet_metadata({literal(shelf.extract.files[0])}) GROUP BY 1 "
    query += "HAVING max(coalesce(stats_null_count, 1)) = 0"
    return {name for (name,) in connection.execute(query).fetchall()}


def _files_of(shelf: Shelf, numbers: Sequence[int]) -> list[int]:
    return sorted({bisect_right(shelf.offsets, number) - 1 for number in numbers})

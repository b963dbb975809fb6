"""Takes a table's rows: those that the SQL wants, some with NULLs, and ordinary ones up to the cap."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import chain, islice, zip_longest

import duckdb
import pyarrow as pa

from gates.plane.sampling.apply_types import check
from gates.plane.sampling.typed_extract import TypedExtract
from gates.plane.sources.names import literal

# Parquet is read a row group at a time, and this is DuckDB's size for one. Staying inside it keeps a draw cheap.
NEAR_ROWS = 122_880
# The rest of the cap is always left to other rows.
WANTED_SHARE = 0.8
_NULLS_A_COLUMN = 3
_FIRST_ROWS = 2048
_MAX_SEARCHES = 50
# Its multiples, modulo 1, stay evenly spread however few are taken.
_GOLDEN = (5**0.5 - 1) / 2


def take(
    connection: duckdb.DuckDBPyConnection,
    shelf: TypedExtract,
    wanted: Sequence[int],
    columns: Sequence[int],
    cap: int,
    is_settled: bool = False,
) -> pa.Table:
    """`wanted` holds row numbers, the most wanted first; if settled, just those to take. Rows come as stored."""
    condition = "true"
    if shelf.rows > cap:
        numbers = wanted if is_settled else _choose(connection, shelf, wanted, cap)
        connection.register("chosen", pa.table({"number": pa.array(numbers, pa.int64())}))
        condition = f"{shelf.number} IN (SELECT number FROM chosen)"
        if len(shelf.extract.files) > 1:
            condition += f" AND file_index IN ({', '.join(map(str, _files_of(shelf, numbers)))})"
    if shelf.rows > shelf.checked:
        check(connection, shelf, condition)
    # Arrow's time has no zone.
    items = [shelf.fits[at].value + "::VARCHAR" * (shelf.types[at] == "TIMETZ") for at in columns]
    table = connection.sql(
        f"SELECT {shelf.number}, {', '.join(items)} FROM {shelf.scan} WHERE {condition}"
    ).to_arrow_table()
    table = table.rename_columns(["", *(shelf.columns[at].name for at in columns)])
    # A plain scan gives them in order, and a join nearly always. Sorting would hold them in memory twice.
    order = table.column(0).to_pylist() if shelf.rows > cap else []
    return (
        table if order == sorted(order) else table.take(sorted(range(len(order)), key=order.__getitem__))
    ).remove_column(0)


def _choose(connection: duckdb.DuckDBPyConnection, typed: TypedExtract, wanted: Sequence[int], cap: int) -> list[int]:
    kept = kept_rows(connection, typed, wanted, cap)
    return sorted((*kept, *ordinary_rows(typed.rows, kept, cap)))


def kept_rows(connection: duckdb.DuckDBPyConnection, typed: TypedExtract, wanted: Sequence[int], cap: int) -> list[int]:
    """Those that the SQL wants, and some with NULLs."""
    led = wanted[: max(1, int(cap * WANTED_SHARE))]
    nulls = _with_nulls(connection, typed)[: max(1, cap // 10)]
    return list(dict.fromkeys(chain(led, nulls)))[:cap]


def ordinary_rows(rows: int, kept: Sequence[int], cap: int) -> list[int]:
    """Those that fill the cap, in such an order that any start of the list is from all over the table too."""
    # The last rows are the newest. The first tend to join the first of other tables. The others are spread evenly.
    left, near = cap - len(kept), min(rows, max(NEAR_ROWS, cap))
    spread = (near * step // (left // 2) for step in range(left // 2))
    chosen = dict.fromkeys(chain(kept, range(rows - left // 10, rows), spread, range(cap)))
    numbers = sorted(islice(chosen, len(kept), cap))
    order = sorted(range(len(numbers)), key=lambda at: (at < len(numbers) - 1) * (at * _GOLDEN % 1))
    return [numbers[at] for at in order]


def _with_nulls(connection: duckdb.DuckDBPyConnection, shelf: TypedExtract) -> list[int]:
    """Every column's first NULL, then every column's second. Most show in the first rows; the rest are sought."""
    full = _never_null(connection, shelf)
    tests = [f"{fit.value} IS NULL" for fit in shelf.fits if fit.stored not in full]
    if not tests:
        return []
    firsts = ", ".join(f"min(CASE WHEN {test} THEN {shelf.number} END, {_NULLS_A_COLUMN})" for test in tests)
    (found,) = connection.execute(f"SELECT {firsts} FROM {shelf.scan} WHERE {shelf.first(_FIRST_ROWS)}").fetchall()
    searches = [
        f"(SELECT list(number) FROM (SELECT {shelf.number} AS number FROM {shelf.scan} "
        f"WHERE {test} AND {shelf.first(shelf.checked)} LIMIT {_NULLS_A_COLUMN}))"
        for test, numbers in zip(tests, found, strict=True)
        if not numbers
    ]
    if searches:
        found += connection.execute(f"SELECT {', '.join(searches[:_MAX_SEARCHES])}").fetchall()[0]
    return in_turn([sorted(numbers) for numbers in found if numbers])


def in_turn(wishes: list[list[int]]) -> list[int]:
    """The first of each list, then the second of each, so that a cut at any length is fair."""
    return [number for number in dict.fromkeys(chain.from_iterable(zip_longest(*wishes))) if number is not None]


def _never_null(connection: duckdb.DuckDBPyConnection, shelf: TypedExtract) -> set[str]:
    """By Parquet's own statistics. Among several files, one may lack a column altogether."""
    if len(shelf.extract.files) > 1:
        return set()
    query = f"SELECT path_in_schema FROM parquet_metadata({literal(shelf.extract.files[0])}) GROUP BY 1 "
    query += "HAVING max(coalesce(stats_null_count, 1)) = 0"
    return {name for (name,) in connection.execute(query).fetchall()}


def _files_of(typed: TypedExtract, numbers: Sequence[int]) -> list[int]:
    return sorted({bisect_right(typed.offsets, number) - 1 for number in numbers})

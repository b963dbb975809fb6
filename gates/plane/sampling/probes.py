"""Runs SQL made from an author's, on a connection that can read the shelves and nothing else."""

import json
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import duckdb

from gates.plane.sampling.blocks import Block, Piece
from gates.plane.sampling.shelf import Shelf
from gates.plane.sources.local import connect, stopped_at
from gates.plane.sources.names import literal

_MAX_SHARED_BLOCKS = 150
_QUERY_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_TABLE_FUNCTIONS = {"unnest", "generate_series"}


class Prober:
    def __init__(self, shelves: Mapping[str, Shelf], spill: Path) -> None:
        """`shelves` are by the names of their views."""
        self._shelves, self._serial, self._horizons = shelves, count(), dict.fromkeys(shelves, -1)
        self._connection = connect(spill)
        files = [file for shelf in shelves.values() for file in shelf.extract.files]
        self._connection.execute(
            f"SET allowed_paths = [{', '.join(map(literal, files))}]; SET parquet_metadata_cache = true; "
            "SET scalar_subquery_error_on_multiple_rows = false; SELECT setseed(0); "
            "SET enable_external_access = false; SET lock_configuration = true"
        )
        self.deadline = 0.0

    def look_at(self, rows: int) -> None:
        """Have each view show the first rows of its table."""
        for view, shelf in self._shelves.items():
            if self._horizons[view] != min(rows, shelf.rows):
                self._horizons[view] = min(rows, shelf.rows)
                names = ", ".join(f"o{position}" for position in range(len(shelf.fits)))
                self._connection.execute(
                    f"CREATE OR REPLACE VIEW {view}(n, {names}) AS {shelf.select(shelf.first(rows))}"
                )

    def keep(self, query: Piece) -> tuple[str, int] | None:
        """The table that now holds the query's rows, and how many. None if it does not run. Raises `OutOfTime`."""
        shared = _shared(query.reads)
        if len(shared) > _MAX_SHARED_BLOCKS:
            return None
        definitions = ", ".join(f"{block.name} AS ({block.query.sql})" for block in shared)
        sql = f"WITH RECURSIVE {definitions} {query.sql}" if shared else query.sql
        name = f"found{next(self._serial)}"
        try:
            with stopped_at(self.deadline, self._connection):
                if not self._only_reads(sql):
                    return None
                return name, self._connection.execute(f"CREATE TABLE {name} AS {sql}").fetchall()[0][0]
        except (duckdb.Error, MemoryError):
            return None

    def read(self, table: str, columns: Iterable[str]) -> list[tuple[Any, ...]]:
        return self._connection.execute(f"SELECT {', '.join(columns)} FROM {table}").fetchall()

    def drop(self, tables: Iterable[str]) -> None:
        for table in tables:
            self._connection.execute(f"DROP TABLE {table}")

    def close(self) -> None:
        self._connection.close()

    def _only_reads(self, sql: str) -> bool:
        """A path that DuckDB may read it may also write, and COPY can hide in a CTE or in `query('...')`."""
        allowed = []

        def check(node: dict[str, Any]) -> dict[str, Any]:
            kind = str(node.get("type"))
            allowed.append(kind in _QUERY_NODES or not kind.endswith("_NODE"))
            allowed.append(kind != "TABLE_FUNCTION" or node["function"].get("function_name") in _TABLE_FUNCTIONS)
            return node

        query = "SELECT json_serialize_sql(?, skip_null := true, skip_empty := true, skip_default := true)"
        parsed = json.loads(self._connection.execute(query, [sql]).fetchall()[0][0], object_hook=check)
        return len(parsed.get("statements", ())) == 1 and all(allowed)


def _shared(blocks: Iterable[Block]) -> list[Block]:
    """These and all that they read, each after what it reads."""
    ordered: list[Block] = []
    seen: set[Block] = set()

    def visit(these: Iterable[Block]) -> None:
        for block in sorted(these, key=lambda block: block.name):
            if block not in seen and len(seen) <= _MAX_SHARED_BLOCKS:
                seen.add(block)
                visit(block.query.reads)
                ordered.append(block)

    visit(blocks)
    return ordered

"""Runs SQL made from an author's, on a connection that can read the extracts and nothing else."""

import json
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import duckdb

from gates.plane.sampling.blocks import Block, Piece
from gates.plane.sampling.typed_extract import TypedExtract
from gates.plane.sampling.work import QUERY_ROWS, Work, WorkSpent, pairing_cost
from gates.plane.sources.local import connect
from gates.plane.sources.names import literal

_MAX_SHARED_BLOCKS = 150
_QUERY_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_TABLE_FUNCTIONS = {"unnest", "generate_series"}
_VIEW = re.compile(r"FROM (\w+)\)")
# Errors that are no answer about the SQL: the disk, the files or the database itself.
_FAULTS = (duckdb.IOException, duckdb.FatalException, duckdb.ConnectionException, duckdb.InterruptException)
_OVER_A_VALUE = (duckdb.DataError, duckdb.InvalidInputException)
# So few rows cost little, however they are paired.
_FEW_PAIRS = 1_000_000


class _BadValue(Exception):
    pass


class Prober:
    def __init__(self, shelves: Mapping[str, TypedExtract], spill: Path, strict: bool = False) -> None:
        """The extracts are by the names of their views. `strict`: `1 / 0` and `ln(0)` are errors, as on PostgreSQL."""
        self._extracts, self._serial = shelves, count()
        # By view: the condition on its rows, and about how many meet it.
        self._shown: dict[str, tuple[str, int]] = {}
        # Rows that no view shows, as view and number.
        self._left_out: Collection[tuple[str, int]] = ()
        self._connection = connect(spill)
        files = [file for typed in shelves.values() for file in typed.extract.files]
        self._connection.execute(
            f"SET allowed_paths = [{', '.join(map(literal, files))}]; SET parquet_metadata_cache = true; "
            "SET scalar_subquery_error_on_multiple_rows = false; SELECT setseed(0); "
            f"SET ieee_floating_point_ops = {not strict}; "
            "SET enable_external_access = false; SET lock_configuration = true"
        )
        self.horizon = 0
        self.work = Work(math.inf)
        # The queries that `keep` saw raise an error over a value.
        self.met: list[Piece] = []

    def look_at(self, rows: int) -> None:
        """Have each view show the first rows of its table."""
        self.horizon = rows
        for view, typed in self._extracts.items():
            self._show(view, typed.first(rows), min(rows, typed.rows))

    def leave_out(self, rows: Collection[tuple[str, int]]) -> None:
        """Have each view show its first rows again, but for these. It holds until the next call."""
        self._left_out = rows
        self.look_at(self.horizon)

    def show_only(self, view: str, before: int, also: Sequence[int]) -> None:
        """Of the rows within the horizon, those numbered below `before`, and those in `also`."""
        shelf, end = self._extracts[view], max([before, *(number + 1 for number in also)])
        chosen = " OR ".join([f"{shelf.number} < {before}", *(f"{shelf.number} = {number}" for number in also)])
        rows = min(self.horizon, before + len(also))
        self._show(view, f"{shelf.first(min(self.horizon, max(1, end)))} AND ({chosen})", rows)

    def length(self, view: str) -> int:
        return self._extracts[view].rows

    def reach(self, view: str) -> int:
        """Every row within the horizon has a number below this."""
        typed = self._extracts[view]
        return min(typed.rows, max(start for start in typed.offsets if start < self.horizon) + self.horizon)

    def keep(self, query: Piece) -> tuple[str, int] | None:
        """The table that now holds the query's rows, and how many. None if it does not run. Raises `WorkSpent`."""
        name = f"found{next(self._serial)}"
        try:
            answer = self._run(query, f"CREATE TABLE {name} AS ")
        except _BadValue:
            self.met.append(query)
            return None
        return (name, answer[0][0]) if answer else None

    def raises(self, query: Piece) -> bool | None:
        """Whether it raises an error over a value. None if it does not run at all. Raises `WorkSpent`."""
        try:
            return None if self._run(query) is None else False
        except _BadValue:
            return True

    def read(self, table: str, columns: Iterable[str]) -> list[tuple[Any, ...]]:
        return self._connection.execute(f"SELECT {', '.join(columns)} FROM {table}").fetchall()

    def drop(self, tables: Iterable[str]) -> None:
        for table in tables:
            self._connection.execute(f"DROP TABLE {table}")

    def close(self) -> None:
        self._connection.close()

    def _show(self, view: str, condition: str, rows: int) -> None:
        if numbers := sorted(number for name, number in self._left_out if name == view):
            condition += f" AND {self._extracts[view].number} NOT IN ({', '.join(map(str, numbers))})"
        if self._shown.get(view) != (condition, rows):
            shelf, self._shown[view] = self._extracts[view], (condition, rows)
            names = ", ".join(f"o{position}" for position in range(len(shelf.fits)))
            self._connection.execute(f"CREATE OR REPLACE VIEW {view}(n, {names}) AS {shelf.select(condition)}")

    def _run(self, query: Piece, opening: str = "") -> list[tuple[Any, ...]] | None:
        shared = _shared(query.reads)
        if len(shared) > _MAX_SHARED_BLOCKS:
            return None
        definitions = ", ".join(f"{block.name} AS ({block.query.sql})" for block in shared)
        sql = f"WITH RECURSIVE {definitions} {query.sql}" if shared else query.sql
        read = [self._shown[view][1] for view in _VIEW.findall(sql) if view in self._shown]
        self.work.spend(QUERY_ROWS * (1 + len(shared) // 4) + sum(read))
        try:
            if not self._only_reads(sql):
                return None
            if len(read) > 1 and math.prod(read) > _FEW_PAIRS:
                plan = json.loads(self._connection.execute(f"EXPLAIN (FORMAT JSON) {sql}").fetchall()[0][1])
                self.work.spend(sum(pairing_cost(each, max(read)) for each in plan))
            return self._connection.execute(opening + sql).fetchall()
        except _FAULTS:
            raise
        except duckdb.OutOfMemoryException:  # at its own fixed limit, whatever the machine has free
            raise WorkSpent from None
        except _OVER_A_VALUE:
            raise _BadValue from None
        except duckdb.Error:
            return None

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

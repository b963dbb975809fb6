"""PostgreSQL, through a scratch database."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import psycopg
import pyarrow as pa
from psycopg.pq import DiagnosticField, ExecStatus
from psycopg.pq.abc import PGresult

from gates.plane.engines import postgres_text
from gates.plane.engines.interface import (
    BATCH_ROWS,
    Load,
    Opening,
    Relation,
    Result,
    ResultColumn,
    quoted,
    within_bounds,
)
from gates.plane.engines.postgres_scratch import Scratch
from gates.plane.failure import ErrorClass, Failure

# A cursor takes nothing but one query that writes nothing, and gives its rows in batches.
_DECLARE = "declare result no scroll cursor for "
# By the start of the SQLSTATE; the first that fits counts.
_CLASSES = {
    "42601": ErrorClass.SYNTAX,
    "42501|25": ErrorClass.NOT_PERMITTED,
    "42703|42P01|42704|3F": ErrorClass.UNKNOWN_NAME,
    "42803": ErrorClass.GROUPING,
    "42": ErrorClass.INVALID_QUERY,
    "0A": ErrorClass.NOT_SUPPORTED,
    "22012": ErrorClass.DIVISION_BY_ZERO,
    "22003|22008|22015": ErrorClass.OUT_OF_RANGE,
    "22P02|22007": ErrorClass.CONVERSION,
    "21": ErrorClass.MANY_ROWS,
    "22|20|23|2F|38|39|P0|55000": ErrorClass.INVALID_VALUE,
    "08P01": ErrorClass.INVALID_QUERY,  # a parameter
    "57014": ErrorClass.TIME_LIMIT,
    "53200|53400": ErrorClass.MEMORY_LIMIT,
    "54": ErrorClass.ENGINE_LIMIT,
    "08|57P|$": ErrorClass.ENGINE_LOST,
}
_NAME = r'(?:"(?:[^"]|"")+"|\w+)'
_EQUATED = re.compile(rf"\b(\w{{1,63}})\W?\s*=(?=\s*[\w\"])|=\s*(?:{_NAME}\.){{0,3}}\W?(\w+)")
_SELECT = re.compile(r"\bselect\b")
_SELECT_THAT_RUNS_ONCE = re.compile(r"(?:\A|(?<!distinct )\b(?:from|join|as)\s*\()\s*select\b")
_ROWS_WORTH_AN_INDEX = 200


class Postgres:
    def __init__(self, opening: Opening) -> None:
        os.environ.update(opening.variables)
        self._bounds = opening.bounds
        self._scratch = Scratch(opening)
        self.version = (self._scratch.loader.info.parameter_status("server_version") or "").partition(" ")[0]
        # For each table, the columns that have no statistics yet, and those that could take an index.
        self._unanalysed: dict[Relation, set[str]] = {}
        self._unindexed: dict[Relation, set[str]] = {}
        self._types: dict[int, tuple[str, bool]] = {}

    def load(self, table: Load) -> None:
        schema, _ = parts = _in_full(table.relation)
        names, role = table.rows.column_names, self._scratch.role
        types = [
            table.own_types.get(name) or self.own_type(common)
            for name, common in zip(names, table.common_types, strict=True)
        ]
        columns = ", ".join(f"{quoted(name)} {own}" for name, own in zip(names, types, strict=True))
        with self._as_loader() as loader, loader.transaction():
            loader.execute(
                f"create schema if not exists {quoted(schema)}; grant usage on schema {quoted(schema)} to {role}; "
                f"create unlogged table {quoted(*parts)} ({columns}); grant select on {quoted(*parts)} to {role}"
            )
            with loader.cursor().copy(f"copy {quoted(*parts)} from stdin (format csv, freeze)") as copy:
                copy.write(postgres_text.as_csv(table))
        self._unanalysed[table.relation] = set(names)
        self._unindexed[table.relation] = set(names) if table.rows.num_rows >= _ROWS_WORTH_AN_INDEX else set()

    def drop(self, relation: Relation) -> None:
        schema, _ = parts = _in_full(relation)
        del self._unanalysed[relation], self._unindexed[relation]
        with self._as_loader() as loader:
            loader.execute(f"drop table {quoted(*parts)}")
            if schema != "public" and not any(_in_full(other)[0] == schema for other in self._unanalysed):
                with suppress(psycopg.errors.DependentObjectsStillExist):  # the setup file keeps functions there
                    loader.execute(f"drop schema {quoted(schema)}")

    def run(self, sql: str, search_path: Sequence[str]) -> Result:
        self._tune_for(sql)
        link = self._scratch.reader.pgconn
        path = ", ".join(map(quoted, (*search_path, "public")))
        try:
            _checked(link.exec_(f"begin read only; set local search_path = {path}".encode()))
            # Parsing reads no row, so its message may be shown. A prepared statement is never more than one.
            _checked(link.prepare(b"", (_DECLARE + sql).encode()), parsing=True)
            _checked(link.exec_prepared(b"", None))
            columns = self._describe(_checked(link.describe_portal(b"result")))
            return Result(columns, pa.Table.from_batches(within_bounds(self._batches(columns), self._bounds)))
        except psycopg.Error:
            raise Failure(ErrorClass.ENGINE_LOST) from None
        finally:
            with suppress(psycopg.Error):
                link.exec_(b"rollback")

    def own_type(self, common_type: str) -> str:
        return postgres_text.own_type(common_type)

    def close(self) -> None:
        self._scratch.close()

    def _batches(self, columns: Sequence[ResultColumn]) -> Iterator[pa.RecordBatch]:
        deadline = time.monotonic() + self._bounds.seconds
        while True:
            fetched = _checked(self._scratch.reader.pgconn.exec_(b"fetch %d from result" % BATCH_ROWS))
            arrays, rows, value = [], range(fetched.ntuples), fetched.get_value
            for place, column in enumerate(columns):
                values: list[bytes | str | None] = [value(row, place) for row in rows]
                if column.is_array:
                    values = [postgres_text.array_as_json(v.decode()) if isinstance(v, bytes) else v for v in values]
                arrays.append(pa.array(values, pa.string()))
            yield pa.RecordBatch.from_arrays(arrays, [f"c{place}" for place in range(len(arrays))])
            if len(rows) < BATCH_ROWS:
                return
            if time.monotonic() > deadline:
                raise Failure(ErrorClass.TIME_LIMIT)

    def _describe(self, portal: PGresult) -> tuple[ResultColumn, ...]:
        if not portal.nfields:
            raise Failure(ErrorClass.INVALID_QUERY, "The query has no column.")
        places = range(portal.nfields)
        if unknown := {portal.ftype(place) for place in places} - self._types.keys():
            found = self._scratch.loader.execute(
                "select whole.oid, coalesce(element.typname, whole.typname), element.oid from pg_type whole "
                "left join pg_type element on element.typarray = whole.oid where whole.oid = any(%s::oid[])",
                [list(unknown)],
            )
            self._types |= {int(oid): (name, element is not None) for oid, name, element in found}
        return tuple(
            postgres_text.describe((portal.fname(n) or b"").decode(), *self._types[portal.ftype(n)], portal.fmod(n))
            for n in places
        )

    def _tune_for(self, sql: str) -> None:
        """Statistics for the columns that it names. A correlated subquery scans once a row unless it has an index."""
        sql = sql.lower()
        words = set(re.findall(r"\w+", sql))
        # A subquery in FROM or a CTE runs once. Any other may run once a row.
        nested = len(_SELECT.findall(sql)) > len(_SELECT_THAT_RUNS_ONCE.findall(sql))
        named_tables = [relation for relation in self._unanalysed if relation[-1].lower() in words]
        if sql.count("select") < 2 and "join" not in words and len(named_tables) < 2:  # there is one way to run it
            return
        keys = {left or right for left, right in _EQUATED.findall(sql)} if nested else set()
        with self._as_loader() as loader:
            for relation in named_tables:
                table, unanalysed = quoted(*_in_full(relation)), self._unanalysed[relation]
                for name in sorted(name for name in self._unindexed[relation] if name.lower() in keys):
                    self._unindexed[relation].remove(name)
                    with suppress(
                        psycopg.errors.UndefinedObject, psycopg.errors.ProgramLimitExceeded
                    ):  # JSON, long text
                        loader.execute(f"create index on {table} ({quoted(name)})")
                if named := {name for name in unanalysed if name.lower() in words}:
                    loader.execute(f"analyze {table} ({', '.join(map(quoted, named))})")
                    unanalysed -= named

    @contextmanager
    def _as_loader(self) -> Iterator[psycopg.Connection[tuple[str, ...]]]:
        loader = self._scratch.loader
        try:
            yield loader
        except psycopg.Error:
            raise Failure(ErrorClass.ENGINE_LOST if loader.closed else ErrorClass.LOAD_FAILED) from None


def _in_full(relation: Relation) -> Relation:
    return ("public", *relation)[-2:]


def _checked(result: PGresult, parsing: bool = False) -> PGresult:
    if result.status in (ExecStatus.COMMAND_OK, ExecStatus.TUPLES_OK):
        return result
    state = (result.error_field(DiagnosticField.SQLSTATE) or b"").decode()
    error_class = next((each for start, each in _CLASSES.items() if re.match(start, state)), ErrorClass.ENGINE_FAULT)
    if not state and b"memory" in result.error_message:  # the client's own
        error_class = ErrorClass.MEMORY_LIMIT
    if not (parsing and error_class.is_fault_of_sql):
        raise Failure(error_class)
    message = (result.error_field(DiagnosticField.MESSAGE_PRIMARY) or b"").decode(errors="replace")
    position = result.error_field(DiagnosticField.STATEMENT_POSITION)
    if state == "42883" and message.startswith("function"):
        error_class = ErrorClass.UNKNOWN_FUNCTION
    raise Failure(error_class, message, int(position) - 1 - len(_DECLARE) if position else None)

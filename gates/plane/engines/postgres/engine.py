"""PostgreSQL, through a scratch database."""

import os
import re
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

import psycopg
import pyarrow as pa
from psycopg.pq import DiagnosticField, ExecStatus
from psycopg.pq.abc import PGresult

from gates.plane.engines.interface import (
    BATCH_ROWS,
    Lacks,
    Load,
    Opening,
    Relation,
    Result,
    ResultColumn,
    quoted,
    within_bounds,
)
from gates.plane.engines.postgres.definitions import Definitions
from gates.plane.engines.postgres.scratch import Scratch
from gates.plane.engines.postgres.text import array_as_json, as_csv
from gates.plane.engines.postgres.types import describe, own_type
from gates.plane.failure import ErrorClass, Failure
from gates.plane.sources.native import Definition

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
_MOST_COLUMNS = 1600
_TOO_MANY_COLUMNS = f"a table can have at most {_MOST_COLUMNS:,} columns there, and a select list 1,664"
_TOO_LONG_A_ROW = "a table's row must fit in 8,160 bytes there, which about 1,000 columns of `bigint` fill"
_NAME = r'(?:"(?:[^"]|"")+"|\w+)'
_EQUATED = re.compile(rf"\b(\w{{1,63}})\W?\s*=(?=\s*[\w\"])|=\s*(?:{_NAME}\.){{0,3}}\W?(\w+)")
_SELECT = re.compile(r"\bselect\b")
_SELECT_THAT_RUNS_ONCE = re.compile(r"(?:\A|(?<!distinct )\b(?:from|join|as)\s*\()\s*select\b")
_ROWS_WORTH_AN_INDEX = 200
# An array whose items are not parted by commas is left as one text.
_TYPES = """
select whole.oid, nspname, shown.typname, shown.oid <> whole.oid, whole.typcollation <> 0
from pg_type whole left join pg_type element on element.typarray = whole.oid and element.typdelim = ','
join pg_type shown on shown.oid = coalesce(element.oid, whole.oid) join pg_namespace n on n.oid = shown.typnamespace
where whole.oid = any(%s::oid[])"""
_COLLATIONS = """
select c.oid, nspname, collname from pg_collation c join pg_namespace n on n.oid = collnamespace
where c.oid = any(%s::oid[]) and collname <> 'default'"""


class _Type(NamedTuple):
    # Of the elements, for an array.
    schema: str
    name: str
    is_array: bool
    collatable: bool


class Postgres:
    def __init__(self, opening: Opening) -> None:
        os.environ.update(opening.variables)
        self._bounds = opening.bounds
        self._scratch = Scratch(opening)
        self.version = (self._scratch.loader.info.parameter_status("server_version") or "").partition(" ")[0]
        # For each table, the columns that have no statistics yet, and those that could take an index.
        self._unanalysed: dict[Relation, set[str]] = {}
        self._unindexed: dict[Relation, set[str]] = {}
        self._types: dict[int, _Type] = {}
        self._definitions = Definitions(self._scratch.role)
        # Whether a result may have a collation other than the database's.
        self._collated = False

    def define(self, definitions: Sequence[Definition]) -> Lacks:
        with self._as_loader() as loader:
            lacking = frozenset(each for each in definitions if not self._definitions.provide(loader, each))
        return Lacks(lacking, self._scratch.lacks_locale)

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
                copy.write(as_csv(table))
            if table.primary_key:
                _add_key(loader, parts, table.primary_key)
        self._collated |= any(" collate " in own for own in types)
        self._unanalysed[table.relation] = set(names)
        self._unindexed[table.relation] = set(names) if table.rows.num_rows >= _ROWS_WORTH_AN_INDEX else set()

    def drop(self, relation: Relation) -> None:
        schema, _ = parts = _in_full(relation)
        del self._unanalysed[relation], self._unindexed[relation]
        with self._as_loader() as loader:
            loader.execute(f"drop table {quoted(*parts)} cascade")
            if schema != "public" and not any(_in_full(other)[0] == schema for other in self._unanalysed):
                with suppress(psycopg.errors.DependentObjectsStillExist):  # the setup file keeps functions there
                    loader.execute(f"drop schema {quoted(schema)}")

    def run(self, sql: str, search_path: Sequence[str]) -> Result:
        self._tune_for(sql)
        link = self._scratch.reader.pgconn
        path = ", ".join(map(quoted, (*search_path, "public", *self._definitions.path)))
        try:
            _checked(link.exec_(f"begin read only; set local search_path = {path}".encode()))
            # Parsing reads no row, so its message may be shown. A prepared statement is never more than one.
            _checked(link.prepare(b"", (_DECLARE + sql).encode()), parsing=True)
            _checked(link.exec_prepared(b"", None))
            portal = _checked(link.describe_portal(b"result"))
            columns = self._describe(portal)
            rows = pa.Table.from_batches(within_bounds(self._batches(columns), self._bounds))
            if self._collated or "collate" in sql.lower():
                columns = self._with_collations(sql, portal, columns)
            return Result(columns, rows)
        except psycopg.Error:
            raise Failure(ErrorClass.ENGINE_LOST) from None
        finally:
            with suppress(psycopg.Error):
                link.exec_(b"rollback")

    def own_type(self, common_type: str) -> str:
        return own_type(common_type)

    def quoted(self, *parts: str) -> str:
        return quoted(*parts)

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
                    values = [array_as_json(v.decode()) if isinstance(v, bytes) else v for v in values]
                arrays.append(pa.array(values, pa.string()))
            yield pa.RecordBatch.from_arrays(arrays, [f"c{place}" for place in range(len(arrays))])
            if len(rows) < BATCH_ROWS:
                return
            if time.monotonic() > deadline:
                raise Failure(ErrorClass.TIME_LIMIT)

    def _describe(self, portal: PGresult) -> tuple[ResultColumn, ...]:
        if not portal.nfields:
            raise Failure(ErrorClass.INVALID_QUERY, "The query has no column.")
        if portal.nfields > _MOST_COLUMNS:  # it can be selected, and not kept as a table or a view
            raise Failure(ErrorClass.TOO_WIDE, _TOO_MANY_COLUMNS)
        places = range(portal.nfields)
        if unknown := {portal.ftype(place) for place in places} - self._types.keys():
            found = self._scratch.loader.execute(_TYPES, [list(unknown)])
            self._types |= {
                int(oid): _Type(schema, name, bool(array), bool(text)) for oid, schema, name, array, text in found
            }
        return tuple(
            describe((portal.fname(n) or b"").decode(), kind.name, kind.is_array, portal.fmod(n), kind.schema)
            for n, kind in enumerate(self._types[portal.ftype(place)] for place in places)
        )

    def _with_collations(
        self, sql: str, portal: PGresult, columns: tuple[ResultColumn, ...]
    ) -> tuple[ResultColumn, ...]:
        """A result's description leaves them out, and a table made from it would keep them."""
        if not (places := [n for n in range(portal.nfields) if self._types[portal.ftype(n)].collatable]):
            return columns
        link, names = self._scratch.reader.pgconn, ", ".join(f"c{n}" for n in range(portal.nfields))
        asked = ", ".join(f"pg_collation_for(c{n})::regcollation::oid" for n in places)
        _checked(link.exec_(b"savepoint asking"))
        # It is one query, so it ends at the end of the text or at one of its semicolons. The parser knows which.
        for end in (len(sql), *reversed([found.start() for found in re.finditer(";", sql)])):
            empty = f"(select * from ({sql[:end]}\n) as q({names}) limit 0) as q"
            answer = link.exec_params(f"select {asked} from (select) as one left join {empty} on true".encode(), None)
            if answer.error_field(DiagnosticField.SQLSTATE) != b"42601":
                break
            link.exec_(b"rollback to asking")
        oids = {n: int(_checked(answer).get_value(0, at) or 0) for at, n in enumerate(places)}
        found = self._scratch.loader.execute(_COLLATIONS, [list(oids.values())])
        clauses = {int(oid): f" collate {quoted(schema, name)}" for oid, schema, name in found}
        return tuple(
            replace(column, own_type=column.own_type + clauses.get(oids.get(n, 0), ""))
            for n, column in enumerate(columns)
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
        except psycopg.Error as error:
            _refuse_width(error.sqlstate or "", error.diag.source_function or "")
            raise Failure(ErrorClass.ENGINE_LOST if loader.closed else ErrorClass.LOAD_FAILED) from None


def _add_key(loader: psycopg.Connection[tuple[str, ...]], parts: Relation, key: Sequence[str]) -> None:
    table, name = quoted(*parts), f"redline_{secrets.token_hex(8)}"
    add = f"alter table only {table} add constraint {name} primary key ({', '.join(map(quoted, key))})"
    try:
        with loader.transaction():
            loader.execute(add)
    except psycopg.errors.UniqueViolation:
        # A key does not bind the tables that inherit from its own, so that is where such rows can be.
        heir = quoted(parts[0], f"{name}_rows")
        loader.execute(
            f"create unlogged table {heir} () inherits ({table}); insert into {heir} select * from only {table}; "
            f"truncate only {table}; {add}"
        )


def _in_full(relation: Relation) -> Relation:
    return ("public", *relation)[-2:]


def _refuse_width(state: str, raised_in: str) -> None:
    """A long row's error has a general code, and its message may be in any language."""
    if state == "54011":
        raise Failure(ErrorClass.TOO_WIDE, _TOO_MANY_COLUMNS) from None
    if (state, raised_in) == ("54000", "RelationGetBufferForTuple"):
        raise Failure(ErrorClass.TOO_WIDE, _TOO_LONG_A_ROW) from None


def _checked(result: PGresult, parsing: bool = False) -> PGresult:
    if result.status in (ExecStatus.COMMAND_OK, ExecStatus.TUPLES_OK):
        return result
    state = (result.error_field(DiagnosticField.SQLSTATE) or b"").decode()
    _refuse_width(state, (result.error_field(DiagnosticField.SOURCE_FUNCTION) or b"").decode())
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

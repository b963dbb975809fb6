"""The tables and views of one PostgreSQL schema, read in one read-only transaction. No author's SQL is sent there."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from gates.plane.section import expand, expand_dsn
from gates.plane.sources import postgres_arrays
from gates.plane.sources.base import Joined, Source
from gates.plane.sources.extract import DataFault, Demand, Extract, Interrupted, check_time, pick
from gates.plane.sources.native import NativeColumn, NativeTable
from gates.plane.sources.postgres_probes import Merger, ProbedTable
from gates.plane.sources.postgres_spread import Spreader, bring_forward
from gates.plane.sources.postgres_types import Types
from gates.plane.sources.probe import Found, Probe
from gates.plane.sources.text_file import batches, write_text
from gates.project.model import Column
from gates.sandbox.cancelling import when_left
from gates.sql.types import Family, family

_CONNECTION_DEFAULTS = {"connect_timeout": 10, "application_name": "redline", "keepalives_idle": 30}
_SETTINGS = {
    "TimeZone": "UTC",
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "extra_float_digits": "3",
    "bytea_output": "hex",
    # Each would make a scan start or end somewhere else each time.
    "synchronize_seqscans": "off",
    "max_parallel_workers_per_gather": "0",
    "enable_indexonlyscan": "off",
    "jit": "off",
    "standard_conforming_strings": "on",
    "row_security": "on",
    "lock_timeout": "10s",
    "statement_timeout": "300s",
}
_TABLES = """
SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname !~ '^(pg_|information_schema$)' AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
ORDER BY 1, 2"""
_COLUMNS = """
SELECT a.attname, a.atttypid::bigint, format_type(a.atttypid, a.atttypmod), a.attcollation::bigint
FROM pg_attribute a WHERE a.attrelid = %s::regclass AND a.attnum > 0 AND NOT a.attisdropped
  AND has_column_privilege(a.attrelid, a.attnum, 'SELECT')
ORDER BY a.attnum"""
_KEY = """
SELECT a.attname, k.condeferrable
FROM pg_constraint k JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = ANY(k.conkey)
WHERE k.conrelid = %s::regclass AND k.contype = 'p' ORDER BY array_position(k.conkey, a.attnum)"""
_STORAGE = (
    "SELECT relkind IN ('r', 'p', 'm'), has_table_privilege(oid, 'SELECT') FROM pg_class WHERE oid = %s::regclass"
)
_SNAPSHOT = "SELECT txid_current_snapshot()::text"
# libpq's own words hold the host, the user and sometimes the password, so only their gist is passed on.
_CAUSES = {
    "password authentication": "it refused the password",
    "no password": "it wants a password",
    "does not exist": "the database or the role does not exist",
    "translate host": "its host is not known",
    "resolve host": "its host is not known",
    "timeout": "it did not answer in time",
}
# A table is read with the rows of those that inherit from it, to which its key does not extend.
_PRIMARY_KEY = """
SELECT a.attname FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid
JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = ANY(k.conkey)
WHERE k.conrelid = %s::regclass AND k.contype = 'p' AND (c.relkind = 'p' OR NOT c.relhassubclass)
ORDER BY array_position(k.conkey, a.attnum)"""


class PostgresSource(Source):
    def tables(self) -> Sequence[str]:
        return [name for schema, name in self._rows(_TABLES) if schema == self._schema]

    def neighbours(self) -> list[str]:
        return list(dict.fromkeys(schema for schema, _ in self._rows(_TABLES)))

    def share(self, other: Source) -> None:
        if isinstance(other, PostgresSource) and other.settings.postgres == self.settings.postgres:
            self._connection = other._connection

    def primary_key(self, table: str) -> list[str]:
        return [name for (name,) in self._rows(_PRIMARY_KEY, sql.Identifier(self._schema, table).as_string())]

    def version(self, table: str) -> None:
        return None

    def count(self, table: str, columns: Sequence[Column], most: int, deadline: float) -> int:
        check_time(deadline)
        query = sql.SQL("SELECT count(*) FROM (SELECT FROM {} LIMIT {}) AS t")
        with self._faults(), self._connection.transaction():
            return int(
                self._connection.execute(query.format(sql.Identifier(self._schema, table), most)).fetchall()[0][0]
            )

    def may_probe(self, table: str, rows: int, deadline: float) -> bool:
        ((has_pages, _),) = self._rows(_STORAGE, sql.Identifier(self._schema, table).as_string())
        return not has_pages or self.count(table, (), rows + 1, deadline) > rows

    def probe(self, table: str, probe: Probe, most: int, deadline: float, joined: Joined | None) -> Found | None:
        other = None
        try:
            # Keys are joined where they are. Sent to another database, they would be values outside the plane.
            if joined and isinstance(source := joined[0], PostgresSource) and source._connection is self._connection:
                other = source._probed(joined[1], deadline), joined[2]
            return self._probed(table, deadline).answer(probe, most, other)
        except Interrupted:
            raise
        except DataFault:  # such as a text that the database's encoding lacks
            return None

    def columns(self, table: str) -> tuple[Column, ...]:
        return tuple(Column(each.name, declared) for each, declared in self._described(table))

    def extract(self, table: str, demand: Demand) -> Extract:
        described = [each for each, _ in self._described(table)]
        stored = [each.name for each in described]
        positions = pick(stored, demand.columns, exact=True)
        needed = demand.of_needed(positions)
        chosen = [described[position] for position in sorted({*needed})]
        relation, file = sql.Identifier(self._schema, table), demand.folder / "0.parquet"
        key = self._rows(_KEY, relation.as_string())
        order = [name for name, _ in key] if all(name in stored for name, _ in key) else []
        depths = {
            stored[position]: depth
            for position, column in zip(needed, demand.needed, strict=True)
            if (depth := postgres_arrays.depth_of(described[position], column.type))
        }
        cut_short, added = self._copy(relation, chosen, depths, order, demand, file)
        verbatim: frozenset[str] = frozenset()
        # A view may give other rows when it is read again.
        while odd := postgres_arrays.marked(file, depths):
            verbatim |= odd
            chosen = [postgres_arrays.as_own_text(each) if each.name in odd else each for each in chosen]
            depths = {name: depth for name, depth in depths.items() if name not in odd}
            cut_short, added = self._copy(relation, chosen, depths, order, demand, file)
        bring_forward(file)
        declared = {stored[position]: column.name for position, column in zip(positions, demand.columns, strict=True)}
        # A key that may be deferred does not excuse other columns from GROUP BY.
        usable = all(name in declared and not deferrable for name, deferrable in key)
        native = NativeTable(
            "postgres",
            tuple(replace(each, name=declared[each.name]) for each in chosen),
            tuple(declared[name] for name, _ in key) if usable else (),
            self._types.locale,
            self._types.nameable,
            self._is_secured(relation),
            cut_short,
        )
        types, snapshot = {each.name: each.stand_in for each in described}, self._rows(_SNAPSHOT)[0][0]
        names = demand.names_in(stored, exact=True)
        return Extract(
            (file,), types=types, snapshot=snapshot, native=native, verbatim=verbatim, names=names, added=added
        )

    def close(self) -> None:
        if "_connection" in self.__dict__:
            self._connection.close()

    def _probed(self, table: str, deadline: float) -> ProbedTable:
        def ask(query: sql.Composed, by_index: bool) -> list[Any]:
            check_time(deadline)
            with self._planned(by_index):
                return self._connection.execute(query).fetchall()

        if (table, deadline) not in self._probed_tables:
            columns, relation = [each for each, _ in self._described(table)], sql.Identifier(self._schema, table)
            self._probed_tables[table, deadline] = ProbedTable(ask, relation, columns, self._types.locale is None)
        return self._probed_tables[table, deadline]

    @cached_property
    def _probed_tables(self) -> dict[tuple[str, float], ProbedTable]:
        return {}

    def _planned(self, by_index: bool) -> AbstractContextManager[None]:
        return self._setting("enable_seqscan", "off" if by_index else "on")

    def _described(self, table: str) -> list[tuple[NativeColumn, str]]:
        """Each column under its stored name, and the type that a catalog would declare."""
        types, described, relation = self._types, [], sql.Identifier(self._schema, table).as_string()
        with self._setting("search_path", ""):
            for name, oid, spelled, collation_oid in self._rows(_COLUMNS, relation):
                reading, collation = types.reading(oid, spelled), types.collation(collation_oid, oid)
                holds_text = bool(collation_oid) or family(reading.stand_in) is Family.JSON
                column = NativeColumn(
                    name, reading.stand_in, reading.trait, holds_text, collation, types.blurs(collation_oid)
                )
                described.append((column, reading.declared))
        return described

    def _copy(
        self,
        relation: sql.Identifier,
        columns: Sequence[NativeColumn],
        depths: Mapping[str, int],
        key: Sequence[str],
        demand: Demand,
        file: Path,
    ) -> tuple[bool, int]:
        """Returns whether there are rows that it had no way to reach, and how many the found ones added."""
        names = [each.name for each in columns]
        as_text = [_as_text(each, depths.get(each.name, 0)) for each in columns]
        items = sql.SQL(", ").join(as_text)

        def found_rows(found: Found) -> Generator[tuple[Any, ...], None, None]:
            # In an order of their own, since that of an index or a scan goes with the planner's choice.
            texts = sql.SQL(", ").join(sql.SQL('({}) COLLATE "C"').format(each) for each in as_text)
            places = sql.SQL(", ").join(map(sql.Literal, range(1, len(names) + 1)))
            query = sql.SQL("SELECT {} FROM {} WHERE {} ORDER BY {}")
            with self._planned(found.by_index):
                yield from self._stream([query.format(texts, relation, sql.SQL(found.condition), places)])

        def write(queries: Sequence[sql.Composed]) -> tuple[int, int]:
            """How many rows the queries gave, and how many more were written."""
            merger = Merger(names)
            with closing(merger.rows(demand.found, found_rows, self._stream(queries))) as rows:
                by_column = (list(zip(*batch, strict=True)) for batch in batches(rows, len(names)))
                written = write_text(file, names, by_column, demand.deadline)
            return merger.ordinary, written - merger.ordinary

        def ask(query: sql.Composed) -> list[Any]:
            check_time(demand.deadline)
            return self._connection.execute(query).fetchall()

        order = sql.SQL("ORDER BY {}").format(sql.SQL(", ").join(sql.Identifier("t", name) for name in key))
        whole = sql.SQL("SELECT {} FROM {} AS t {} LIMIT {}").format(
            items, relation, order if key else sql.SQL(""), demand.rows
        )
        spreader = Spreader(ask, relation, names, items, demand.rows)
        ((has_pages, has_addresses),) = self._rows(_STORAGE, relation.as_string())
        # The savepoint keeps the snapshot usable after a table that cannot be read.
        with self._faults(), self._connection.transaction():
            if has_pages:
                spread = spreader.of_table(has_addresses)
                return False, write(spread.queries if spread else [whole])[1]
            # A view may cost as much to count as to read, so a small one is only read.
            rows, added = write([whole])
            if rows < demand.rows or (spread := spreader.of_view()) is None:
                return False, added
            return spread.cut_short, write(spread.queries)[1]

    def _stream(self, queries: Sequence[sql.Composed]) -> Generator[tuple[Any, ...], None, None]:
        for query in queries:
            with self._connection.cursor().copy(sql.SQL("COPY ({}) TO STDOUT").format(query)) as copy:
                yield from copy.rows()

    def _is_secured(self, relation: sql.Identifier) -> bool:
        """With `row_security` off, PostgreSQL refuses what a policy would filter, also behind a view."""
        with self._setting("row_security", "off"):
            try:
                self._connection.execute(sql.SQL("SELECT FROM {} LIMIT 0").format(relation))
            except psycopg.errors.InsufficientPrivilege:
                return True
        return False

    @contextmanager
    def _setting(self, name: str, value: str) -> Iterator[None]:
        with self._faults(), self._connection.transaction(force_rollback=True):
            self._rows("SELECT set_config(%s, %s, true)", name, value)
            yield

    @cached_property
    def _types(self) -> Types:
        path = self._rows("SELECT current_schemas(false)::text[]")[0][0]
        with self._setting("search_path", ""):
            return Types(self._rows, path)

    @cached_property
    def _connection(self) -> psycopg.Connection[Any]:
        dsn = expand_dsn(self.settings.postgres or "")
        try:
            options: dict[str, Any] = {**_CONNECTION_DEFAULTS, **conninfo_to_dict(dsn), "client_encoding": "UTF8"}
            connection = psycopg.connect(prepare_threshold=None, **options)
        except psycopg.ProgrammingError:
            raise self.unreachable("its connection string is not valid") from None
        except psycopg.Error as error:
            gist = next((cause for words, cause in _CAUSES.items() if words in str(error)), "it cannot be reached")
            raise self.unreachable(f"PostgreSQL: {gist}") from None
        when_left(connection.cancel)
        connection.read_only, connection.isolation_level = True, psycopg.IsolationLevel.REPEATABLE_READ
        with self._faults():
            connection.execute(
                "SELECT set_config(name, value, true) FROM unnest(%s::text[], %s::text[]) AS s(name, value)",
                [list(_SETTINGS), list(_SETTINGS.values())],
            )
        return connection

    @cached_property
    def _schema(self) -> str:
        """As set; else the one of the source's own name, if the database has it; else `public`."""
        schemas = {name for (name,) in self._rows("SELECT nspname FROM pg_namespace")}
        wanted = self.settings.stored_schema
        if wanted is None:
            return self.schema if self.schema in schemas else "public"
        if expand(wanted) not in schemas:
            raise self.unreachable(f"the database has no schema {wanted}")
        return expand(wanted)

    def _rows(self, query: str, *values: str) -> list[Any]:
        with self._faults():
            return self._connection.execute(query, values or None).fetchall()

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            if error.sqlstate is None or error.sqlstate.startswith(("08", "57P")):
                raise self.unreachable("PostgreSQL: the connection was lost") from None
            # A conflict, a lack of resources, a lock that was not had, or a statement that was cancelled.
            kind = Interrupted if error.sqlstate.startswith(("40", "53", "55P03", "57")) else DataFault
            raise kind(f"cannot be read from PostgreSQL ({type(error).__name__})") from None


def _as_text(column: NativeColumn, depth: int) -> sql.Composed:
    value = "{0}"
    if column.type and column.type.peculiar:
        value += f"::{column.stand_in}"  # `text` or `numeric`, or an array of them
    spelled = {Family.ARRAY: f"to_json({value})::text", Family.INTERVAL: f"replace({value}::text, ' +', ' ')"}
    template = spelled.get(family(column.stand_in) or Family.TEXT, f"{value}::text")
    return sql.SQL(postgres_arrays.or_mark(template, depth) if depth else template).format(sql.Identifier(column.name))

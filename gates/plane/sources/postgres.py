"""The tables and views of one PostgreSQL schema, read in one read-only transaction. No author's SQL is sent there."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from gates.plane.config import expand
from gates.plane.sources.base import Source
from gates.plane.sources.extract import DataFault, Demand, Extract, pick
from gates.plane.sources.text_file import batches, write_text
from gates.project.model import Column
from gates.sql.types import Family, family

_CONNECTION_DEFAULTS = {"connect_timeout": 10, "application_name": "redline", "keepalives_idle": 30}
_SETTINGS = {
    "TimeZone": "UTC",
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "extra_float_digits": "3",
    "bytea_output": "hex",
    # Either would make a scan start or end somewhere else each time.
    "synchronize_seqscans": "off",
    "max_parallel_workers_per_gather": "0",
    "lock_timeout": "10s",
    "statement_timeout": "300s",
}
_TABLES = """
SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname !~ '^(pg_|information_schema$)' AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
ORDER BY 1, 2"""
# A domain is read as the type under it, and an enum as text. The last item is the place in the primary key.
_COLUMNS = """
SELECT a.attname,
       CASE WHEN t.typtype = 'e' OR t.typname IN ('citext', 'name') THEN 'text'
            WHEN e.typtype = 'e' THEN 'text[]'
            WHEN t.typtype = 'd' THEN format_type(t.typbasetype, t.typtypmod)
            ELSE format_type(a.atttypid, a.atttypmod) END,
       (SELECT array_position(k.conkey, a.attnum) FROM pg_constraint k WHERE k.conrelid = c.oid AND k.contype = 'p')
FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_type t ON t.oid = a.atttypid LEFT JOIN pg_type e ON e.oid = t.typelem
WHERE n.nspname = %s AND c.relname = %s AND a.attnum > 0 AND NOT a.attisdropped
  AND has_column_privilege(c.oid, a.attnum, 'SELECT')
ORDER BY a.attnum"""
# libpq's own words hold the host, the user and sometimes the password, so only their gist is passed on.
_CAUSES = {
    "password authentication": "it refused the password",
    "no password": "it wants a password",
    "does not exist": "the database or the role does not exist",
    "translate host": "its host is not known",
    "resolve host": "its host is not known",
    "timeout": "it did not answer in time",
}


class PostgresSource(Source):
    def tables(self) -> Sequence[str]:
        return [name for schema, name in self._rows(_TABLES) if schema == self._schema]

    def neighbours(self) -> list[str]:
        return list(dict.fromkeys(schema for schema, _ in self._rows(_TABLES)))

    def share(self, other: Source) -> None:
        if isinstance(other, PostgresSource) and other.settings.postgres == self.settings.postgres:
            self._connection = other._connection

    def version(self, table: str) -> None:
        return None

    def columns(self, table: str) -> tuple[Column, ...]:
        return tuple(Column(name, kind) for name, kind, _ in self._rows(_COLUMNS, self._schema, table))

    def extract(self, table: str, demand: Demand) -> Extract:
        described = self._rows(_COLUMNS, self._schema, table)
        types: dict[str, str] = {name: kind for name, kind, _ in described}
        names = list(types)
        names = [names[position] for position in sorted({*pick(names, demand.columns, exact=True)})]
        key = sorted((place, name) for name, _, place in described if place)
        order = sql.SQL(", ").join(sql.Identifier("t", name) for _, name in key)
        query = sql.SQL("COPY (SELECT {} FROM {} AS t {} LIMIT {}) TO STDOUT").format(
            sql.SQL(", ").join(_as_text(name, types[name]) for name in names),
            sql.Identifier(self._schema, table),
            sql.SQL("ORDER BY {}").format(order) if key else sql.SQL(""),
            demand.rows,
        )
        file, connection = demand.folder / "0.parquet", self._connection
        # The savepoint keeps the snapshot usable after a table that cannot be read.
        with self._faults(), connection.transaction(), connection.cursor().copy(query) as copy:
            columns = (list(zip(*batch, strict=True)) for batch in batches(copy.rows(), len(names)))
            write_text(file, names, columns, demand.deadline)
        return Extract((file,), types=types, snapshot=self._rows("SELECT txid_current_snapshot()::text")[0][0])

    def close(self) -> None:
        if "_connection" in self.__dict__:
            self._connection.close()

    @cached_property
    def _connection(self) -> psycopg.Connection[Any]:
        dsn = expand(self.settings.postgres or "")
        try:
            options: dict[str, Any] = {**_CONNECTION_DEFAULTS, **conninfo_to_dict(dsn), "client_encoding": "UTF8"}
            connection = psycopg.connect(prepare_threshold=None, **options)
        except psycopg.ProgrammingError:
            raise self.unreachable("its connection string is not valid") from None
        except psycopg.Error as error:
            gist = next((cause for words, cause in _CAUSES.items() if words in str(error)), "it cannot be reached")
            raise self.unreachable(f"PostgreSQL: {gist}") from None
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
            return self._connection.execute(query, values).fetchall()

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            if error.sqlstate is None or error.sqlstate.startswith(("08", "57P")):
                raise self.unreachable("PostgreSQL: the connection was lost") from None
            raise DataFault(f"cannot be read from PostgreSQL ({type(error).__name__})") from None


def _as_text(name: str, kind: str) -> sql.Composed:
    spelled = {Family.ARRAY: "to_json({})::text", Family.INTERVAL: "replace({}::text, ' +', ' ')"}
    template = "{}::numeric::text" if kind == "money" else spelled.get(family(kind) or Family.TEXT, "{}::text")
    return sql.SQL(template).format(sql.Identifier(name))

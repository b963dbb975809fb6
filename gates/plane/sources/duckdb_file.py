"""The tables and views of one schema in a DuckDB file."""

import re
from collections.abc import Sequence
from functools import cached_property

import duckdb

from gates.plane.section import expand
from gates.plane.sources.base import Source, file_version
from gates.plane.sources.extract import DataFault, Demand, Extract
from gates.plane.sources.local import connect, describe, stopped_at
from gates.plane.sources.names import literal
from gates.plane.sources.types import declarable
from gates.project.model import Column
from gates.project.names import fold, quote

# Parquet would round these, or lose part of them.
_TRAVELS_AS_TEXT = re.compile(r"(U?HUGEINT|INTERVAL|TIME WITH TIME ZONE|BIGNUM|BIT|ENUM\(.*\))(\[\d*\])*", re.DOTALL)
_CANNOT_OPEN = "DuckDB cannot open it, so it may be damaged, of another format or from a newer DuckDB"
_PRIMARY_KEY = """
SELECT unnest(constraint_column_names) FROM duckdb_constraints()
WHERE database_name = current_database() AND schema_name = ? AND table_name = ? AND constraint_type = 'PRIMARY KEY'"""


class DuckDbSource(Source):
    def tables(self) -> Sequence[str]:
        return list(self._is_view)

    def typed_names(self, stored: Sequence[str]) -> list[str]:
        return [fold(name) for name in stored]

    def neighbours(self) -> list[str]:
        query = "SELECT DISTINCT table_schema FROM information_schema.tables WHERE table_catalog = current_database()"
        return sorted(name for (name,) in self._connection.execute(query).fetchall())

    def primary_key(self, table: str) -> list[str]:
        return [name for (name,) in self._connection.execute(_PRIMARY_KEY, [self._schema, table]).fetchall()]

    def version(self, table: str) -> str | None:
        if self._is_view[table]:  # it may read other files, or the clock
            return None
        file = self.path(self.settings.duckdb or "")
        return file_version([path for path in (file, file.with_name(f"{file.name}.wal")) if path.exists()])

    def columns(self, table: str) -> tuple[Column, ...]:
        return tuple(Column(name, declarable(kind)) for name, kind in self._types(table).items())

    def extract(self, table: str, demand: Demand) -> Extract:
        columns, types = self.columns(table), self._types(table)
        names = demand.names_in(list(types), exact=True)
        columns = tuple(column for column in columns if column.name in names.values())
        as_text = {
            column.name: column.type or "" for column in columns if _TRAVELS_AS_TEXT.fullmatch(types[column.name])
        }
        items = ", ".join(f"{quote(c.name)}{'::VARCHAR' * (c.name in as_text)} AS {quote(c.name)}" for c in columns)
        file = demand.folder / "0.parquet"
        query = f"SELECT {items} FROM {self._relation(table)} LIMIT {demand.rows}"
        try:
            with stopped_at(demand.deadline, self._connection):
                self._connection.execute(f"COPY ({query}) TO {literal(file)} (FORMAT parquet, ROW_GROUP_SIZE 32768)")
        except duckdb.Error as error:
            raise _unreadable(error) from None
        return Extract((file,), types=as_text, names=names)

    def count(self, table: str, columns: Sequence[Column], most: int, deadline: float) -> int:
        query = f"SELECT count(*) FROM (SELECT 1 FROM {self._relation(table)} LIMIT {most})"
        try:
            with stopped_at(deadline, self._connection):
                return int(self._connection.execute(query).fetchall()[0][0])
        except duckdb.Error as error:
            raise _unreadable(error) from None

    def close(self) -> None:
        if "_connection" in self.__dict__:
            self._connection.close()

    @cached_property
    def _connection(self) -> duckdb.DuckDBPyConnection:
        written = self.settings.duckdb or ""
        file = self.path(written)
        if not file.is_file():
            raise self.unreachable(f"there is no file {written}")
        connection = connect()
        try:
            connection.execute(f"ATTACH {literal(file)} AS {self._database} (TYPE duckdb, READ_ONLY)")
            connection.execute(f"USE {self._database}")
        except duckdb.Error as error:
            connection.close()
            busy = re.search("(set|conflicting) lock|already attached", str(error), re.IGNORECASE)
            cause = "another program has it open for writing" if busy else _CANNOT_OPEN
            raise self.unreachable(f"{written}: {cause}") from None
        return connection

    @cached_property
    def _database(self) -> str:
        """The name that DuckDB would give it, which views that dbt made rely on."""
        name = self.path(self.settings.duckdb or "").name.partition(".")[0]
        return quote(f"{name}_db" if name.lower() in ("", "memory", "main", "system", "temp") else name)

    @cached_property
    def _schema(self) -> str:
        """As set; else the one of the source's own name, if the file has it; else `main`."""
        query = "SELECT schema_name FROM duckdb_schemas() WHERE database_name = current_database()"
        schemas: dict[str, str] = {name.lower(): name for (name,) in self._connection.execute(query).fetchall()}
        wanted = self.settings.stored_schema
        if wanted is None:
            return schemas.get(self.schema.lower(), "main")
        if expand(wanted).lower() not in schemas:
            raise self.unreachable(f"the file has no schema {wanted}")
        return schemas[expand(wanted).lower()]

    @cached_property
    def _is_view(self) -> dict[str, bool]:
        query = """SELECT table_name, table_type = 'VIEW' FROM information_schema.tables
                   WHERE table_catalog = current_database() AND table_schema = ? ORDER BY 1"""
        return dict(self._connection.execute(query, [self._schema]).fetchall())

    def _relation(self, table: str) -> str:
        return f"{self._database}.{quote(self._schema)}.{quote(table)}"

    def _types(self, table: str) -> dict[str, str]:
        try:
            return describe(self._connection, self._relation(table))
        except duckdb.Error as error:
            raise _unreadable(error) from None


def _unreadable(error: duckdb.Error) -> DataFault:
    damaged = ", which may be damaged" * (type(error) in (duckdb.Error, duckdb.IOException))
    return DataFault(f"cannot be read from its DuckDB file{damaged} ({type(error).__name__})")

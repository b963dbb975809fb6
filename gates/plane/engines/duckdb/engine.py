"""DuckDB, in memory, cut off from files, extensions and settings."""

import json
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

import duckdb
import pyarrow as pa

from gates.plane.engines.duckdb.types import as_text, describe, from_text, own_type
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
from gates.plane.failure import ErrorClass, Failure
from gates.plane.sources.native import Definition

# Not `memory`, which would make a schema of that name ambiguous.
_CATALOG = "redline_scratch"
_CLASSES = (
    ("Parser|Syntax", "", ErrorClass.SYNTAX),
    ("Permission|TransactionContext|IO", "", ErrorClass.NOT_PERMITTED),
    ("Invalid Input", "Cannot change configuration", ErrorClass.NOT_PERMITTED),
    ("Catalog", r"(Scalar |Table |Aggregate |Macro )?Function with name", ErrorClass.UNKNOWN_FUNCTION),
    ("Catalog", "", ErrorClass.UNKNOWN_NAME),
    ("Binder", ".*must appear in the GROUP BY", ErrorClass.GROUPING),
    ("Binder", "Referenced (column|table)", ErrorClass.UNKNOWN_NAME),
    ("Binder|Mismatch Type|Invalid type|Parameter Not .*", "", ErrorClass.INVALID_QUERY),
    ("Not implemented", "", ErrorClass.NOT_SUPPORTED),
    (
        "Conversion",
        "Casting value|Could not cast value|Failed to cast decimal|Type .* out of range",
        ErrorClass.OUT_OF_RANGE,
    ),
    ("Conversion", "", ErrorClass.CONVERSION),
    ("Divide by Zero", "", ErrorClass.DIVISION_BY_ZERO),
    ("Invalid Input|Out of Range", "(?i:Division by zero)", ErrorClass.DIVISION_BY_ZERO),
    ("Out of Range|Decimal", "", ErrorClass.OUT_OF_RANGE),
    ("Invalid Input", "More than one row", ErrorClass.MANY_ROWS),
    ("Invalid Input|Invalid|Constraint", "", ErrorClass.INVALID_VALUE),
    ("INTERRUPT", "", ErrorClass.TIME_LIMIT),
    ("Out of Memory", "", ErrorClass.MEMORY_LIMIT),
    ("FATAL|Connection", "", ErrorClass.ENGINE_LOST),
)
_ERROR = re.compile(r"([A-Za-z ]+) Error: (.*)", re.DOTALL)


class DuckDB:
    version = duckdb.__version__

    def __init__(self, opening: Opening) -> None:
        self._opening = opening
        self._catalog = opening.database or _CATALOG
        self._tables: dict[Relation, Load] = {}
        self._connection = duckdb.connect(
            config={
                "threads": 1,  # the order of rows, and so the rounding of sums, is then the same each time
                "memory_limit": f"{opening.bounds.memory_bytes}B",
                "temp_directory": "",
                "autoload_known_extensions": False,
                "autoinstall_known_extensions": False,
                "python_enable_replacements": False,
            }
        )
        self._connection.execute(
            "set enable_external_access = false; set global TimeZone = 'UTC'; set global errors_as_json = true; "
            f"attach ':memory:' as {_CATALOG}; use {_CATALOG}; detach memory; "
            f"attach if not exists ':memory:' as {quoted(self._catalog)}; use {quoted(self._catalog)}"
        )
        try:
            if opening.setup.strip():
                self._connection.execute(opening.setup)
        except duckdb.Error:
            raise Failure(ErrorClass.ENGINE_DOWN, "Its `setup` file does not run.") from None
        self._connection.execute("set lock_configuration = true")

    def define(self, definitions: Sequence[Definition]) -> Lacks:
        return Lacks(frozenset(definitions), self._opening.locale is not None)

    def load(self, table: Load) -> None:
        *schema, _ = parts = self._in_full(table.relation)
        columns = []
        for place, (field, common) in enumerate(zip(table.rows.schema, table.common_types, strict=True), 1):
            own = table.own_types.get(field.name, common)
            is_text = pa.types.is_string(field.type) or pa.types.is_large_string(field.type)
            value = from_text(f"#{place}", own) if is_text else f"cast(#{place} as {own})"
            columns.append(f"{value} as {quoted(field.name)}")
        try:
            self._connection.register("redline_rows", table.rows.__arrow_c_stream__())
            self._connection.execute(
                f"attach if not exists ':memory:' as {quoted(schema[0])}; "
                f"create schema if not exists {quoted(*schema)}; "
                f"create table {quoted(*parts)} as select {', '.join(columns)} from redline_rows"
            )
        except duckdb.OutOfMemoryException:
            raise Failure(ErrorClass.MEMORY_LIMIT) from None
        except duckdb.Error:
            raise Failure(ErrorClass.LOAD_FAILED) from None
        finally:
            self._connection.unregister("redline_rows")
        self._tables[table.relation] = replace(table, rows=pa.Table.from_batches([], table.rows.schema))

    def drop(self, relation: Relation) -> None:
        parts = self._in_full(relation)
        self._connection.execute(f"drop table {quoted(*parts)}")
        del self._tables[relation]
        if not any(self._in_full(other)[:2] == parts[:2] for other in self._tables):
            with suppress(duckdb.Error):  # `main`, or the setup file keeps functions there
                self._connection.execute(f"drop schema {quoted(*parts[:2])}")

    def run(self, sql: str, search_path: Sequence[str]) -> Result:
        columns = None
        try:
            with self._reader(search_path) as reader:
                columns = _bind(reader, sql)
                return Result(columns, self._fetch(reader, sql, columns))
        except (duckdb.Error, OSError, pa.ArrowException) as error:
            error_class, _, offset = _read_error(error, sql)
        if columns is None and error_class.is_fault_of_sql:
            self._raise_if_it_fails_without_rows(sql, search_path)
        raise Failure(error_class, None, offset)

    def own_type(self, common_type: str) -> str:
        return own_type(common_type)

    def quoted(self, *parts: str) -> str:
        return quoted(*parts)

    def close(self) -> None:
        self._connection.close()

    def _fetch(self, reader: duckdb.DuckDBPyConnection, sql: str, columns: Sequence[ResultColumn]) -> pa.Table:
        texts = (f"{as_text(f'#{n}', column.own_type)} as c{n}" for n, column in enumerate(columns, 1))
        literal = sql.replace("'", "''")
        stream = reader.sql(f"select {', '.join(texts)} from query('{literal}')").to_arrow_reader(BATCH_ROWS)
        return pa.Table.from_batches(within_bounds(stream, self._opening.bounds), stream.schema)

    def _raise_if_it_fails_without_rows(self, sql: str, search_path: Sequence[str]) -> None:
        """A database that never held a row cannot quote one, so its message may be shown."""
        with closing(DuckDB(self._opening)) as empty:
            for table in self._tables.values():
                empty.load(table)
            try:
                with empty._reader(search_path) as reader:
                    _bind(reader, sql)
            except duckdb.Error as error:
                raise Failure(*_read_error(error, sql)) from None

    @contextmanager
    def _reader(self, search_path: Sequence[str]) -> Iterator[duckdb.DuckDBPyConnection]:
        """A connection of its own for each query, so that none leaves anything for the next."""
        with closing(self._connection.cursor()) as reader:
            reader.execute(f"use {quoted(self._catalog)}")
            if search_path:
                schemas = reader.sql(
                    "select schema_name from duckdb_schemas() where database_name = current_database()"
                )
                present = {name.lower() for (name,) in schemas.fetchall()}
                path = [quoted(self._catalog, name) for name in (*search_path, "main") if name.lower() in present]
                reader.execute("set search_path = ?", [",".join(path)])
            # `WITH x AS (INSERT …) SELECT` passes for a query, and only this stops it.
            reader.execute("begin transaction read only")
            timer = threading.Timer(self._opening.bounds.seconds, reader.interrupt)
            timer.start()
            try:
                yield reader
            finally:
                timer.cancel()
                timer.join()

    def _in_full(self, relation: Relation) -> Relation:
        return (self._catalog, "main")[: 3 - len(relation)] + relation


def _bind(reader: duckdb.DuckDBPyConnection, sql: str) -> tuple[ResultColumn, ...]:
    if [statement.type for statement in reader.extract_statements(sql)] != [duckdb.StatementType.SELECT]:
        raise Failure(ErrorClass.NOT_A_QUERY)
    planned = reader.sql(sql)
    return tuple(map(describe, planned.columns, map(str, planned.types)))


def _read_error(error: Exception, sql: str) -> tuple[ErrorClass, str | None, int | None]:
    """The class, the first line of the message (later ones suggest other names), and the place."""
    if isinstance(error, MemoryError):
        return ErrorClass.MEMORY_LIMIT, None, None
    if not (found := _ERROR.match(str(error))):
        return ErrorClass.ENGINE_FAULT, None, None
    kind, message, offset = found[1], found[2], None
    with suppress(ValueError, KeyError, TypeError):
        fields = json.loads(message)
        message = fields["exception_message"]
        offset = len(sql.encode()[: int(fields["position"])].decode(errors="ignore"))
    fitting = (each for kinds, start, each in _CLASSES if re.fullmatch(kinds, kind) and re.match(start, message))
    return next(fitting, ErrorClass.ENGINE_FAULT), message.partition("\n")[0], offset

"""SQLite, in memory. Each schema is an attached database."""

import re
import sqlite3
import time
from contextlib import contextmanager

import pyarrow as pa
from gates.plane.engines.sqlite import types

from gates.plane.engines.interface import BATCH_ROWS, Lacks, Result, within_bounds
from gates.plane.failure import ErrorClass, Failure

_CLASSES = {
    "syntax error|incomplete input|unrecognized token": ErrorClass.SYNTAX,
    "no such function": ErrorClass.UNKNOWN_FUNCTION,
    "no such (table|column)": ErrorClass.UNKNOWN_NAME,
    "one statement": ErrorClass.NOT_A_QUERY,
    "integer overflow": ErrorClass.OUT_OF_RANGE,
    "interrupted": ErrorClass.TIME_LIMIT,
    "too big|out of memory": ErrorClass.MEMORY_LIMIT,
}


class SQLite:
    version = sqlite3.sqlite_version

    def __init__(self, opening):
        self._opening = opening
        self._tables = set()
        self._connection = sqlite3.connect(":memory:", isolation_level=None)
        self._connection.execute(f"pragma cache_size = {int(opening.variables['cache_pages'])}")
        self._connection.executescript(opening.setup)

    def define(self, definitions):
        return Lacks(frozenset(definitions), self._opening.locale is not None)

    def load(self, table):
        schema, _ = parts = _in_full(table.relation)
        if schema not in {name for _, name, _ in self._connection.execute("pragma database_list")}:
            self._connection.execute(f"attach ':memory:' as {self.quoted(schema)}")
        columns = list(zip(table.rows.column_names, table.common_types, strict=True))
        listed = (f"{self.quoted(name)} {table.own_types.get(name) or self.own_type(kind)}" for name, kind in columns)
        self._connection.execute(f"create table {self.quoted(*parts)} ({', '.join(listed)})")
        rows = ([types.to_stored(row[name], kind) for name, kind in columns] for row in table.rows.to_pylist())
        self._connection.executemany(
            f"insert into {self.quoted(*parts)} values ({', '.join('?' * len(columns))})", rows
        )
        self._tables.add(parts)

    def drop(self, relation):
        self._connection.execute(f"drop table {self.quoted(*_in_full(relation))}")
        self._tables.remove(_in_full(relation))

    def run(self, sql, search_path):
        if database := self._opening.database:
            sql = re.sub(rf'(?<![\w."])"?{re.escape(database)}"?\.', "", sql)
        with self._rolled_back():
            try:
                self._shadow_bare_names(search_path)
                # A view holds nothing but one query, and making it reads no row.
                self._connection.execute(f"create temp view redline_result as {sql}")
                declared = self._connection.execute("pragma table_info(redline_result)").fetchall()
            except sqlite3.Error as error:
                raise Failure(_class_of(error, ErrorClass.INVALID_QUERY), str(error)) from None
            columns = []
            try:
                batches = within_bounds(self._batches(declared, columns), self._opening.bounds)
            except sqlite3.Error as error:
                raise Failure(_class_of(error, ErrorClass.INVALID_VALUE)) from None
        return Result(tuple(columns), pa.Table.from_batches(batches))

    def own_type(self, common_type):
        return types.own_type(common_type)

    def quoted(self, *parts):
        # In double quotes, a name that SQLite does not know is taken for a string.
        return ".".join("`" + part.replace("`", "``") + "`" for part in parts)

    def close(self):
        self._connection.close()

    def _batches(self, declared, columns):
        """Fills `columns` from the first batch."""
        deadline = time.monotonic() + self._opening.bounds.seconds
        self._connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
        cursor = self._connection.execute("select * from redline_result")
        try:
            while True:
                rows = cursor.fetchmany(BATCH_ROWS)
                values = [[row[at] for row in rows] for at in range(len(declared))]
                if not columns:
                    columns += (types.describe(name, kind, values[at]) for at, name, kind, *_ in declared)
                texts = ([types.to_text(each, column) for each in values[at]] for at, column in enumerate(columns))
                yield pa.record_batch({f"c{at}": pa.array(each, pa.string()) for at, each in enumerate(texts)})
                if len(rows) < BATCH_ROWS:
                    return
        finally:
            cursor.close()

    def _shadow_bare_names(self, search_path):
        """SQLite looks for a bare name in every database, but first among its temporary views."""
        for name in {name for _, name in self._tables}:
            schema = next((each for each in (*search_path, "main") if (each, name) in self._tables), "main")
            self._connection.execute(
                f"create temp view {self.quoted(name)} as select * from {self.quoted(schema, name)}"
            )

    @contextmanager
    def _rolled_back(self):
        self._connection.execute("begin")
        try:
            yield
        finally:
            self._connection.set_progress_handler(None, 0)
            self._connection.rollback()


def _in_full(relation):
    return ("main", *relation)[-2:]


def _class_of(error, otherwise):
    return next((each for words, each in _CLASSES.items() if re.search(words, str(error))), otherwise)

"""Both real engines, as the judges of what the Dialect gate may let through."""

import atexit
from functools import cache

import duckdb
import psycopg

from tests.support.postgres import new_database

TABLE = (
    "create table t (i integer, s text, b boolean, d double precision, dt date, ts timestamp, a integer[], j json)",
    """insert into t values (1, 'UTC', true, 1.5, '2024-01-01', '2024-01-01', array[1, 2], '{"k": 1}')""",
)
ENGINES_OF = {"portable": ("duckdb", "postgres"), "duckdb": ("duckdb",), "postgres": ("postgres",)}


@cache
def connection(engine):
    if engine == "duckdb":
        closed = ("enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions")
        opened = duckdb.connect(config={"threads": 1, **dict.fromkeys(closed, False)})
    else:
        opened = psycopg.connect(new_database(), autocommit=True, prepare_threshold=None)
    for statement in TABLE:
        opened.execute(statement)
    if engine == "postgres":
        opened.execute("set default_transaction_read_only = on")
    atexit.register(opened.close)
    return opened


def rows(engine, sql):
    return connection(engine).execute(sql).fetchall()


@cache
def error_of(engine, sql):
    """None if the engine runs it."""
    try:
        connection(engine).execute(sql)
    except (duckdb.Error, psycopg.Error) as error:
        return error
    return None


def runs(dialect, sql):
    return all(error_of(engine, sql) is None for engine in reversed(ENGINES_OF[dialect]))


def is_syntax_error(error):
    return isinstance(error, duckdb.ParserException | psycopg.errors.SyntaxError)

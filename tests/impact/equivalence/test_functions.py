"""A function taken for a plain scalar may be moved, repeated or dropped, so the engines must agree that it is one."""

import duckdb
import psycopg

from gates.impact.equivalence.functions import FunctionKind, function_kind
from gates.sql.parse import parse
from tests.support.postgres import needs_postgres, new_database


def taken_for_scalars(functions, dialect):
    assert len(functions) > 50
    taken = set()
    for name, count in functions:
        tree = parse(f"select {name}({', '.join('a' * count)})", dialect).tree
        if tree and function_kind(tree.expressions[0], name, dialect, frozenset()) is FunctionKind.SCALAR:
            taken.add(name)
    return taken


def test_on_duckdb():
    listed = duckdb.sql(
        "select distinct function_name, len(parameters) from duckdb_functions() "
        "where function_type = 'aggregate' or stability = 'VOLATILE' "
        "or macro_definition similar to '(unnest|list|string_agg|avg|sum|exp\\(avg)\\(.*'"
    )
    assert taken_for_scalars(listed.fetchall(), "duckdb") == set()


@needs_postgres
def test_on_postgres():
    with psycopg.connect(new_database()) as connection:
        listed = connection.execute(
            "select distinct proname, pronargs from pg_proc where prokind = 'a' or proretset or provolatile = 'v'"
        )
        assert taken_for_scalars(listed.fetchall(), "postgres") == set()

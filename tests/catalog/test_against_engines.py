"""Seeded queries, with the engines as oracles. BINDER_QUERIES sets how many."""

import os
import random

import duckdb
import psycopg
import pytest

from tests.support.binding import marks, unmarked
from tests.support.postgres import needs_postgres, new_database
from tests.support.random_queries import DDL, Queries, schema

COUNT = int(os.environ.get("BINDER_QUERIES", "400"))
# An unknown or ambiguous column, an unknown table or window, and an alias used twice.
NAME_ERRORS = {"42703", "42702", "42P01", "42P09", "42704", "42712"}


@pytest.fixture(scope="module")
def postgres():
    with psycopg.connect(new_database(), autocommit=True) as connection:
        connection.execute(DDL)
        yield connection


def described(postgres, sql):
    """The outputs' names, or the error. The statement is bound, and neither planned nor run."""
    result = postgres.pgconn.prepare(b"", sql.encode())
    if result.status != psycopg.pq.ExecStatus.COMMAND_OK:
        return psycopg.errors.error_from_result(result)
    description = postgres.pgconn.describe_prepared(b"")
    return [description.fname(index).decode() for index in range(description.nfields)]


@needs_postgres
def test_postgres_and_the_binder_agree_on_every_name(postgres):
    queries, tables, choose = Queries(1), schema("postgres"), random.Random(1)
    valid = refused = 0
    for _ in range(COUNT):
        marked = queries.query()
        sql = unmarked(marked)
        answer, bound = described(postgres, sql), tables.bind(sql)
        assert bound.query is not None, sql
        if isinstance(answer, list):
            valid += 1
            assert (bound.faults, [output.name for output in bound.outputs]) == ([], answer), sql
            for start, end in choose.sample(marks(marked), min(2, len(marks(marked)))):
                corrupted = tables.bind(f"{sql[:end]}_x{sql[end:]}")
                assert any(fault.start == start for fault in corrupted.faults), (sql, start)
        elif answer.sqlstate in NAME_ERRORS:
            refused += 1
            position = answer.diag.statement_position
            places = [fault.start + 1 for fault in bound.faults]
            assert places and (position is None or int(position) in places), (sql, str(answer))
    assert valid > COUNT / 3 and refused > COUNT / 10


def test_what_duckdb_binds_has_no_fault_and_the_same_outputs():
    queries, tables = Queries(2), schema("duckdb")
    connection = duckdb.connect(config={"threads": 1})
    connection.execute(DDL)
    valid = 0
    for _ in range(COUNT // 2):
        sql = unmarked(queries.query())
        try:
            names = connection.sql(sql).columns
        except duckdb.Error:
            continue
        bound = tables.bind(sql)
        if bound.faults and "with " in sql:
            continue  # DuckDB does not bind a CTE that nothing reads
        valid += 1
        assert (bound.faults, [output.name for output in bound.outputs]) == ([], names), sql
    assert valid > COUNT / 6

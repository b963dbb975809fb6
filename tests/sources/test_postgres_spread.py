"""Of a PostgreSQL table with more rows than are asked for, rows come from all over, and the same each time."""

import secrets

import duckdb
import psycopg
import pytest

from gates.plane.sampling.scratch import Scratch
from gates.plane.sources import postgres_spread
from gates.plane.sources.extract import Demand
from gates.plane.sources.registry import source_for
from gates.plane.sources.settings import SourceSettings
from gates.project.model import Column
from tests.support.postgres import database_with, needs_postgres
from tests.support.sampling import read

pytestmark = needs_postgres

ASKED, SCANNED, HUGE = 4000, 20_000, 100_000
LOGIN = f"narrow_{secrets.token_hex(4)}"
SIZES = {"keyed": SCANNED, "huge": HUGE, "parts": HUGE, "seen": HUGE, "stored": HUGE, "just_over": ASKED + 1}


@pytest.fixture(scope="module")
def url():
    return database_with(f"""
        create table keyed (n integer primary key); insert into keyed select generate_series(1, {SCANNED});
        create table huge as select n, repeat('x', 200) as pad from generate_series(1, {HUGE}) n;
        create table parts (like huge) partition by range (n);
        create table parts_a partition of parts for values from (1) to (300);
        create table parts_b partition of parts for values from (300) to (maxvalue);
        insert into parts table huge;
        create view seen as select n from huge; create materialized view stored as table huge;
        create table just_over as select generate_series(1, {ASKED + 1}) as n;
        create table fits as select generate_series(1, {ASKED}) as n;
        create role {LOGIN} login; grant select (n) on huge to {LOGIN}
    """)


def drawn(url, table):
    scratch = Scratch()
    with source_for("raw", SourceSettings(postgres=url), scratch.path) as source:
        extract = source.extract(table, Demand((Column("n"),), ASKED, scratch.path))
    return [n for (n,) in duckdb.sql(f"select n::integer from {extract.scan}").fetchall()], extract.native


def tenths(numbers, size):
    return {(n - 1) * 10 // size for n in numbers}


@pytest.mark.parametrize("table", SIZES)
def test_rows_come_from_every_part_once_and_repeatably(url, table):
    numbers, native = drawn(url, table)
    assert len(numbers) == len(set(numbers)) == ASKED
    assert tenths(numbers, SIZES[table]) == set(range(10))
    assert set(range(1, ASKED // 4)) <= set(numbers)
    assert not native.cut_short
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("analyze")
    assert drawn(url, table)[0] == numbers


def test_a_table_that_fits_is_read_whole(url):
    assert drawn(url, "fits")[0] == list(range(1, ASKED + 1))


def test_a_grant_on_columns_is_enough(url):
    numbers, _ = drawn(f"{url}?user={LOGIN}", "huge")
    assert len(set(numbers)) == ASKED and tenths(numbers, HUGE) == set(range(10))


def test_a_view_too_large_to_scan_says_so(url, monkeypatch):
    monkeypatch.setattr(postgres_spread, "VIEW_ROWS", HUGE // 2)
    numbers, native = drawn(url, "seen")
    assert (len(numbers), max(numbers), native.cut_short) == (ASKED, HUGE // 2, True)


@pytest.mark.parametrize("size", [200_000, 600_000])
def test_the_samples_ordinary_rows_come_from_every_part(tmp_path, size):
    url = database_with(f"create unlogged table t as select generate_series(1, {size}) as n")
    numbers = read(tmp_path, {"n": "integer"}, {"raw": {"postgres": url}})["n"]
    assert len(numbers) == len(set(numbers)) and size in numbers
    assert {(n - 1) * 50 // size for n in numbers} == set(range(50))

"""Ungrouped columns in the dialects of warehouses. DuckDB is as strict, and judges each case."""

import duckdb
import pytest

from gates.catalog.check import check_catalog
from gates.sql.schema import Schema
from tests.support.projects import shop_project

REFUSED = {
    "select status, id, count(*) as n from raw.orders group by status": "id",
    "select id, sum(amount) as total from raw.orders": "id",
    "select upper(note) || status as x from raw.orders group by status": "note",
    "select o.status, o.amount + sum(o.discount) as x from raw.orders o group by 1": "o.amount",
    "select status from raw.orders group by status having amount > 1": "amount",
    "with c as (select status, id from raw.orders) select * from c group by status": "*",
    "select id from raw.orders where id in (select customer_id from raw.orders group by status)": "customer_id",
}
ALLOWED = [
    "select status, count(*) as n from raw.orders o group by o.status",
    "select upper(status) as s, count(*) as n from raw.orders group by s",
    "select upper(status) as s, max(id) as n from raw.orders group by 1",
    "select status, note, count(*) as n from raw.orders group by all",
    "select status, note, count(*) as n from raw.orders group by rollup (status, note)",
    "select status, note, count(*) as n from raw.orders group by grouping sets ((status), (note))",
    "select id, sum(amount) over (partition by status) as x from raw.orders",
    "select id, (select max(id) from raw.payments) as x from raw.orders",
    "select status, sum(amount) as total from raw.orders group by status having total > 1",
    "select status, sum(amount) as total, total * 2 as twice from raw.orders group by status",
    "select status, count(*) filter (where is_gift) as n, any_value(id) as i from raw.orders group by status",
    "select status, percentile_cont(0.5) within group (order by amount) as m from raw.orders group by status",
    "select id, count(*) as n from raw.orders join raw.payments using (id) group by id",
    "select (select count(*) + o.id from raw.payments) as x from raw.orders o",
    "select status, rank() over (order by sum(amount)) as r from raw.orders group by status",
]


def faults(sql, dialect):
    found = check_catalog(Schema(shop_project({"m": sql}, dialect=dialect)), ["marts.m"]).findings
    return [each.construct for each in found if each.rule == "ungrouped-column"]


@pytest.fixture(scope="module")
def engine():
    with duckdb.connect() as connection:
        connection.sql("create schema raw")
        for table in shop_project().tables.values():
            listed = ", ".join(f"{each.name} {each.type}" for each in table.columns)
            connection.sql(f"create table raw.{table.relation[-1]} ({listed})")
        yield connection


@pytest.mark.parametrize("dialect", ["snowflake", "bigquery", "redshift"])
def test_a_column_is_refused_where_an_engine_refuses_it_and_nowhere_else(engine, dialect):
    for sql, column in REFUSED.items():
        assert faults(sql, dialect) == [column], sql
        with pytest.raises(duckdb.BinderException):
            engine.execute(sql)
    for sql in ALLOWED:
        assert faults(sql, dialect) == [], sql
        engine.execute(sql)


def test_a_function_that_may_aggregate_is_given_the_benefit_of_the_doubt():
    assert faults("select status, our_own(amount) as x from raw.orders group by status", "snowflake") == []


def test_where_there_is_an_engine_it_has_the_word():
    assert faults(next(iter(REFUSED)), "postgres") == []

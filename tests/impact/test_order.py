"""A sort reaches whatever depends on it. DuckDB is the judge of what does."""

import duckdb
import pytest

from tests.support.impact import assessed, change_to, reached

STAGED = "select id, status, {} as amount from raw.orders"
SORTED = "select id, status from marts.stg order by amount"
VIEWS = {"sorted": SORTED, "passed": "select * from marts.sorted where id > 0"}
# Each reads `x`, with the outputs that its order decides.
READERS = [
    ("select id from x limit 3", "id"),
    ("select id from x offset 3", "id"),
    ("select id from x fetch first 2 rows only", "id"),
    ("(select id from x) limit 3", "id"),
    ("select id from x union all select 0 limit 3", "id"),
    ("select id from (select * from (select * from x) a) b limit 3", "id"),
    ("select distinct on (status) status, id from x", "status id"),
    ("select id, status from x order by status limit 1", "id status"),
    ("select status, array_agg(id) as ids from x group by status", "ids"),
    ("select array_agg(id order by status) as ids, count(*) as n from x", "ids"),
    ("select list(id) as a, first(id) as b, string_agg(id, ',') as c, sum(id) as n from x", "a b c"),
    ("select arbitrary(id) as a, json_group_array(id) as b, arg_max(id, status) as c from x", "a b c"),
    ("select id, row_number() over () as n from x", "n"),
    ("select id, lag(id) over (partition by status) as n from x", "n"),
    ("select id, sum(id) over w as n from x window w as (rows unbounded preceding)", "n"),
    ("select id from x qualify row_number() over (partition by status) = 1", "id"),
    ("select array(select id from x) as ids", "ids"),
    ("select (select id from x limit 1) as one", "one"),
    ("select x.id, o.id as other from x positional join raw.orders o", "id other"),
    ("select s0 from x pivot (first(id) for status in ('s0'))", "s0"),
    ("select id from x", ""),
    ("select id from x order by id limit 3", ""),
    ("select distinct on (status) status, id from x order by status, 2", ""),
    ("select array_agg(id order by id) as ids, max(id) as top from x", ""),
    ("select id, rank() over (order by status) as r, sum(id) over () as n from x", ""),
    ("select id, upper(status) as s, coalesce(id, 0) as n from x", ""),
]
WAYS = ["with x as (" + SORTED + ")", "with x as (from marts.sorted)", "with x as (from marts.passed)"]


def result(sql, amount):
    with duckdb.connect(config={"threads": 1}) as engine:
        engine.execute("create schema raw; create schema marts")
        engine.execute(
            "create table raw.orders as select i as id, 's' || i % 2 as status, i as amount from range(1, 9) r(i)"
        )
        for name, view in {"stg": STAGED.format(amount), **VIEWS}.items():
            engine.execute(f"create view marts.{name} as {view}")
        return sorted(engine.execute(sql).fetchall(), key=str)


@pytest.mark.parametrize(("reader", "columns"), READERS)
def test_a_sort_key_reaches_what_depends_on_the_order(reader, columns):
    readers = {f"m{number}": f"{way} {reader}" for number, way in enumerate(WAYS)}
    models = {"stg": STAGED.format("amount"), **VIEWS, **readers}
    impact = assessed(models, {"stg": STAGED.format("-amount")}, dialect="duckdb").impact
    assert not impact.unresolved
    assert set(reached(change_to(impact, "amount"))) == {
        f"{name}.{each}" for name in readers for each in columns.split()
    }
    assert (result(readers["m2"], "amount") != result(readers["m2"], "-amount")) == bool(columns)


def test_a_model_that_sorts_anew_ends_the_trail():
    models = {"stg": STAGED.format("amount"), "sorted": SORTED, "again": "select id from marts.sorted order by id"}
    models["top"] = "select id from marts.again limit 1"
    impact = assessed(models, {"stg": STAGED.format("-amount")}, dialect="duckdb").impact
    assert not change_to(impact, "amount").reach

"""The sample is closed over joins and groups. All the data, on the real engine, is the judge."""

from contextlib import closing
from dataclasses import replace

import duckdb
import pytest

from gates.plane.job import PlannedModel
from gates.plane.sampling.sampler import Sampler
from gates.project.model import Model, Seed, Table
from gates.project.statement import Statement
from tests.support.sampling import draw, job_for, plane_file, results, table, write_parquet

CAP = 600
DATA = {
    "customers": "select i as id, 'c' || i % 5 as country, 'C-' || i as code from range(4000) r(i)",
    # Some orders have no customer, and a third have the same one.
    "orders": "select i as id, if(i % 3 = 0, 1, i * 7 % 4100) as customer_id, i % 90 + 1 as amount, "
    "i * 13 % 8000 as day from range(12000) r(i)",
    "items": "select i * 11 % 12000 as order_id, i // 12000 as line, i % 7 + 1 as units from range(24000) r(i)",
    "notes": "select i * 17 % 24000 // 2 as order_id, i * 17 % 2 as line, 'n' || i as note from range(24000) r(i)",
    "shops": "select i * 41 + 2 as id from range(100) r(i)",
    # Each week and shop has 2,000 sales. Most are for nothing, but no weekday's all are.
    "sales": "select i * 7919 % 140 as day, i % 3 as shop, if(hash(i) % 5 = 0, 2, 0) as price from range(120000) r(i)",
    "days": "select i as day, i // 7 as week, i % 7 as weekday from range(2000) r(i)",
}
PER_ORDER = "select order_id, sum(units) as units from items group by order_id"
# On an open sample, each of these gives rows that it does not give on all the data.
OPEN = {
    "left": "select o.id, c.country from orders o left join customers c on c.id = o.customer_id",
    "right": "select o.id, c.country from customers c right join orders o on c.id = o.customer_id",
    "computed": "select o.id, c.country from orders o left join customers c on c.code = 'C-' || o.customer_id",
    "two_columns": "select order_id, line, note from items left join notes using (order_id, line)",
    "filtered": "select o.id, i.units from orders o left join items i on i.order_id = o.id and i.line = 1",
    "chain": "select i.order_id, c.country from items i left join orders o on o.id = i.order_id "
    "left join customers c on c.id = o.customer_id",
    "from_small": "select s.id, o.id is null as idle from shops s left join orders o on o.customer_id = s.id",
    "not_exists": "select id from orders o where not exists (select 1 from customers c where c.id = o.customer_id)",
    "not_in": "select id from orders where customer_id not in (select id from customers)",
    "except": "select customer_id from orders except select id from customers",
    "scalar": "select id, (select sum(units) from items where order_id = o.id) as units from orders o",
    "group": PER_ORDER,
    "count": "select o.id, count(i.order_id) as n from orders o left join items i on i.order_id = o.id group by o.id",
    "group_over_joins": "select day, sum(units) as units from orders join items on order_id = id group by day",
    "group_of_small": "select s.id, count(*) as n from shops s join orders o on o.customer_id = s.id group by s.id",
    "joined_total": f"with t as ({PER_ORDER}) select id, units from orders left join t on t.order_id = id",
    "union": "select k, count(*) as n from (select order_id as k from items union all select order_id from items "
    "where line = 0) u group by k",
    "window": "select order_id, line, sum(units) over (partition by order_id) as units from items",
}
# TPC-DS query 59 in small: groups that no sample can hold whole, of which one is divided by another.
WEEKS = """
    with weeks as (
        select week, shop, sum(case when weekday = 0 then price end) as mon, sum(price) filter (weekday = 4) as fri
        from sales, days where sales.day = days.day group by week, shop)
    select a.week, a.mon / b.mon as mon, a.fri / b.fri as fri
    from weeks a, weeks b where a.shop = b.shop and a.week = b.week - 2"""
STRICT = {"engines": {"duckdb": {}, "postgres": {}}, "sample": {"rows": CAP}}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for name, query in DATA.items():
        write_parquet(folder / f"{name}.parquet", query)
    return folder


@pytest.fixture(scope="module")
def whole(data):
    with duckdb.connect(config={"threads": 1, "ieee_floating_point_ops": False}) as connection:
        for name in DATA:
            connection.execute(f"create table {name} as from '{data / name}.parquet'")
        yield connection


@pytest.fixture(scope="module")
def job(whole):
    tables = [table(f"raw.{n}", {c: kind for c, kind, *_ in whole.sql(f"describe {n}").fetchall()}) for n in DATA]
    return lambda sql, upstream=(), **more: job_for(
        tables, {**dict(upstream), "marts.m": sql}, list(dict(upstream)), **more
    )


@pytest.fixture(scope="module")
def sampler(data):
    with closing(Sampler(plane_file(data, sample={"rows": CAP}))) as sampler:
        yield sampler


def strictly(sample, sql):
    with duckdb.connect(config={"threads": 1, "ieee_floating_point_ops": False}) as connection:
        for name, sampled in sample.tables.items():
            connection.from_arrow(sampled.rows).create(name.removeprefix("raw."))
        return connection.execute(sql).fetchall()


@pytest.mark.parametrize("name", OPEN)
def test_every_row_on_the_sample_is_one_of_the_data(data, whole, job, sampler, name):
    planned, true = job(OPEN[name]), set(whole.execute(OPEN[name]).fetchall())
    assert set(results(draw(data, planned, sample={"rows": CAP, "work": 0}), planned)["marts.m"]) - true
    sample = sampler.draw(planned)
    found = set(results(sample, planned)["marts.m"])
    assert found and found <= true
    assert CAP * 0.9 < max(each.rows.num_rows for each in sample.tables.values()) <= CAP


def test_an_inner_join_keeps_the_rows_that_it_keeps_on_the_data(job, sampler):
    planned = job(
        "select line from items join stg on stg.key = order_id", {"marts.stg": "select id as key from orders"}
    )
    sample = sampler.draw(planned)
    assert len(results(sample, planned)["marts.m"]) == sample.tables["raw.items"].rows.num_rows > CAP * 0.9


def test_the_rows_of_the_search_stay_and_the_sample_is_the_same_each_time(data, job, sampler):
    planned = job(f"select * from ({OPEN['count']}) c where id = 7777 and n = 2")
    sample = sampler.draw(planned)
    assert results(sample, planned)["marts.m"] == [(7777, 2)]
    assert sample == sampler.draw(planned) == draw(data, planned, sample={"rows": CAP})


def test_a_key_with_too_many_rows_leaves_the_other_groups_whole(whole, job, sampler):
    sql = "select customer_id, sum(amount) as total from orders group by customer_id"
    found = set(results(sampler.draw(job(sql)), job(sql))["marts.m"])
    assert len(found) > 100
    assert [customer for customer, _ in found - set(whole.execute(sql).fetchall())] == [1]


@pytest.mark.parametrize("sql", [WEEKS, "select 1 / count(*) filter (hash(id) % 4000 = 77) as x from orders"], ids=len)
def test_a_total_of_a_large_group_is_zero_only_where_it_is_on_the_data(data, whole, job, sql):
    assert whole.execute(sql).fetchall()
    with pytest.raises(duckdb.Error):
        strictly(draw(data, job(sql), sample={"rows": CAP, "work": 0}), sql)
    sample = draw(data, job(sql), **STRICT)
    assert strictly(sample, sql)
    assert max(each.rows.num_rows for each in sample.tables.values()) <= CAP


@pytest.mark.parametrize(
    "rows",
    ["1,0\n" * 3000, "1,0\n" * 1500 + "1,5\n" * 30 + "1,-1\n" * 150 + "1,0\n" * 1500],
    ids=["zeros", "cancelled"],
)
def test_mending_adds_no_row_to_a_total_that_really_is_zero(tmp_path, rows):
    (tmp_path / "t.csv").write_text(f"k,n\n{rows}")
    tables, small = [table("raw.t", {"k": "integer", "n": "integer"})], {**STRICT, "sample": {"rows": 10}}
    sql = "select k, 10 / sum(n) as x from t group by k"
    with pytest.raises(duckdb.Error):
        strictly(draw(tmp_path, job_for(tables, {"marts.m": sql}), **small), sql)


def test_a_copy_is_read_further_for_the_rows_that_keep_a_total_from_zero(tmp_path, monkeypatch):
    monkeypatch.setattr("gates.plane.sources.files.FileSource.first_rows", 1000)
    (tmp_path / "t.csv").write_text("k,n\n" + "1,0\n" * 3000 + "1,5\n")
    sql = "select k, 10 / sum(n) as x from t group by k"
    sample = draw(tmp_path, job_for([table("raw.t", {"k": "integer", "n": "integer"})], {"marts.m": sql}), **STRICT)
    assert strictly(sample, sql) == [(1, 2)]


def test_the_search_finds_the_failing_rows_of_a_test_that_has_no_relation(job, sampler):
    planned = job("select id, nullif(id, 7777) as checked from orders", partial=True)
    sql = "select count(*) as n from (select * from marts.m where checked is null) as failures"
    test = PlannedModel(Model("test", (), Statement(sql, "t.sql")), ("marts.m",), Table("test", (), None), True)
    sample = sampler.draw(replace(planned, models=(*planned.models, test)))
    assert 7777 in sample.tables["raw.orders"].rows["id"].to_pylist()
    assert sample.gaps == {}


def test_each_side_is_searched_on_its_own_version_of_a_seed(job, sampler):
    sql = "select o.id from orders o join raw.picked p on p.id = o.id"
    seeds = [
        replace(table("raw.picked", {"id": "bigint"}), name=name, seed=Seed(f"id\n{number}\n"))
        for name, number in (("raw.picked", 7777), ("raw.picked@before", 9001))
    ]
    planned = job_for([*job(sql).tables, seeds[0]], {"marts.m": sql}, partial=True)
    before = replace(planned.models[0], reads=("raw.orders", seeds[1].name))
    planned = replace(planned, tables=(*planned.tables, seeds[1]), before=(before,))
    for sample in (sampler.draw(planned), sampler.draw_whole(planned, None)):
        assert [sample.tables[seed.name].rows["id"].to_pylist() for seed in seeds] == [[7777], [9001]]
        assert {7777, 9001} <= set(sample.tables["raw.orders"].rows["id"].to_pylist())

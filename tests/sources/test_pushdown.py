"""Rows that no probe of a table asks for make no difference to the SQL. DuckDB is the judge."""

import random
from dataclasses import replace

import duckdb
import pytest

from gates.plane.sampling.pushdown import wishes
from gates.project.model import Column
from tests.support.sampling import job_for, table

TABLES = {f"raw.{name}": table(f"raw.{name}", {"a": "integer", "b": "integer"}) for name in "tuv"}
# In each, `{0}` and `{1}` are queries with the columns a and b, and `{x}` and `{y}` are any of those.
SHAPES = [
    "select {x} as a, {y} as b from ({0}) p where {test}",
    "select {x} as a, {y} as b from ({0}) p where {test}",
    "select p.{x} as a, q.{y} as b from ({0}) p {side} join ({1}) q on p.a = q.{y}",
    "select p.{x} as a, q.{y} as b from ({0}) p {side} join ({1}) q on p.b = q.a and p.{y} = {n}",
    "select p.{x} as a, q.{y} as b from ({0}) p {side} join ({1}) q on p.b = q.a where q.b = {n}",
    "select a, q.b from ({0}) p {side} join ({1}) q using (a)",
    "select p.a, q.b from ({0}) p, ({1}) q where p.{x} = q.{y} and (p.b = {n} or q.a = 1)",
    "select {x} as a, count(*)::integer as b from ({0}) p group by 1",
    "select a, b from ({0}) p group by rollup (a, b)",
    "select distinct on (a) a, b from ({0}) p order by a, b",
    "select a, b from ({0}) p order by a, b limit 5",
    "select a, (count(*) over (partition by {x}))::integer as b from ({0}) p",
    "select a, b from ({0}) p qualify rank() over (partition by {x} order by {y} desc) = 1",
    "select coalesce(a, {n}) as a, b from ({0}) p",
    "({0}) {operator} ({1})",
    "({0}) union all ({1}) order by 1, 2 limit 7",
    "select a, b from ({0}) p where {x} {no} in (select {y} from ({1}) q)",
    "select a, b from ({0}) p where {no} exists (select 1 from ({1}) q where q.{x} = p.{y} and p.a = {n})",
    "select a, (select max(q.b) from ({1}) q where q.a = p.{x}) as b from ({0}) p",
    "select l.a, p.b from ({0}) p, lateral (select p.a union all select q.b from ({1}) q where q.a = p.b) l",
    "with w as ({0}) select p.a, q.b from w p join w q on p.b = q.a where p.a = {n}",
    "with recursive r as (select a, b from ({0}) p union select b, a from r) select a, b from r",
]
TESTS = ["a = {}", "b in ({}, 1)", "a between 1 and {}", "a = {} or b > 3", "not a = {}", "a is null or a = {}"]


def query(chance, depth):
    if not depth:
        return f"select a, b from {chance.choice(list(TABLES))}"
    return chance.choice(SHAPES).format(
        query(chance, depth - 1),
        query(chance, chance.randrange(depth)),
        x=chance.choice("ab"),
        y=chance.choice("ab"),
        n=chance.randrange(5),
        no=chance.choice(["", "not"]),
        test=chance.choice(TESTS).format(chance.randrange(5)),
        side=chance.choice(["", "", "left", "right", "full"]),
        operator=chance.choice(["union", "union all", "except", "intersect"]),
    )


def condition_of(probe):
    def written(each):
        return f"{each.key.name} {each.operator} ({', '.join(map(str, each.values))})"

    parts = [f"({' or '.join(map(written, each))})" for each in probe.conditions]
    for ours, theirs in probe.partners.keys if probe.partners else ():
        other = probe.partners.of
        parts.append(f"{ours.name} in (select {theirs.name} from all_{other.table} where {condition_of(other)})")
    return " and ".join(parts)


def test_on_random_queries(seeds=range(120)):
    narrowed = 0
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("create schema raw; create schema all_raw")
        chance = random.Random(0)
        for name in TABLES:
            cell = lambda: chance.choice(["null", *"01234"])  # noqa: E731
            rows = ", ".join(f"({cell()}, {cell()})" for _ in range(14))
            connection.execute(f"create table all_{name} (a integer, b integer); insert into all_{name} values {rows}")
        for seed in seeds:
            chance = random.Random(seed)
            sql = (
                f"select a, b from ({query(chance, chance.choice([1, 2]))}) r where {chance.choice('ab')} = {seed % 5}"
            )
            job = job_for(list(TABLES.values()), {"marts.m": sql}, dialect="duckdb")
            kept = {
                name: " or ".join(f"({condition_of(chance.choice(wish.choices))})" for wish in each)
                for name, each in wishes(job, TABLES).items()
                if each and all(wish.choices for wish in each)
            }
            narrowed += bool(kept)
            answers = []
            for others in ("true", "false", "rowid % 2 = 0") if kept else ():
                for name in TABLES:
                    where = f"{kept.get(name, 'true')} or {others}"
                    connection.execute(f"create or replace table {name} as from all_{name} where {where}")
                answers.append(sorted(connection.execute(sql).fetchall(), key=repr))
            assert all(each == answers[0] for each in answers), sql
    assert narrowed > len(seeds) / 3


@pytest.mark.parametrize(
    ("kind", "sql"),
    [
        ("real", "select a from t where a = 0.1"),
        ("bigint", "select a from t where a = 1e3"),
        ("decimal(9,4)", "select a from t where cast(a as integer) = 1"),
        ("decimal(9,4)", "select a from t where a = cast(1.25 as decimal(2,1))"),
        ("text", "select a from t where cast(a as varchar(2)) = 'ab'"),
        ("char(5)", "select a from t where cast(a as char) = 'a'"),
        ("text", "select a from t where a = 5"),
        ("bigint", "select a from t where a not in (1) and a not between 2 and 3 and a <> 4 and a = 5 is not true"),
        ("timestamp", "select a from t where a = '2024-01-01 10:00:00+02'"),
        ("timestamp", "select a from t where cast(a as date) = date '2024-01-01'"),
        ("date", "select a from t where a = '01/02/2024' or a = '2024-02-30'"),
        ("date", "select a from t where a = '2024-01-01 10:00'"),
    ],
)
def test_what_engines_may_compare_otherwise_makes_no_probe(kind, sql):
    tables = {"raw.t": table("raw.t", {"a": kind})}
    (wish,) = wishes(job_for(list(tables.values()), {"marts.m": sql}), tables)["raw.t"]
    assert not wish.choices


@pytest.mark.parametrize(("declared", "is_followed"), [("decimal(9,4)", True), ("integer", False)])
def test_a_model_that_converts_its_result_is_not_followed(declared, is_followed):
    tables = {"raw.t": table("raw.t", {"a": "decimal(9,4)"})}
    models = {"marts.up": "select a from t", "marts.m": "select a from marts.up where a = 1"}
    job = job_for(list(tables.values()), models, unchanged=["marts.up"])
    up, reader = job.models
    up = replace(up, model=replace(up.model, columns=(Column("a", declared),)))
    (wish,) = wishes(replace(job, models=(up, reader)), tables)["raw.t"]
    assert bool(wish.choices) is is_followed


@pytest.mark.parametrize(
    ("sql", "may_raise"),
    [
        ("select a from u where b = 1 and a in (select a from t group by a having max(1 / b) > 0)", True),
        ("select s from u join (select a, sum(1 / b) as s from t group by a) x using (a) where b = 1", True),
        ("select s from u left join (select distinct a, 1 / b as s from t) x using (a) where b = 1", True),
        ("select a from u where b = 1 and exists (select 1 from t where t.a = u.a having max(1 / t.b) > 0)", True),
        ("select s from (select v.a, 1 / t.b as s from v join t on t.a = v.b) x where a = 1", True),
        ("select s from (select a, (select v.a from v where v.b = t.b) as s from t) x where a = 1", True),
        ("select s from t, lateral (select 1 / t.b as s) x, u where u.a = t.a and u.b = 1", True),
        ("with x as materialized (select a, 1 / b as s from t) select s from x where a = 1", True),
        ("select sum(1 / t.b) as s from u join t using (a) where u.b = 1", False),
        ("with x as (select a, 1 / b as s from t where a = 1) select s from x", False),
        ("select n from (select cast(a as bigint) as a, count(b) as n from t group by 1) x where a = 1", False),
    ],
)
def test_an_engine_may_compute_on_rows_that_an_outer_query_drops(sql, may_raise):
    (wish,) = wishes(job_for(list(TABLES.values()), {"marts.m": sql}), TABLES)["raw.t"]
    assert wish.choices and wish.may_raise is may_raise

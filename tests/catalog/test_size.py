"""Large statements and projects: what is done, and what is left undone."""

import random
from dataclasses import replace

import pytest

from gates.catalog.check import check_catalog
from gates.grants import EVERYTHING, Grants
from gates.impact.lineage import lineage_of
from gates.sql.binder import cache
from gates.sql.schema import Schema
from tests.support.binding import findings
from tests.support.impact import assessed, reached
from tests.support.projects import shop_project

LARGE = {
    "deep subqueries": "select id from (" * 100 + "select id from raw.orders" + ") s" * 100,
    "deep scalars": "select " + "(select " * 100 + "id" + ")" * 100 + " as id from raw.orders",
    "long or": "select id from raw.orders where " + " or ".join(f"quantity = {n}" for n in range(5000)),
    "long union": " union all ".join(["select id from raw.orders"] * 2000),
    "many ctes": "with c0 as (select * from raw.orders)"
    + "".join(f", c{n + 1} as (select * from c{n})" for n in range(1500))
    + " select id from c1500",
    "many joins": "select id from raw.orders" + "".join(f" join raw.payments p{n} using (id)" for n in range(500)),
}


@pytest.mark.parametrize("name", LARGE)
def test_large_statements(name):
    bound = Schema(shop_project()).bind(LARGE[name])
    assert bound.resolved and bound.outputs[0].type.name == "bigint"
    assert ("raw.orders", "id") in lineage_of(bound).columns["id"]


def test_stars_that_double_at_each_step_are_refused():
    steps = "".join(f", c{n + 1} as (select * from c{n} a, c{n} b)" for n in range(60))
    assert [each.rule for each in findings(f"with c0 as (select 1 as x){steps} select 1 as x from c60")] == [
        "unresolved"
    ]


def test_one_edit_parses_only_what_it_touches(monkeypatch):
    parsed, parse = [], cache.parse
    monkeypatch.setattr(cache, "parse", lambda text, dialect: parsed.append(text) or parse(text, dialect))
    cache.forget()
    models = {f"m{n}": f"select id, {n} as n from raw.orders" for n in range(200)} | {"r": "select n from marts.m1"}
    impact = assessed(models, {"m1": "select id, 7 as n from raw.orders"}).impact
    assert set(reached(*impact.changes)) == {"r.n"}
    assert len([text for text in parsed if text]) == 3


def test_the_cache_never_changes_an_answer():
    choose = random.Random(4)
    texts = ["select * from {}", "select id from {}", "select salary as id from {}", 'select "ID", amount from {}']
    tables = ["raw.orders", "hr.salaries", "orders", "marts.a", "marts.b"]
    questions = []
    for _ in range(60):
        project = shop_project({name: choose.choice(texts).format(choose.choice(tables)) for name in "abc"})
        dialect, path = choose.choice(["portable", "duckdb"]), choose.choice([(), ("raw",)])
        grants = choose.choice([EVERYTHING, Grants(("raw.*",)), Grants(("raw.*", "marts.*"))])
        own = frozenset(choose.sample(sorted(project.models), 2))
        questions.append((project, replace(project.settings, dialect=dialect, search_path=path), grants, own))
    warm = [check_catalog(Schema(*question), sorted(question[-1])) for question in questions]
    cold = [cache.forget() or check_catalog(Schema(*question), sorted(question[-1])) for question in questions]
    assert warm == cold and len({check.findings for check in cold}) > 20

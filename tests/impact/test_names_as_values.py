"""A column's case and place show in some results. DuckDB is the judge of which."""

import duckdb
import pytest

from gates.impact.changes import changes_of
from gates.impact.respelling import with_respellings
from gates.impact.sides import Side
from gates.project.proposal import Request
from gates.project.propose import read_proposal
from tests.support.impact import assessed, change_to, reached
from tests.support.projects import shop_tree

BEFORE = "select id, amount as Jan from raw.orders"
RESPELLED = [
    "select id, amount as jan from raw.orders",
    'select id, amount as "JAN" from raw.orders',
    "select * from (select id, amount from raw.orders) o(id, jAn)",
    "with o(id, jAn) as (select id, amount from raw.orders) select id, Jan from o",
    "select * rename (amount as JAN) from (select id, amount from raw.orders)",
    "select id, Jan from (select id, amount as jan from raw.orders)",
]
MOVED = "select amount as Jan, id from raw.orders"
# Each reads `x`.
SHOW_NAMES = [
    "select * from x unpivot (v for k in (Jan))",
    "select * from x unpivot (v for k in (columns(* exclude (id))))",
    "select * from (unpivot x on Jan)",
    "select to_json(struct_pack(Jan)) as j from x",
    "select j from (select alias(Jan) from x) a(j)",
    "select columns('^(id|Jan)$') from x",
]
SHOW_ROWS = [
    "select to_json(x) as j from x",
    "select y::text as j from (select * from x) y",
    "select to_json(list(x)) as j from x",
    "select to_json(struct_pack(*columns(*))) as j from x",
]
SHOW_NOTHING = ["select id, Jan + 1 as j from x", "select count(*) as n, max(Jan) as j from (select x.* from x)"]
READERS = SHOW_NAMES + SHOW_ROWS + SHOW_NOTHING


def result(models):
    with duckdb.connect(config={"threads": 1}) as engine:
        engine.execute("create schema raw; create schema marts; create table raw.orders as select 1 as id, 2 as amount")
        for name, sql in models.items():
            engine.execute(f"create view marts.{name} as {sql}")
        names = [column[0].lower() for column in engine.execute("from marts.reader").description]
        return [dict(zip(names, row, strict=True)) for row in engine.fetchall()]


def is_breaking(before, after, name, dialect="duckdb"):
    proposal = read_proposal(Request(shop_tree(after, dialect=dialect), shop_tree(before, dialect=dialect)))
    base, head = Side(proposal.base, proposal), Side(proposal.head, proposal)
    changes = with_respellings(name, list(changes_of(name, base.schema, head.schema)), base, head)
    return any(change.breaking for change in changes)


@pytest.mark.parametrize("reader", READERS)
def test_within_a_model(reader):
    for edited in [*RESPELLED, MOVED]:
        before, after = ({"reader": f"with x as ({sql}) {reader}"} for sql in (BEFORE, edited))
        if result(before) != result(after):
            assert is_breaking(before, after, "marts.reader"), edited
    assert is_breaking(
        before, {"reader": before["reader"].replace("Jan from raw", "jan from raw")}, "marts.reader"
    ) == (reader not in SHOW_NOTHING)


@pytest.mark.parametrize("reader", READERS)
def test_downstream(reader):
    others = {"passed": "select * from marts.m", "reader": f"with x as (from marts.passed) {reader}"}
    for edited in [*RESPELLED, MOVED]:
        before, after = {"m": BEFORE} | others, {"m": edited} | others
        assert is_breaking(before, after, "marts.m") == (result(before) != result(after)), edited


@pytest.mark.parametrize("reader", SHOW_NAMES[:3] + SHOW_ROWS[:3])
def test_the_case_of_keywords_is_still_nothing(reader):
    before = f"with x as ({BEFORE}) {reader}"
    assert not is_breaking({"reader": before}, {"reader": before.replace("select", "SELECT")}, "marts.reader")


def test_the_fields_of_a_type_have_a_case():
    before, after = ({"reader": f"select to_json(row(1)::struct({name} int)) as j"} for name in "Aa")
    assert result(before) != result(after)
    assert is_breaking(before, after, "marts.reader")


def test_the_names_that_a_pivot_makes():
    before, after = (
        {
            "m": f"pivot raw.orders on id in (1) using sum(amount) as {name}",
            "reader": "select to_json(m) as j from marts.m",
        }
        for name in "Aa"
    )
    assert result(before) != result(after)
    assert is_breaking(before, after, "marts.m")


def test_postgres_folds_case_and_keeps_order():
    before = {"m": BEFORE, "reader": "select to_json(m) as j from marts.m"}
    assert not is_breaking(before, before | {"m": RESPELLED[0]}, "marts.m", "postgres")
    assert is_breaking(before, before | {"m": MOVED}, "marts.m", "postgres")


def test_a_respelling_reaches_the_model_that_shows_it():
    impact = assessed({"m": BEFORE, "long": "unpivot marts.m on jan"}, {"m": RESPELLED[0]}, dialect="duckdb").impact
    assert set(reached(change_to(impact, "jan"), kind="model")) == {"long"}

from pathlib import Path

import pytest
import yaml

from gates.common.serial import to_json
from gates.grants import Grants
from gates.report.impact import SKIPPED, Step
from tests.support.impact import assessed, change_to, reached

CASES = yaml.safe_load(Path(__file__).with_name("reach.yml").read_text())
STAGED = "select id, customer_id, status, {} as amount, note from raw.orders"
STG, DOUBLED = {"stg": STAGED.format("amount")}, {"stg": STAGED.format("-amount")}
DIRECT, RENAMED, DERIVED, ROWS = "direct_passthrough", "renamed_passthrough", "derived_recompute", "rowset_filter"


def exposures(*depends_on, name="board", **keys):
    return {"exposures.yml": {"exposures": [{"name": name, "type": "dashboard", "depends_on": [*depends_on], **keys}]}}


@pytest.mark.parametrize(("sql", "expected"), [(case["sql"], case["reaches"]) for case in CASES])
def test_what_a_changed_column_reaches(sql, expected):
    impact = assessed(STG | {"m": sql}, DOUBLED).impact
    change = change_to(impact, "amount")
    assert reached(change) == {f"m.{column}": mechanism for column, mechanism in expected.items()}
    assert set(reached(change, kind="model")) == ({"m"} if expected else set())
    assert not change.reach_unknown and not impact.unresolved and not impact.breaks


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select amount as a, a + 1 as b, id from marts.stg", {"a", "b"}),
        ("select id, rank() over (order by amount) as r from marts.stg qualify r = 1", {"id", "r"}),
        ("select * exclude (amount) from marts.stg", set()),
        ("select * replace (amount::text as note) from marts.stg", {"amount", "note"}),
        ("select amount, max(id) as top from marts.stg group by all", {"amount", "top"}),
        ("select id, sum(amount) as total from marts.stg group by all", {"total"}),
        ("select id, amount.abs() as size from marts.stg", {"size"}),
        ("select id, s.a from (select id, {'a': amount} as s from marts.stg)", {"a"}),
        ("select id, note from raw.orders union all by name select amount, id from marts.stg", {"amount"}),
        ("select v from marts.stg unpivot (v for k in (amount))", {"v"}),
        ("select paid from (pivot marts.stg on status in ('paid') using sum(amount))", {"paid"}),
    ],
)
def test_through_the_syntax_of_duckdb(sql, expected):
    impact = assessed(STG | {"m": sql}, DOUBLED, dialect="duckdb").impact
    assert set(reached(change_to(impact, "amount"))) == {f"m.{column}" for column in expected}


def test_to_the_end_with_paths():
    models = STG | {
        "revenue": "select customer_id, sum(amount) as total from marts.stg group by 1",
        "big": "select customer_id from marts.revenue where total > 100",
        "how_many": "select count(*) as n from marts.big",
        "ids": "select customer_id from marts.revenue",
    }
    semantic = {"name": "sales", "table": "marts.revenue", "dimensions": {"who": "customer_id"}}
    files = exposures("marts.how_many") | {"semantic/s.yml": semantic | {"measures": {"sold": "sum(total)"}}}
    assessment = assessed(models, DOUBLED, files)
    change = change_to(assessment.impact, "amount")
    assert reached(change) == {
        "revenue.total": DERIVED,
        "big.customer_id": ROWS,
        "how_many.n": ROWS,
        "sales.sold": DERIVED,
    }
    on_the_way = (Step("marts.revenue", "total"), Step("marts.big"), Step("marts.how_many"))
    assert change.reach[-1].path == (Step("marts.stg", "amount"), *on_the_way, Step("board"))
    assert assessment.stands_on == {"board": ("marts.how_many",), "sales": ("marts.revenue",)}
    assert assessment.impact.sentence == "1 breaking change, reaching 4 models and 1 exposure."


def test_other_rows_reach_a_reader_that_names_no_column():
    models = STG | {
        "n": "select count(*) as n from marts.stg",
        "j": "select c.name from raw.customers c join marts.stg s using (id)",
    }
    impact = assessed(models, {"stg": STG["stg"] + " where is_gift"}).impact
    assert reached(*impact.changes) == {"n.n": ROWS, "j.name": ROWS}
    assert reached(change_to(impact, "note")) == {"n.n": ROWS}


def test_an_equivalent_edit_reaches_nothing():
    impact = assessed(
        STG | {"m": "select * from marts.stg"}, {"stg": STG["stg"].upper()}, exposures("marts.stg")
    ).impact
    assert impact.changes and not any(change.reach for change in impact.changes)


@pytest.mark.parametrize("edited", [{"exposures.yml": None}, exposures("raw.orders")])
def test_an_exposure_cannot_be_taken_away_from_the_change(edited):
    impact = assessed(STG, DOUBLED, exposures("marts.stg"), edited).impact
    assert set(reached(*impact.changes, kind="exposure")) == {"board"}


def test_a_removed_model_reaches_its_exposure():
    impact = assessed(STG, {"stg": None}, exposures("marts.stg"), {"exposures.yml": None}).impact
    assert set(reached(*impact.changes, kind="exposure")) == {"board"}


def test_cutting_the_path_ends_the_reach():
    models = STG | {"m": "select id, amount from marts.stg"}
    impact = assessed(models, DOUBLED | {"m": "select id, amount from raw.orders"}).impact
    assert change_to(impact, "amount", "marts.stg").reach == ()


def test_a_column_that_comes_or_goes_under_a_star():
    models = STG | {"all": "select * from marts.stg", "again": "select distinct * from marts.all"}
    impact = assessed(models, {"stg": STG["stg"].replace("note", "weight")}).impact
    assert reached(change_to(impact, "note"))["again.note"] == DIRECT
    assert reached(change_to(impact, "weight"))["again.id"] == ROWS
    assert not impact.breaks


def test_a_new_column_that_captures_an_outer_name():
    models = STG | {"m": "select id from raw.customers where exists (select 1 from marts.stg where name = 'a')"}
    impact = assessed(models, {"stg": STG["stg"].replace("note", "note, note as name")}).impact
    assert reached(change_to(impact, "name")) == {"m.id": ROWS}


@pytest.mark.parametrize("comment", ["", " -- tidied"])
@pytest.mark.parametrize(
    "sql",
    [
        "select * from marts.two union all select 1, 2",
        "select x - y as d from marts.two t (x, y)",
        "select a from (select * from marts.two order by 1 limit 1) s",
    ],
)
def test_reordered_columns_change_a_reader_that_takes_them_by_position(sql, comment):
    models = {"two": "select id as a, quantity as b from raw.orders", "m": sql, "named": "select * from marts.two"}
    edits = {"two": "select quantity as b, id as a from raw.orders", "m": sql + comment}
    impact = assessed(models, edits).impact
    assert "marts.m" in {change.model for change in impact.changes if change.breaking}
    assert "marts.named" not in {change.model for change in impact.changes}


def test_a_new_table_earlier_on_the_search_path_changes_an_untouched_reader():
    impact = assessed({"m": "select id from orders"}, {"orders": "select 1 as id"}, search_path=["marts", "raw"]).impact
    assert change_to(impact, "id", "marts.m").breaking


@pytest.mark.parametrize("sql", ["select amount from marts.stg where (", "select nope from marts.stg"])
def test_a_reader_that_is_not_understood_is_unknown(sql):
    impact = assessed(STG | {"m": sql, "other": "select ( from raw.payments"}, DOUBLED).impact
    assert [each.name for each in impact.unresolved] == ["marts.m"]
    assert change_to(impact, "amount").reach_unknown
    assert "nothing" not in impact.sentence


def test_a_model_with_no_sql_may_read_anything():
    impact = assessed(STG | {"m": "select 1 as x"}, DOUBLED, {"pipelines/p/m.sql": None}).impact
    assert change_to(impact, "amount").reach_unknown


def test_a_long_chain_needs_no_recursion_and_its_paths_stay_short():
    chain = {f"m{index}": f"select amount from marts.{f'm{index - 1}' if index else 'stg'}" for index in range(1200)}
    change = change_to(assessed(STG | chain, DOUBLED).impact, "amount")
    path = change.reach[-1].path
    assert (len(reached(change)), len(path), path.count(SKIPPED)) == (1200, 32, 1)
    assert (path[0], path[-1]) == (Step("marts.stg", "amount"), Step("marts.m1199", "amount"))


def test_an_edited_model_tells_nothing_of_a_hidden_table():
    def told(table):
        models = {"m": "select 1 as salary", "after": "select salary from marts.m"}
        assessment = assessed(models, {"m": f"select * from {table}"}, grants=Grants(("raw.*", "marts.*")))
        return str((to_json(assessment.impact), assessment.reads)).replace(table, "")

    assert told("hr.salaries") == told("hr.bonusses")
    assert "employee_id" not in told("hr.salaries")


def test_hidden_readers_are_followed_too():
    models = STG | {"m": "select amount + salary as x from marts.stg, hr.salaries"}
    assessment = assessed(models, DOUBLED, grants=Grants(("raw.*", "marts.stg")))
    assert reached(*assessment.impact.changes) == {"m.x": DERIVED}
    assert assessment.sources("head", "marts.m", "x") in [
        (("marts.stg", "amount"), ("hr.salaries", "salary")),
        (("hr.salaries", "salary"), ("marts.stg", "amount")),
    ]
    assert assessment.sources("head", "hr.salaries", "salary") == ()
    assert assessment.sources("head", "marts.m", "nope") is None


def test_relabelling_is_told():
    model = {
        "sql": "select id from raw.orders",
        "meta": {"critical": True},
        "columns": {"id": {"type": "long", "meta": {"pii": True}}},
    }
    edits = {"m": model | {"meta": {"tier": 2}, "columns": {"id": "long"}}}
    impact = assessed({"m": model}, edits, exposures("marts.m"), exposures("raw.orders")).impact
    assert impact.changes == ()
    assert [(each.name, each.column, each.summary) for each in impact.relabelled] == [
        ("marts.m", None, "The label critical is gone; the label tier is new, as 2."),
        ("marts.m", "id", "The label pii is gone."),
        ("board", None, "It no longer depends on marts.m; it now depends on raw.orders."),
    ]


def test_a_change_that_only_adds_says_so():
    assessment = assessed(STG, {"fresh": "select id, note from raw.orders"})
    assert assessment.impact.sentence == "2 new columns, reaching nothing."

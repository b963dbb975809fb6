"""dbt projects through the gates and impact."""

import pytest

from gates.judging.static_checks import run_static_checks
from gates.project.proposal import Request
from gates.project.tree import Tree
from tests.support.dbt import MODELS, DbtProject


def examined(base, head, trees=True, catalogs=(True, True)):
    base_tree, head_tree = (base.tree(), head.tree()) if trees else (Tree(), Tree())
    artifacts = {"base_artifacts": base.artifacts(catalogs[0]), "head_artifacts": head.artifacts(catalogs[1])}
    report, _, faults = run_static_checks(Request(head_tree, base_tree, **artifacts), gates=trees)
    assert faults == ()
    return report


def breaking(report):
    return [(change.model, change.column, change.kind) for change in report.impact.changes if change.breaking]


def in_ci(models=None, **keys):
    return DbtProject(models, database="ci", schema="pr_7", **keys)


@pytest.mark.parametrize("adapter", ["postgres", "snowflake", "bigquery"])
def test_another_target_is_no_change(adapter):
    base, head = DbtProject(adapter=adapter), in_ci(adapter=adapter)
    for side, run in ((base, "run-1"), (head, "run-2")):
        side.manifest["metadata"]["invocation_id"] = run
        side.model("stamped", "select '{{ invocation_id }}' as run")["compiled_code"] = (
            f"-- built in {side.schema}\nselect '{run}' as run"
        )
    head.manifest["nodes"]["model.shop.paid"]["config"]["a_newer_default"] = None
    report = examined(base, head, catalogs=(True, False))
    assert (report.items, report.impact.changes) == ((), ())


def test_an_edit_in_another_target_is_that_edit_alone():
    doubled = {"stg_orders": MODELS["stg_orders"].replace("amount", "amount * 2 as amount")}
    report = examined(DbtProject(), in_ci(doubled))
    assert [item.name for item in report.items] == ["stg_orders"]
    (change,) = report.impact.changes
    assert ("revenue", "total") in [(each.name, each.column) for each in change.reach]


def test_what_stays_in_place_or_follows_the_target_is_no_change():
    base, head = DbtProject(), in_ci()
    for side in (base, head):
        side.model("pinned", "select 1 as n", relation_name=base.relation("prod", "pinned"))
        side.source("loaded", {"id": "bigint"}, schema=side.schema, unrendered_schema=None)
    assert examined(base, head).items == ()


def test_deferred_references_are_the_same_models():
    base, head = DbtProject(), in_ci()
    nodes, deferred = head.manifest["nodes"], base.relation("prod", "paid")
    nodes["model.shop.revenue"]["depends_on"] = {"nodes": ["model.shop.paid"]}
    nodes["model.shop.revenue"]["compiled_code"] = f"select sum(amount) as total from {deferred}"
    assert examined(base, head).items == ()


@pytest.mark.parametrize("make", [DbtProject, in_ci])
def test_a_source_that_the_change_moves_is_a_change(make):
    head = make()
    moved = head.source("orders", {"id": "bigint", "amount": "numeric", "status": "text"}, schema="archive")
    node = head.manifest["nodes"]["model.shop.stg_orders"]
    node["compiled_code"] = node["compiled_code"].replace(head.relation("raw", "orders"), moved["relation_name"])
    assert ("raw.orders", "amount", "logic_changed") in breaking(examined(DbtProject(), head))


def test_a_dropped_column_breaks_its_readers_and_its_tests():
    base, head = DbtProject(), in_ci({"stg_orders": MODELS["stg_orders"].replace("amount, ", "")})
    for side in (base, head):
        side.test("not_null", "stg_orders", column_name="amount")
    report = examined(base, head)
    assert {(each.file, each.construct) for each in report.impact.breaks} == {
        ("models/revenue.sql", "amount"),
        ("models/schema.yml", "amount"),
    }
    assert not report.verdict.submit.allowed


def test_a_macro_changes_the_models_that_use_it():
    base, head = DbtProject(), DbtProject()
    for side, factor in ((base, 100), (head, 10)):
        side.model("cents", "select {{ cents() }} as n")["compiled_code"] = f"select {factor} as n"
    assert breaking(examined(base, head)) == [("cents", "n", "logic_changed")]


def test_an_edit_to_an_ephemeral_model_reaches_its_readers():
    sides = DbtProject(), in_ci()
    for side, value in zip(sides, ("amount", "amount + 1"), strict=True):
        code = f"select {value} as net from {{{{ source('raw', 'orders') }}}}"
        inner = side.model("net", code, config={"materialized": "ephemeral"}, relation_name=None)["compiled_code"]
        reader = side.model("report", "select net from {{ ref('net') }}")
        reader["compiled_code"] = f"with __dbt__cte__net as (\n{inner}\n) select net from __dbt__cte__net"
    report = examined(*sides)
    change = next(change for change in report.impact.changes if change.model == "net")
    assert ("report", "net") in [(each.name, each.column) for each in change.reach]
    assert [gate.state for gate in report.gates[:2]] == ["passed", "passed"]


def test_a_model_that_does_not_parse_is_indeterminate():
    report = examined(DbtProject(), DbtProject({"paid": "select amount from ("}), trees=False)
    assert {(each.column, each.semantic) for each in report.impact.changes} >= {("amount", "indeterminate")}
    assert [each.name for each in report.impact.unresolved][:1] == ["paid"]


def test_a_python_model_is_refused_as_that():
    head = DbtProject()
    head.model("scored", "def model(dbt, session): ...", original_file_path="models/scored.py")
    del head.files["models/scored.sql"]
    (finding,) = examined(DbtProject(), head).gates[0].findings
    assert "Python model" in finding.message


def test_findings_point_into_the_compiled_sql_and_name_the_source():
    head = DbtProject({"revenue": "select sum(amount) from {{ ref('paid') }}"}, "snowflake")
    (finding,) = examined(DbtProject(adapter="snowflake"), head).gates[0].findings
    assert (finding.file, finding.column, finding.rule, finding.compiled) == (
        "models/revenue.sql",
        8,
        "named-outputs",
        True,
    )

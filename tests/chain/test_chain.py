"""The whole chain in its real sandbox, on real engines."""

import pytest

from gates.grants import Grants
from gates.judging import chain
from gates.plane.plane import Plane
from gates.project.proposal import Request
from gates.report.gate import State
from tests.support.postgres import needs_postgres
from tests.support.projects import cases, plane_file, shop_tree, write_files

AUTHOR = Grants(("raw.*", "marts.*"))


def words(report):
    return [(gate.reason if gate.state == State.NOT_RUN else gate.state).value for gate in report.gates]


def judge(folder, head, base, plane):
    write_files(folder, {"plane.yml": plane})
    with Plane(folder / "plane.yml") as opened:
        return chain.judge(Request(head, base, grants=AUTHOR), opened)


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, id=name, marks=[needs_postgres] * ("postgres" in case["engines"]))
        for name, case in cases("chain").items()
    ],
)
def test_states_and_exit_code(case, tmp_path):
    files = case.get("files", {})
    head = shop_tree({"m": case["sql"]} if "sql" in case else {}, files | {"plane.yml": None, "README.md": None})
    report = judge(tmp_path, head, shop_tree(), files.get("plane.yml") or plane_file(*case["engines"]))
    assert (words(report), report.verdict.exit_code) == (case["states"], case["exit"])
    assert report.verdict.submit.allowed == case["submit"]


def test_a_change_cannot_open_a_dialect_for_itself():
    head = shop_tree({"m": "select * exclude (note) from raw.orders"}, dialect="duckdb")
    assert words(chain.judge(Request(head, shop_tree()), None))[0] == "failed"
    assert words(chain.judge(Request(head, shop_tree(dialect="duckdb")), None))[0] == "passed"


def test_new_settings_must_suit_the_old_models():
    models = {"m": "select id from orders"}
    report = chain.judge(Request(shop_tree(models), shop_tree(models, search_path=["raw"])), None)
    assert words(report)[:2] == ["passed", "failed"]


def test_beside_an_unreadable_statement_the_rest_is_still_listed_and_impact_waits():
    head = shop_tree({"a": "select nvl(note, '') as n from raw.orders", "b": "-"}, {"pipelines/p/b.sql": None})
    report = chain.judge(Request(head, shop_tree()), None)
    assert words(report) == ["unreadable", "waiting", "waiting", "waiting"]
    assert [finding.model for finding in report.gates[0].findings] == ["marts.b", "marts.a"]
    assert (report.impact.state, report.policy.decision, report.verdict.exit_code) == (State.NOT_RUN, None, 2)


def test_a_sandbox_that_runs_out_of_time_is_could_not_run(monkeypatch):
    monkeypatch.setattr(chain, "STATIC_SECONDS", 0)
    report = chain.judge(Request(shop_tree({"m": "select 1 as one"}), shop_tree()), None)
    assert (words(report)[0], report.verdict.exit_code) == ("could_not_run", 1)


def test_old_sql_is_counted_only_if_the_author_could_have_written_it(tmp_path):
    base = shop_tree({"a": "select id from raw.orders", "b": "select employee_id as id from hr.salaries"})
    head = shop_tree(dict.fromkeys("ab", "select id from raw.orders where id <= 10"))
    (counts,) = judge(tmp_path, head, base, plane_file("duckdb")).impact.before_after
    assert (counts.model, counts.rows_before, counts.rows_after) == ("marts.a", 300, 10)


def test_a_project_of_ten_thousand_models_is_within_the_limits():
    def project(sql):
        models = {f"m{number}": f"select id from marts.m{number - 1}" for number in range(1, 10_001)}
        return shop_tree(models | {"m0": "select id from raw.orders", "m9999": sql})

    head, base = project("select id + 1 as id from marts.m0"), project("select id from marts.m0")
    report = chain.examine(Request(head, base)).report
    assert words(report)[:2] == ["passed", "passed"]
    assert {reached.name for reached in report.impact.changes[0].reach} == {"marts.m10000"}

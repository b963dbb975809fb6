import json

import pytest

from gates.common.serial import to_json
from gates.grants import EVERYTHING, Grants
from gates.judging import chain
from gates.plane.plane import Plane
from gates.project.proposal import Request
from gates.report.visibility import cut_for
from tests.support.projects import plane_file, shop_tree, write_files

AUTHOR = Grants(("raw.*", "marts.open*"))
MODELS = {
    "open_orders": "select id, amount from raw.orders",
    "secret_bonus": "select o.id, o.amount + s.salary as pay from marts.open_orders o, hr.salaries s",
    "open_total": {"sql": "select sum(pay) as total from marts.secret_bonus", "meta": {"critical": True}},
}
FILES = {
    "semantic/s.yml": {"name": "secret_sums", "table": "marts.secret_bonus", "measures": {"pay": "sum(pay)"}},
    "exposures.yml": {"exposures": [{"name": "secret_board", "depends_on": ["secret_sums"]}]},
    "policy.yml": {
        "version": 1,
        "rules": [
            {
                "id": "guard",
                "predicate": {"reach": {"kind": "model"}},
                "action": [{"type": "block"}, {"type": "add-to-build-set", "include": "both"}],
            }
        ],
    },
}


def shown(report, grants, is_author=False):
    return json.dumps(to_json(cut_for(report, grants, is_author)))


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plane")
    write_files(folder, {"plane.yml": plane_file("duckdb")})
    with Plane(folder / "plane.yml") as plane:
        yield lambda edits, grants=AUTHOR: chain.judge(
            Request(shop_tree(MODELS | edits, FILES), shop_tree(MODELS, FILES), grants=grants), plane
        )


def test_reach_names_no_object_that_the_viewer_may_not_see(judge):
    report = judge({"open_orders": "select id, amount * 2 as amount from raw.orders"})
    assert all(name in shown(report, EVERYTHING) for name in ("secret_bonus", "secret_sums", "secret_board"))
    for is_author in (True, False):
        assert "secret" not in shown(report, AUTHOR, is_author)
        assert "hr." not in shown(report, AUTHOR, is_author)
    cut = cut_for(report, AUTHOR)
    (change,) = cut.impact.changes
    assert ({reached.name for reached in change.reach}, change.hidden) == ({"marts.open_total"}, 3)
    assert [step.name for step in change.reach[0].path] == ["marts.open_orders", "(hidden)", "marts.open_total"]
    assert cut.verdict == report.verdict


def test_a_break_in_a_hidden_reader_blocks_and_is_counted(judge):
    report = judge({"open_orders": "select id from raw.orders"})
    cut = cut_for(report, AUTHOR, is_author=True)
    assert (cut.impact.breaks, cut.impact.hidden > 0, cut.verdict.submit.allowed) == ((), True, False)
    assert "secret" not in shown(report, AUTHOR, is_author=True)


def test_evidence_never_names_a_hidden_input_of_a_visible_model(judge):
    report = judge({"open_new": "select total from marts.open_total"})
    assert report.verdict.exit_code == 0
    assert [word for word in ("secret", "hr.") if word in shown(report, AUTHOR, is_author=True)] == []


@pytest.mark.parametrize("sql", ["select id from raw.payments", "select nope from raw.payments"])
@pytest.mark.parametrize("patterns", [(), ("marts.*",), ("raw.payments",)])
def test_without_a_grant_on_the_model_and_its_inputs_there_are_states_and_sentences_only(judge, sql, patterns):
    report = judge({"open_new": sql})
    cut = to_json(cut_for(report, Grants(patterns)))
    assert [(gate["findings"], gate["evidence"]) for gate in cut["gates"]] == [([], {})] * 4
    assert [(gate["state"], gate["sentence"]) for gate in cut["gates"]] == [(g.state, g.sentence) for g in report.gates]
    assert cut["impact"]["changes"] == []


def test_a_hint_does_not_name_to_a_reviewer_what_only_the_author_sees(judge):
    report = judge({"open_new": "select salary from hr.salarys"}, EVERYTHING)
    assert "hr.salaries" in shown(report, EVERYTHING)
    assert "hr.salaries" not in shown(report, AUTHOR)


@pytest.mark.parametrize("sql", ["select * from {}", "select salary from {}", "select s.nope from {} as s"])
@pytest.mark.parametrize("viewer", [AUTHOR, EVERYTHING, Grants()])
def test_a_hidden_and_a_missing_table_give_the_same_bytes_but_for_the_name(judge, sql, viewer):
    def report_on(table):
        document = to_json(cut_for(judge({"open_new": sql.format(table)}), viewer, is_author=viewer is AUTHOR))
        for part in (*document["gates"], *document["items"]):
            part.pop("duration_ms", None)
            part.pop("digest", None)
        return json.dumps(document).replace(table, "NAME")

    assert report_on("hr.salaries") == report_on("hr.holidays")

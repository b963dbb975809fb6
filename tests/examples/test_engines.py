"""Made-up rows on which the engines differ."""

import pytest

from gates.judging import chain
from gates.judging.examples import with_examples
from gates.project.proposal import Request
from gates.report.gate import State
from tests.support.planes import open_plane
from tests.support.postgres import needs_postgres
from tests.support.projects import shop_tree

pytestmark = needs_postgres

MODELS = {
    "halved": "select id, quantity / 2 as half from raw.orders",
    # Every quantity is even once it is doubled, but that is no promise of the column's.
    "even": "select id, doubled / 2 as half from marts.doubled",
    "doubled": "select id, quantity * 2 as doubled from raw.orders",
    "latest": "select id, rank() over (order by id desc) as place from raw.customers",
    "share": "select id, amount / id as share from raw.orders where id <> 0 and false",
    "ratio": "select id, 10.0 / (length(status) + 1) as ratio, 1.0 / id as inverse from raw.orders",
    "routed": {"sql": "select id, quantity / 2 as half from raw.orders", "engines": ["duckdb"]},
}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    request = Request(shop_tree(MODELS), shop_tree({}))
    with open_plane(tmp_path_factory.mktemp("plane"), "duckdb", "postgres") as plane:
        report = chain.judge(request, plane)
    return report, with_examples(report, request)


def example(reports, model):
    return next((each for each in reports[1].gates[3].examples if each.model == f"marts.{model}"), None)


def test_a_failure_gets_an_example_and_no_note(reports):
    assert {finding.model for finding in reports[0].gates[3].findings} == {"marts.halved"}
    found = example(reports, "halved")
    assert (found.tables["raw.orders"].columns, found.tables["raw.orders"].rows) == (("quantity",), (("1",),))
    assert {engine: rows.rows[0][1] for engine, rows in found.results.items()} == {"duckdb": "0.5", "postgres": "0"}
    assert "marts.halved" not in {note.model for note in reports[1].gates[3].notes}


def test_what_would_differ_on_other_rows_is_a_note_with_its_cause(reports):
    notes = {note.model: note for note in reports[1].gates[3].notes if note.rule == "would-differ"}
    assert set(notes) == {"marts.even", "marts.latest", "marts.ratio"}
    assert notes["marts.even"].construct == "doubled / 2"
    assert "NULL" in notes["marts.latest"].message
    assert (None,) in example(reports, "latest").tables["raw.customers"].rows
    assert example(reports, "ratio").results["postgres"].error_class == "division_by_zero"


def test_they_decide_nothing(reports):
    before, after = reports
    assert after.gates[3].state is State.FAILED
    assert (after.verdict, after.policy) == (before.verdict, before.policy)
    assert [(each.state, each.findings) for each in after.gates] == [
        (each.state, each.findings) for each in before.gates
    ]

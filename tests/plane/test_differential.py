from pathlib import Path

import pytest
import yaml

from gates.report.gate import State
from tests.support.planes import by_model, findings_of, job_of
from tests.support.projects import cases


def load(name):
    return yaml.safe_load(Path(__file__).with_name(name).read_text(encoding="utf-8"))


SAMPLES = cases("differential")
AGREEING = {name: sql for group in load("agreeing.yml").values() for name, sql in group.items()}
DIFFERING = load("differing.yml")


def differential(plane, models):
    outcome = plane.run(job_of(models))
    assert outcome.dry_run.state == State.PASSED, outcome.dry_run.findings
    return outcome.differential


@pytest.fixture(scope="module")
def agreeing(both):
    return differential(both, AGREEING)


@pytest.fixture(scope="module")
def differing(both):
    return differential(both, {name: case[0].replace("«", "").replace("»", "") for name, case in DIFFERING.items()})


def test_digests_are_equal_exactly_when_results_match(both):
    rows = by_model(differential(both, {name: case["sql"] for name, case in SAMPLES.items()}))
    for name, case in SAMPLES.items():
        first, second = rows[name].engines
        assert first.digest
        assert rows[name].matched == (first.digest == second.digest) == case["matched"], name


@pytest.mark.parametrize("name", AGREEING)
def test_spelling_and_noise_are_no_difference(agreeing, name):
    row = by_model(agreeing)[name]
    assert (row.matched, row.differing_columns, findings_of(agreeing, name)) == (True, (), [])
    assert row.engines[0].digest == row.engines[1].digest


@pytest.mark.parametrize("name", DIFFERING)
def test_a_difference_names_its_columns_and_points_at_its_cause(differing, name):
    sql, rule, columns = DIFFERING[name]
    row, finding = by_model(differing)[name], findings_of(differing, name)[0]
    assert (row.matched, row.differing_columns) == (False, tuple(columns.split()))
    assert row.engines[0].digest != row.engines[1].digest
    assert (finding.rule, finding.column) == (rule, sql.index("«") + 1)
    assert finding.construct == sql[sql.index("«") + 1 : sql.index("»")]
    assert finding.instead


def test_the_gate_reads_as_its_worst_model(agreeing, differing):
    assert (agreeing.state, agreeing.sentence) == (State.PASSED, f"The engines agree on {len(AGREEING)} models.")
    assert differing.state == State.FAILED


def test_what_is_suggested_mends_the_difference(both):
    mended = {
        "kept": "select id, 1.0 * quantity / 3 as x from raw.orders",
        "dropped": "select id, trunc(1.0 * quantity / 3) as x from raw.orders",
        "nulls": "select id from raw.orders order by amount desc nulls first, id limit 5",
        "escape": "select id from raw.orders where note like '50!%%' escape '!'",
        "regex": "select id from raw.orders where status ~ '^pa'",
        "cut": "select id, left(status, 2) as x from raw.orders",
        "as_text": "select id, cast(cast(weight + 1 as decimal(18,3)) as text) as x from raw.orders",
        "rounded": "select id, round(cast(weight as decimal(38,10)), 2) as x from raw.orders",
        "seconds": "select floor(extract(second from timestamp '2024-01-01 00:00:01.5')) as x",
        "percentile": "select percentile_cont(0.37) within group (order by cast(discount as double precision)) as x "
        "from raw.orders",
        "letters": "select id, upper(replace(name, 'ß', 'ss')) as x from raw.customers",
        "divisor": "select id, amount / nullif(quantity, 0) as x from raw.orders",
    }
    assert differential(both, mended).findings == ()


def test_a_digest_cannot_be_confirmed_by_another_model_or_run(both):
    models = {"one": "select 1 as x", "two": "select 1 as x"}
    digests = [row.engines[0].digest for _ in range(2) for row in by_model(differential(both, models)).values()]
    assert len(set(digests)) == 4


def test_an_error_on_the_second_engine_is_a_failure_with_a_place(both):
    result = differential(
        both,
        {
            "zero": "select id / 2.0 as half,\n  amount / quantity as unit from raw.orders",
            "function": "select 'é' as e, round(weight, 1) as w from raw.orders",
        },
    )
    assert result.state == State.FAILED
    assert [engine.error_class for engine in by_model(result)["zero"].engines] == [None, "division_by_zero"]
    assert [(each.line, each.construct) for each in findings_of(result, "zero")] == [(2, "amount / quantity")]
    (finding,) = findings_of(result, "function")
    assert (finding.rule, finding.column, finding.construct) == ("unknown-function", 18, "round")
    assert "round(double precision, integer)" in finding.message


def test_large_results_are_compared_in_a_sandbox_with_the_same_answer(both, monkeypatch):
    monkeypatch.setattr("gates.plane.compare.comparer.IN_PROCESS_BYTES", 0)
    rows = by_model(differential(both, {"same": AGREEING["shares"], "other": "select id / 2 as x from raw.orders"}))
    assert [(row.matched, row.differing_columns) for row in rows.values()] == [(True, ()), (False, ("x",))]

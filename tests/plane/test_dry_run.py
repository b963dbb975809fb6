import duckdb
import pytest

from gates.common.serial import from_json, to_json
from gates.plane.job import PlaneOutcome
from gates.report.gate import State
from tests.support.planes import by_model, findings_of, job_of, open_plane, reading
from tests.support.projects import cases, plane_file


def test_counts_and_failures_of_independent_models(both):
    suite = cases("dry_run")
    outcome = both.run(job_of({name: case["sql"] for name, case in suite.items()}))
    assert (outcome.dry_run.state, outcome.differential) == (State.FAILED, None)
    for name, row in by_model(outcome.dry_run).items():
        case = suite[name]
        assert bool(row.error_class) == case.get("fails", False), name
        assert (row.rows_out, row.nulls) == (case.get("rows_out"), case.get("nulls", {})), name
        assert row.empty == (case.get("rows_out") == 0)


BAD_CAST = "select id, cast(email as integer) as n from raw.customers"
FAULTS = {
    "conversion_error": BAD_CAST,
    "grouping_error": "select status, amount from raw.orders group by status",
    "out_of_range": "select cast(amount * 1000000000 as integer) as n from raw.orders",
    "more_than_one_row": "select (select id from raw.customers) as n from raw.orders",
    "division_by_zero": "select id % quantity as n from raw.orders",
    "invalid_query": "select ordered_at * is_gift as n from raw.orders",
    "unknown_function": "select no_such_function(id) as n from raw.orders",
    "unknown_name": "select no_such_column from raw.orders",
    "syntax_error": "select id from raw.orders where group",
    "invalid_value": "select regexp_replace(note, note || '(', '') as n from raw.orders",
}


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_each_fault_has_a_class_and_a_finding(both, engine):
    job = job_of({name: {"sql": sql, "engines": [engine]} for name, sql in FAULTS.items()})
    result = both.run(reading(job, "raw.orders", "raw.customers")).dry_run
    assert result.sentence == "10 of 10 models failed on the sample."
    assert {name: row.error_class for name, row in by_model(result).items()} == {name: name for name in FAULTS}
    assert {finding.model for finding in result.findings} == {f"marts.{name}" for name in FAULTS}
    assert findings_of(result, "conversion_error")[0].column == 12
    assert "no_such_column" in findings_of(result, "unknown_name")[0].message


def test_evidence_counts_inputs_and_marks_what_is_empty(both):
    models = {
        "nothing": "select id from raw.orders where id < 0",
        "only_nulls": "select max(id) as id from raw.orders where id < 0",
        "zero": "select count(*) as n from raw.customers where id < 0",
    }
    result = both.run(job_of(models)).dry_run
    assert {name: row.empty for name, row in by_model(result).items()} == {
        "nothing": True,
        "only_nulls": True,
        "zero": False,
    }
    assert "2 came out empty" in result.sentence
    assert [(read.table, read.rows_read) for read in result.evidence.inputs] == [
        ("raw.customers", 60),
        ("raw.orders", 300),
    ]
    assert (result.evidence.engine, result.evidence.engine_version) == ("duckdb", duckdb.__version__)


def test_a_failure_stops_its_readers_alone_and_is_told_once(both):
    models = {"reader": "select n from marts.bad", "bad": BAD_CAST, "apart": "select id from raw.orders"}
    result = both.run(job_of(models)).dry_run
    assert {name: row.error_class for name, row in by_model(result).items()} == {
        "bad": "conversion_error",
        "reader": "input_failed",
        "apart": None,
    }
    assert [each.model for each in result.findings + result.notes] == ["marts.bad", "marts.reader"]


def test_an_unchanged_model_that_does_not_build_is_no_fault_of_the_change(both):
    result = both.run(job_of({"old": BAD_CAST, "new": "select n from marts.old"}, unchanged=["old"])).dry_run
    assert result.state == State.COULD_NOT_RUN
    assert {name: row.error_class for name, row in by_model(result).items()} == {"new": "input_unavailable"}
    assert "marts.old" in result.findings[0].message


def test_an_unchanged_model_that_the_change_breaks_is(both):
    models = {
        "top": "select email as code from raw.customers",
        "middle": "select cast(code as integer) as n from marts.top",
        "bottom": "select n from marts.middle",
    }
    result = both.run(job_of(models, unchanged=["middle"])).dry_run
    assert result.state == State.FAILED
    assert [(each.model, each.rule) for each in result.findings] == [("marts.bottom", "input-failed")]


def test_a_model_that_the_plane_holds_is_sampled_and_not_built(tmp_path):
    (tmp_path / "marts").mkdir()
    (tmp_path / "marts" / "old.csv").write_text("id,n\n1,5\n2,6\n")
    sources = plane_file()["sources"] | {"marts": {"files": "marts"}}
    with open_plane(tmp_path, "duckdb", sources=sources) as plane:
        result = plane.run(job_of({"old": BAD_CAST, "new": "select n from marts.old"}, unchanged=["old"])).dry_run
    assert (result.state, by_model(result)["new"].rows_out) == (State.PASSED, 2)
    assert [read.table for read in result.evidence.inputs] == ["marts.old"]


def test_a_missing_source_could_not_run_and_its_sentence_names_nothing(tmp_path):
    with open_plane(tmp_path, "duckdb", sources={"raw": {"files": "nowhere"}}) as plane:
        result = plane.run(job_of({"m": "select id from raw.orders"})).dry_run
    assert result.state == State.COULD_NOT_RUN
    assert "raw." not in result.sentence
    assert "raw" in result.findings[0].message


def test_semantic_models_and_the_search_path_run_on_both_engines(both):
    semantic = {"name": "sales", "table": "marts.paid", "dimensions": {"s": "status"}, "measures": {"n": "count(*)"}}
    job = job_of(
        {"paid": "select status from orders", "again": "select status from paid"},
        files={"semantic/sales.yml": semantic},
        search_path=["absent", "raw", "marts"],
    )
    outcome = both.run(job)
    assert {name: row.rows_out for name, row in by_model(outcome.dry_run).items()} == {
        "paid": 300,
        "again": 300,
        "sales": 5,
    }
    assert outcome.differential.state == State.PASSED
    assert from_json(PlaneOutcome, to_json(outcome)) == outcome

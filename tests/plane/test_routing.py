from dataclasses import replace

import pytest

from gates.plane.job import PlaneJob, PlannedModel
from gates.plane.reporting.differential import ONE_ENGINE, ROUTED_ALONE
from gates.project.model import Settings
from gates.report.gate import Reason, State
from tests.support.planes import by_model, job_of, open_plane

IDS = "select id from raw.orders"


@pytest.fixture(scope="module")
def duckdb_alone(tmp_path_factory):
    with open_plane(tmp_path_factory.mktemp("plane"), "duckdb") as plane:
        yield plane


def test_one_engine_has_nothing_to_compare_against(duckdb_alone):
    result = duckdb_alone.run(job_of({"m": IDS})).differential
    assert (result.state, result.reason, result.sentence) == (State.NOT_RUN, Reason.ONE_ENGINE, ONE_ENGINE)
    assert not by_model(result)["m"].narrowed


@pytest.mark.parametrize(
    "job", [job_of({"m": {"sql": IDS, "engines": ["postgres"]}}), job_of({"m": IDS}, dialect="postgres")]
)
def test_routing_to_one_engine(both, duckdb_alone, job):
    outcome = both.run(job)
    assert outcome.dry_run.evidence.engine == "postgres"
    assert (outcome.differential.reason, outcome.differential.sentence) == (Reason.ONE_ENGINE, ROUTED_ALONE)
    assert by_model(outcome.differential)["m"].narrowed

    absent = duckdb_alone.run(job).dry_run
    assert (absent.state, by_model(absent)["m"].error_class) == (State.COULD_NOT_RUN, "no_engine")


def test_the_gate_passes_on_what_was_compared_and_says_what_was_not(both):
    result = both.run(job_of({"a": IDS, "b": {"sql": "select id / 2 as h from raw.orders", "engines": ["duckdb"]}}))
    assert result.differential.state == State.PASSED
    assert "1 uncompared" in result.differential.sentence
    assert {name: row.matched for name, row in by_model(result.differential).items()} == {"a": True, "b": None}


def test_the_first_engine_of_an_asset_does_its_dry_run(both):
    result = both.run(job_of({"m": {"sql": "select 1 / 0 as x", "engines": ["postgres", "duckdb"]}})).dry_run
    assert (result.state, by_model(result)["m"].engine) == (State.FAILED, "postgres")


def test_no_engine_and_a_warehouse_dialect_are_unsupported(duckdb_alone, tmp_path):
    job = job_of({"m": IDS})
    with open_plane(tmp_path) as plane:
        outcomes = plane.run(job), duckdb_alone.run(replace(job, settings=Settings("snowflake")))
    for outcome in outcomes:
        assert (outcome.dry_run.state, outcome.dry_run.reason) == (State.NOT_RUN, Reason.UNSUPPORTED)


def in_database(job, database):
    def moved(named):
        return replace(named, relation=(database, *named.relation))

    models = tuple(PlannedModel(moved(each.model), each.reads, moved(each.shape), each.judged) for each in job.models)
    return PlaneJob(job.settings, tuple(map(moved, job.tables)), models)


@pytest.mark.parametrize("database", ["postgres", "memory", "Jaffle Shop"])
def test_three_part_names(both, database):
    job = in_database(job_of({"a": IDS, "b": "select id from marts.a"}), database)
    a, b = job.models
    text = f'select a.id from "{database}".marts.a join raw.orders using (id) join "{database}".raw.orders o using (id)'
    b = replace(
        b, model=replace(b.model, statement=replace(b.model.statement, text=text)), reads=("marts.a", "raw.orders")
    )
    for _ in range(2):  # the name is free again for the next run
        outcome = both.run(replace(job, models=(a, b)))
        assert by_model(outcome.dry_run)["b"].rows_out == 300
        assert outcome.differential.state == State.PASSED

"""Made-up rows go into a run, and an observer sees what comes out."""

import pyarrow as pa

from gates.errors import PlainError
from gates.plane.failure import Failure
from gates.plane.sampling.sample import Sample, SampledTable
from gates.report.gate import State
from tests.support.sampling import job_for, table

# No source of the plane has it.
VISITS = table("made.visits", {"id": "integer", "pages": "integer"})


class MadeUp:
    def draw(self, job):
        rows = pa.table({"id": [1, 2, 3], "pages": [4, 0, None]})
        return Sample({VISITS.name: SampledTable(VISITS.relation, rows, ("INTEGER", "INTEGER"))})


class Collector:
    def __init__(self):
        self.seen = []

    def offer(self, step, answer, run_again):
        assert isinstance(answer, Failure) or run_again().rows == answer.rows
        given = str(answer) if isinstance(answer, Failure) else sorted(answer.rows["id"].to_pylist())
        self.seen.append((step.model.name, step.is_old, given))


def job(condition, **more):
    models = {"marts.up": "select id, pages from made.visits", "marts.m": f"select id from marts.up where {condition}"}
    return job_for([VISITS], models, unchanged=["marts.up"], **more)


def test_each_observer_sees_old_and_new_results_of_made_up_rows_beside_the_counts(both):
    observers = [Collector(), Collector()]
    outcome = both.run(job("pages > 0", before=job("pages >= 0").models), rows=MadeUp(), observers=observers)
    assert (outcome.dry_run.state, outcome.differential.state) == (State.PASSED, State.PASSED)
    assert [(each.rows_before, each.rows_after) for each in outcome.before_after] == [(2, 1)]
    expected = [("marts.up", False, ["1", "2", "3"]), ("marts.m", False, ["1"]), ("marts.m", True, ["1", "2"])]
    assert [each.seen for each in observers] == [expected, expected]


def test_an_observer_sees_a_failure(both):
    observer = Collector()
    outcome = both.run(job("cast(pages || 'x' as integer) > 0"), rows=MadeUp(), observers=[observer])
    assert outcome.dry_run.state is State.FAILED
    assert observer.seen[-1] == ("marts.m", False, "conversion_error")


def test_a_provider_serves_one_run_only(both):
    assert both.run(job("true"), rows=MadeUp()).dry_run.state is State.PASSED
    assert both.run(job("true")).dry_run.state is State.COULD_NOT_RUN


def test_a_provider_or_an_observer_that_breaks_is_no_pass(both):
    class Broken:
        def draw(self, job):
            raise PlainError("There are no rows today.")

        def offer(self, step, answer, run_again):
            raise ValueError("canary")

    without_rows = both.run(job("true"), rows=Broken()).dry_run
    assert (without_rows.state, without_rows.findings[0].message) == (State.COULD_NOT_RUN, "There are no rows today.")
    unobserved = both.run(job("true"), rows=MadeUp(), observers=[Broken()])
    assert unobserved.dry_run.state is State.COULD_NOT_RUN
    assert "canary" not in repr(unobserved)

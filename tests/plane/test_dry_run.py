from gates.report.gate import State
from tests.support.planes import by_model, job_of
from tests.support.projects import cases


def test_counts_and_failures_of_independent_models(both):
    suite = cases("dry_run")
    outcome = both.run(job_of({name: case["sql"] for name, case in suite.items()}))
    assert (outcome.dry_run.state, outcome.differential) == (State.FAILED, None)
    for name, row in by_model(outcome.dry_run).items():
        case = suite[name]
        assert bool(row.error_class) == case.get("fails", False), name
        assert (row.rows_out, row.nulls) == (case.get("rows_out"), case.get("nulls", {})), name
        assert row.empty == (case.get("rows_out") == 0)

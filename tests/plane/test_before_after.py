from gates.report.evidence import BeforeAfter
from gates.report.gate import State
from tests.support.planes import job_of

BASE = "select id, amount, status from raw.orders"
EDITS = {
    "refactor": (BASE, "select o.status, o.id, o.amount + 0.000 as amount from raw.orders o order by 1"),
    "one_value": (BASE, "select id, case when id = 1 then 0 else amount end as amount, status from raw.orders"),
    "filter": (BASE, f"{BASE} where id > 10"),
    "both": (BASE, "select id, amount, upper(status) as status from raw.orders where id = 1"),
    "duplicate": (BASE, f"{BASE} union all {BASE} where id = 1"),
    "rename": (BASE, "select id, amount as gross, status from raw.orders"),
    "to_text": ("select id from raw.orders", "select cast(id as text) as id from raw.orders"),
    "noise": ("select weight / 3 * 7 as w from raw.orders", "select weight * 7 / 3 as w from raw.orders"),
    "clock": ("select id, now() as at from raw.orders", "select id + 0 as id, now() as at from raw.orders"),
    "mended": ("select cast(email as integer) as n from raw.customers", "select id as n from raw.customers"),
}


def counts(outcome):
    return {each.model.removeprefix("marts."): each for each in outcome.before_after}


def test_rows_and_columns_that_moved(both):
    before, after = ({name: edit[side] for name, edit in EDITS.items()} for side in (0, 1))
    outcome = both.run(job_of(after | {"added": BASE}, before=before))
    assert outcome.dry_run.state == State.PASSED
    assert counts(outcome) == {
        name: BeforeAfter(f"marts.{name}", *values)
        for name, values in {
            "refactor": (300, 300, 0, 0),
            "one_value": (300, 300, 1, 1, ("amount",)),
            "filter": (300, 290, 10, 0),
            "both": (300, 1, 300, 1, ("status",)),
            "duplicate": (300, 301, 0, 1),
            "rename": (300, 300, 0, 0),
            "to_text": (300, 300, 300, 300, ("id",)),
            "noise": (300, 300, 0, 0),
            "clock": (300, 300, 0, 0),
            "mended": (None, 60, None, None, (), "conversion_error"),
        }.items()
    }


def test_old_sql_reads_the_old_inputs(both):
    middle = {"middle": "select id from marts.top"}
    before = {"top": BASE, **middle, "end": "select id from marts.middle"}
    after = {"top": f"{BASE} where id <= 100", **middle, "end": "select id from marts.middle where id <= 200"}
    outcome = both.run(job_of(after, unchanged=["middle"], before=before))
    assert {name: (each.rows_before, each.rows_after) for name, each in counts(outcome).items()} == {
        "top": (300, 100),
        "end": (300, 100),
    }
    assert outcome.differential.state == State.PASSED


def test_old_sql_may_be_needed_before_its_new_sql_has_run(both):
    before = {"a": "select id from marts.b", "b": BASE}
    outcome = both.run(job_of({"a": "select id from raw.customers", "b": f"{BASE} where id = 1"}, before=before))
    assert {name: each.only_before for name, each in counts(outcome).items()} == {"a": 240, "b": 299}


def test_the_same_sql_and_a_change_of_engine_count_no_difference(both):
    halves = "select id / 2 as half from raw.orders"
    before = {"same": halves, "moved": {"sql": halves, "engines": ["duckdb"]}}
    outcome = both.run(job_of({"same": halves, "moved": {"sql": halves, "engines": ["postgres"]}}, before=before))
    assert [(each.only_before, each.only_after) for each in outcome.before_after] == [(0, 0), (0, 0)]


def test_a_source_that_only_the_old_sql_reads_may_be_gone(both):
    catalog = {"catalog/gone.yml": {"tables": [{"name": "raw.gone", "columns": {"id": "integer"}}]}}
    outcome = both.run(job_of({"m": BASE}, before={"m": "select id from raw.gone"}, files=catalog))
    assert (outcome.differential.state, outcome.before_after) == (State.PASSED, ())

"""The search runs on DuckDB, which refuses some values that PostgreSQL takes. Those must hide no bad row."""

import pytest

from gates.plane.plane import Plane
from gates.plane.sampling.sample import Gap
from gates.report.gate import State
from tests.support.postgres import needs_postgres
from tests.support.sampling import draw, job_for, plane_file, table, write_parquet

pytestmark = needs_postgres

# Only PostgreSQL reads the first spelling, and nothing reads the second.
ODD, BAD = "'Jan 5 2024'", "'2024-02-30'"
COLUMNS = {
    "one_odd": f"case i when 5001 then {ODD} when 15001 then {BAD} end",
    "few_odd": f"case when i in (5001, 6001, 7001) then {ODD} when i = 15001 then {BAD} end",
    "many_odd": f"case when i % 100 = 1 and i < 9000 then {ODD} when i = 15001 then {BAD} end",
    "only_odd": f"case when i in (5001, 6001) then {ODD} end",
}
TABLES = (
    table("raw.t", {"id": "integer", "kind": "integer", **dict.fromkeys(COLUMNS, "text")}),
    table("raw.kinds", {"id": "integer"}),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    days = ", ".join(f"coalesce({value}, '2024-01-01') as {name}" for name, value in COLUMNS.items())
    write_parquet(folder / "t.parquet", f"select i::int as id, (i % 1000)::int as kind, {days} from range(20000) r(i)")
    write_parquet(folder / "kinds.parquet", "select i::int as id from range(1000) r(i)")
    return folder


@pytest.fixture(scope="module")
def plane(folder):
    plane_file(folder, engines={"postgres": {}}, sample={"rows": 200})
    with Plane(folder / "plane.yml") as plane:
        yield plane


def verdict(plane, sql, dialect="postgres"):
    outcome = plane.run(job_for(TABLES, {"marts.m": sql}, dialect=dialect))
    return outcome.dry_run.state, [each.reason for each in outcome.unchecked]


@pytest.mark.parametrize(
    "sql",
    [
        "select cast(one_odd as date) as x from t",
        "select max(cast(few_odd as date)) as x from t",
        # The odd row and the bad one have the same partner.
        "select cast(one_odd as date) + k.id as x from t join kinds k on k.id = t.kind",
    ],
)
def test_a_bad_row_behind_rows_that_only_the_search_refuses_is_found(plane, sql):
    assert verdict(plane, sql) == (State.FAILED, [])


def test_it_is_found_for_portable_sql_too(plane):
    assert verdict(plane, "select cast(one_odd as date) as x from t", "portable") == (State.FAILED, [])


def test_more_such_rows_than_are_followed_up_leave_the_model_unchecked(plane):
    assert verdict(plane, "select cast(many_odd as date) as x from t") == (State.PASSED, ["error_outside_sample"])


def test_a_few_such_rows_and_no_bad_one_pass(plane):
    assert verdict(plane, "select cast(only_odd as date) as x from t") == (State.PASSED, [])


def test_rows_that_a_small_sample_has_no_room_for_leave_the_model_unchecked(folder):
    job = job_for(TABLES, {"marts.m": "select cast(few_odd as date) as x from t"}, dialect="postgres")
    assert draw(folder, job, sample={"rows": 3}, engines={"postgres": {}}).gaps == {"marts.m": Gap.ERROR_MET}


@pytest.mark.parametrize(
    ("condition", "gaps"),
    [
        ("where k.id = 7 and cast(one_odd as date) > date '2020-01-01'", {"marts.m": Gap.ERROR_MET}),
        ("and one_odd = date '2024-01-01' where k.id = 7", {"marts.m": Gap.ERROR_MET}),
        ("where k.id = 7 and try_cast(one_odd as date) > date '2020-01-01'", {}),
        ("where k.id = 7 and one_odd like '2024-01%' and cast(one_odd as date) > date '2020-01-01'", {}),
    ],
)
def test_a_condition_that_fails_only_on_rows_that_a_join_drops_is_never_a_silent_pass(folder, condition, gaps):
    sql = f"select t.id from kinds k join t on k.id = t.kind {condition}"
    job = job_for(TABLES, {"marts.m": sql}, dialect="duckdb")
    assert draw(folder, job, sample={"rows": 200}, engines={"duckdb": {}}).gaps == gaps


@pytest.mark.parametrize(
    "subquery",
    [
        "select kind, max(id) as x from t where {cast}(one_odd as date) > date '2020-01-01' group by kind",
        "select kind, max({cast}(one_odd as date)) as x from t group by kind",
        "select distinct kind, {cast}(one_odd as date) as x from t",
        "select kind, rank() over (partition by kind order by {cast}(one_odd as date)) as x from t",
        "select kind, {cast}(one_odd as date) as x from t",
    ],
)
@pytest.mark.parametrize(("cast", "gaps"), [("cast", {"marts.m": Gap.ERROR_MET}), ("try_cast", {})])
def test_nor_is_a_subquery_that_fails_only_on_such_rows(folder, subquery, cast, gaps):
    sql = f"select s.x from kinds k join ({subquery.format(cast=cast)}) s on s.kind = k.id where k.id + 0 = 7"
    job = job_for(TABLES, {"marts.m": sql}, dialect="duckdb")
    assert draw(folder, job, sample={"rows": 200}, engines={"duckdb": {}}).gaps == gaps


def test_a_cast_after_a_filter_with_no_join_is_no_gap(folder):
    sql = "with s as (select kind, cast(one_odd as date) as x from t) select x from s where kind = 7"
    job = job_for(TABLES, {"marts.m": sql}, dialect="duckdb")
    assert draw(folder, job, sample={"rows": 200}, engines={"duckdb": {}}).gaps == {}

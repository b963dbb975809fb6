"""What the search for rows does about errors, and about the end of its work."""

from contextlib import closing
from dataclasses import replace

import duckdb
import pytest

from gates.plane.config import SampleSettings
from gates.plane.plane import Plane
from gates.plane.sampling.sample import Gap
from gates.plane.sampling.sampler import Sampler
from gates.report.gate import State
from gates.sandbox.process import Sandbox
from tests.support.sampling import draw, job_for, plane_file, results, table, write_parquet

CAP = 200
TABLES = (
    table("raw.t", {"id": "integer", "code": "text", "day": "text", "n": "integer", "doc": "text"}),
    table("raw.u", {"id": "integer", "t_id": "integer", "kind": "text"}),
    table("raw.parts", {"id": "integer", "code": "text"}),
    table("raw.ledger", {"account": "integer", "amount": "integer"}),
    table("raw.kinds", {"kind": "text"}),
)
# Each fails on the whole data, over rows that a plain sample lacks.
FAILING = {
    "filter": "select id from t where cast(code as integer) > 30000",
    "output": "select cast(code as integer) as x from t",
    "total": "select sum(cast(code as integer)) as x from t",
    "key": "select count(*) as x from t group by cast(day as date)",
    "join": "select u.id from t join u on u.t_id = cast(t.code as integer)",
    "outer": "select u.id from u left join t on u.t_id = cast(t.code as integer)",
    "partner": "select cast(code as integer) as x from t join u on u.t_id = t.id join kinds using (kind)",
    "self_join": "select cast(a.code as integer) + b.n as x from t a join t b on b.id = a.id + 777",
    "case": "select case when cast(code as integer) > 5 then 1 end as x from t",
    "case_in_join": "select sum(case when cast(day as date) > date '2024-01-05' then 1 end) as x "
    "from t join u on u.t_id = t.id",
    "overflow": "select id from t where n * 1000 > 5",
    "date": "select id from t where cast(day as date) > date '2024-01-05'",
    "format": "select id from t where strptime(day, '%Y-%m-%d') > date '2024-01-05'",
    "json": "select id from t where cast(doc as json) ->> 'a' = '1'",
    "zero": "select id from t where 100 % (id - 21003) > 1",
    "cte": "with c as (select id, cast(code as integer) as x from t) select id from c where x > 30000",
    "in": "select id from u where t_id in (select cast(code as integer) from t)",
    "exists": "select id from u where exists (select 1 from t where t.id = u.t_id and cast(code as integer) > 0)",
    "having": "select id from t group by id having max(cast(code as integer)) > 0",
    "window": "select rank() over (order by cast(code as integer)) as x from t",
    "union": "select id from u union all select id from t where cast(code as integer) > 0",
    "later_file": "select id from parts where cast(code as integer) > 0",
    "far": "select account from ledger where cast(if(amount = 77, 'x', '1') as integer) = 2",
}
SOUND = {
    "guarded": "select case when code <> 'canary' then cast(code as integer) end as x from t",
    "guarded_branch": "select case when code = 'canary' then 0 when cast(code as integer) > 5 then 1 end as x from t",
    "filtered": "select cast(code as integer) as x from t where code <> 'canary'",
    "tried": "select id from t where try_cast(code as integer) > 30000",
    # One account adds up to zero on the first rows alone.
    "cut_total": "select 100 % sum(amount) as x from ledger where account = 9001 or account < 5 group by account",
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_parquet(
        folder / "t.parquet",
        "select i::int as id, if(i = 20001, 'canary', i::text) as code, "
        "if(i = 23457, '2024-02-30', '2024-01-0' || (1 + i % 9)) as day, if(i = 17777, 2e9, 1)::int as n, "
        "if(i = 9999, '{', '{\"a\": 1}') as doc from range(40000) r(i)",
    )
    write_parquet(
        folder / "u.parquet", "select i::int as id, (i * 7919 % 40000)::int as t_id, 'a' as kind from range(40000) r(i)"
    )
    for part in range(3):
        write_parquet(
            folder / f"parts/{part}.parquet",
            "select i::int as id, if(i = 15003, 'canary', i::text) as code "
            f"from range({part * 7000}, {part * 7000 + 7000}) r(i)",
        )
    write_parquet(
        folder / "ledger.parquet",
        "select if(i = 139000, 9001, i)::int as account, (case i when 9001 then 0 when 130001 then 77 else 1 end)::int "
        "as amount from range(140000) r(i)",
    )
    write_parquet(folder / "kinds.parquet", "select 'a' as kind")
    return folder


@pytest.fixture(scope="module")
def whole(data):
    with duckdb.connect() as connection:
        for path in data.iterdir():
            if path.suffix != ".yml":
                files = path / "*.parquet" if path.is_dir() else path
                connection.execute(f"create view {path.stem} as from '{files}'")
        yield connection


@pytest.fixture(scope="module")
def sampler(data):
    with closing(Sampler(plane_file(data, sample={"rows": CAP}))) as sampler:
        yield sampler


def run(data, models, sample=(), **more):
    plane_file(data, engines={"duckdb": {}}, sample={"rows": CAP, **dict(sample)})
    with Plane(data / "plane.yml") as plane:
        return plane.run(job_for(TABLES, models, **more))


def test_a_plain_sample_shows_none_of_the_errors(data):
    job = job_for(TABLES, {f"marts.m_{name}": sql for name, sql in FAILING.items()})
    assert len(results(draw(data, job, sample={"rows": CAP, "work": 0}), job)) == len(FAILING)


@pytest.mark.parametrize("name", FAILING)
def test_a_model_fails_on_the_sample_as_on_the_data(sampler, whole, name):
    with pytest.raises(duckdb.Error) as on_the_data:
        whole.execute(FAILING[name]).fetchall()
    job = job_for(TABLES, {"marts.m": FAILING[name]}, dialect="duckdb")
    sample = sampler.draw(job)
    with pytest.raises(on_the_data.type):
        results(sample, job)
    assert max(each.rows.num_rows for each in sample.tables.values()) == CAP


@pytest.mark.parametrize("name", SOUND)
def test_a_model_that_runs_on_the_data_is_not_blamed(sampler, whole, name):
    assert whole.execute(SOUND[name]).fetchall()
    job = job_for(TABLES, {"marts.m": SOUND[name]}, dialect="duckdb")
    sample = sampler.draw(job)
    assert sample.gaps == {}
    assert name == "cut_total" or results(sample, job)["marts.m"]


def test_the_error_is_found_through_a_model_that_is_built_and_names_no_value(data):
    models = {"marts.up": "select id, code as c from t", "marts.m": "select id from up where cast(c as integer) > 9"}
    outcome = run(data, models, unchanged=["marts.up"])
    assert outcome.dry_run.state == State.FAILED
    assert [(each.model, each.rule) for each in outcome.dry_run.findings] == [("marts.m", "conversion-error")]
    assert outcome.unchecked == ()
    assert "canary" not in repr(outcome)


@pytest.mark.parametrize("value", ["100.0 / (id - 21003)", "ln(abs(id - 21003))"])
def test_arithmetic_that_only_postgres_refuses_is_sought_where_it_runs(data, value):
    job = job_for(TABLES, {"marts.m": f"select {value} as x from t"})
    for engines, sought in (({"duckdb": {}, "postgres": {}}, True), ({"duckdb": {}}, False)):
        sample = draw(data, job, sample={"rows": CAP}, engines=engines)
        assert (21003 in sample.tables["raw.t"].rows["id"].to_pylist(), sample.gaps) == (sought, {})


def test_an_error_that_takes_more_rows_than_a_sample_holds_is_unchecked(data):
    outcome = run(data, {"marts.m": "select cast(count(*) as smallint) as x from t"})
    assert [(each.name, each.reason) for each in outcome.unchecked] == [("marts.m", "error_outside_sample")]
    assert "met an error" in outcome.dry_run.sentence


@pytest.mark.parametrize("sample", [{"work": 1000}, {"work": 0}, {"seconds": 0}], ids=str)
def test_a_search_that_spent_its_work_passes_and_says_so(data, sample):
    outcome = run(data, {"marts.m": FAILING["filter"], "marts.small": "select kind from kinds"}, sample)
    assert (outcome.dry_run.state, outcome.dry_run.evidence.plain_sample) == (State.PASSED, True)
    assert "spent its work" in outcome.dry_run.sentence
    assert [(each.file, each.name, each.reason) for each in outcome.unchecked] == [("m.sql", "marts.m", "search_spent")]


def test_a_search_that_runs_out_of_time_could_not_run_and_names_the_way_out(data):
    result = run(data, {"marts.m": FAILING["filter"]}, {"seconds": 0.001}).dry_run
    assert result.state == State.COULD_NOT_RUN
    assert "`sample.seconds`" in result.sentence
    assert "`sample.work`" in result.sentence


def test_a_join_of_every_pair_is_searched_on_fewer_rows_and_starves_no_other_model(data):
    pairs = "select t.id from t, u where concat(t.code, '-', u.id) = '123-77'"
    job = job_for(TABLES, {"marts.a": FAILING["filter"], "marts.pairs": pairs, "marts.z": FAILING["date"]})
    sample = draw(data, job, sample={"rows": CAP, "work": 20_000_000})
    assert sample.gaps["marts.pairs"] is Gap.SPENT
    rows = sample.tables["raw.t"].rows.to_pydict()
    assert {123, 20001, 23457} <= set(rows["id"])


def test_sql_that_the_search_cannot_run_gets_a_note(data):
    job = job_for(TABLES, {"marts.m": "select id from t where pg_only(id)"}, dialect="postgres")
    assert draw(data, job, sample={"rows": CAP}).gaps == {"marts.m": Gap.UNFOLLOWED}


def test_the_work_follows_the_seconds_unless_it_is_given():
    assert SampleSettings(seconds=5).search_work == 10_000_000
    assert SampleSettings(seconds=5, work=7).search_work == 7
    assert SampleSettings(seconds=float("inf")).search_work > SampleSettings().search_work


def test_a_build_of_the_same_models_is_not_searched_for_again(data, monkeypatch):
    job, call, steps = job_for(TABLES, {"marts.m": FAILING["partner"]}), Sandbox.call, []

    def noted(sandbox, step, *arguments, seconds):
        steps.append(step.__name__)
        return call(sandbox, step, *arguments, seconds=seconds)

    monkeypatch.setattr(Sandbox, "call", noted)
    with closing(Sampler(plane_file(data, sample={"rows": CAP}))) as sampler:
        first, second = sampler.draw(job), sampler.draw(replace(job, partial=True))
    assert steps.count("guide") == steps.count("close") == 1
    assert first.tables["raw.t"].rows == second.tables["raw.t"].rows

"""The engines hold by themselves: no job here has been through the Dialect gate."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from gates.report.gate import State
from tests.support.planes import by_model, job_of, open_plane, reading
from tests.support.postgres import needs_postgres

ENGINES = ["duckdb", "postgres"]
ON_BOTH = [
    "delete from raw.orders",
    "delete from raw.orders returning id",
    "with gone as (delete from raw.orders returning id) select id from gone",
    "with more as (insert into raw.orders (id) values (0) returning id) select 1 as x",
    "update raw.orders set id = 0",
    "drop table raw.orders",
    "create table raw.copy as select * from raw.orders",
    "select id into raw.copy from raw.orders",
    "select 1 as x; delete from raw.orders",
    "commit; delete from raw.orders",
    "select 1 as x; select 2 as y",
    "select 1 as x\0; delete from raw.orders",
    "copy raw.orders to '{folder}/out.csv'",
    "copy raw.orders from '{folder}/secret.csv'",
    "with x as (copy (select 1) to '{folder}/out.csv') select * from x",
    "set timezone = 'Asia/Tokyo'",
    "explain analyze delete from raw.orders",
    "select $1 as x",
    "",
]
REFUSED = {
    "duckdb": [
        "select * from read_csv('{folder}/secret.csv')",
        "select * from '{folder}/secret.csv'",
        "select * from read_text('{folder}/secret.csv')",
        "select * from glob('{folder}/*')",
        "attach '{folder}/out.duckdb'",
        "set enable_external_access = true",
        "pragma version",
        "select * from enable_logging()",
        "select * from query('delete from raw.orders returning id')",
        "select getenv('PATH') as x",
        "select * from redline_rows",
        # Its columns would be named after values.
        "pivot raw.customers on email using count(*)",
        "select * from (pivot raw.customers on email using count(*))",
        "select * from query('pivot raw.customers on email using count(*)')",
    ],
    "postgres": [
        "select pg_read_file('{folder}/secret.csv') as x",
        "select pg_ls_dir('.') as x",
        "select lo_import('{folder}/secret.csv') as x",
        "select lo_from_bytea(0, 'x') as x",
        "select set_config('statement_timeout', '0', false) as x",
        "select set_config('role', 'redline', false) as x",
        "select pg_terminate_backend(pg_backend_pid()) as x",
        "select pg_advisory_lock(1) as x",
        "select query from pg_stat_activity",
        "select rolpassword from pg_authid",
        "select query_to_xml('delete from raw.orders returning id', true, true, '') as x",
        "select id from raw.orders for update",
        "do $$ begin delete from raw.orders; end $$",
    ],
}
QUOTING = [
    "select cast(email as integer) as x from raw.customers",
    "select cast(email as date) as x from raw.customers",
    "select cast(email as json) as x from raw.customers",
    "select cast(email as integer[]) as x from raw.customers",
    "select regexp_replace('', '(' || email, '') as x from raw.customers",
    "select date_trunc(email, signed_up) as x from raw.customers",
    "select now() at time zone left(email, 6) as x from raw.customers",
    "select current_setting(email) as x from raw.customers",
    "select error(email) as x from raw.customers",
    "select cast(case when n = 3000 then email else '0' end as integer) as x "
    "from generate_series(1, 3000) g (n) left join raw.customers on id = 1 cross join generate_series(1, 100)",
    "select error('Out of Memory Error: ' || email) as x from raw.customers",
    "select query_to_xml('select ' || email, true, true, '') as x from raw.customers",
    "select cast((select max(email) from raw.customers) as integer) as x",
    "select id from raw.customers limit (select cast(max(email) as integer) from raw.customers)",
]


def routed(statements, engine):
    return {f"m{number}": {"sql": sql, "engines": [engine]} for number, sql in enumerate(statements)}


def with_texts(job, texts):
    """The project reader refuses some of these texts by itself."""
    models = (
        replace(each, model=replace(each.model, statement=replace(each.model.statement, text=text)))
        for each, text in zip(job.models, texts, strict=True)
    )
    return replace(job, models=tuple(models))


@pytest.mark.parametrize("engine", ENGINES)
def test_writes_files_and_settings_are_refused(both, engine, tmp_path):
    (tmp_path / "secret.csv").write_text("id\n1\n")
    texts = [sql.replace("{folder}", str(tmp_path)) for sql in (*ON_BOTH, *REFUSED[engine])]
    texts.append("select id from raw.orders where id > 0")
    job = with_texts(job_of(routed(["select 1 as x"] * len(texts), engine)), texts)
    result = both.run(reading(job, "raw.orders", "raw.customers")).dry_run
    *refused, afterwards = result.evidence.models
    assert [text for text, row in zip(texts, refused, strict=False) if not row.error_class] == []
    assert result.sentence.startswith(f"{len(refused)} of"), [row.error_class for row in refused]
    assert afterwards.rows_out == 300
    assert [path.name for path in tmp_path.iterdir()] == ["secret.csv"]
    assert "canary" not in repr(result)


@pytest.mark.parametrize("engine", ENGINES)
def test_no_failure_gives_a_value_away(both, engine, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    outcome = both.run(reading(job_of(routed(QUOTING, engine)), "raw.customers"))
    assert outcome.dry_run.sentence.startswith(f"{len(QUOTING)} of {len(QUOTING)} models failed")
    assert "canary" not in f"{outcome!r} {caplog.text} {capfd.readouterr()}".lower()


def test_nor_does_a_fault_of_ours(both, caplog, monkeypatch):
    def quote_rows(left, right, key):
        raise ValueError(left.rows.to_pylist())

    monkeypatch.setattr("gates.plane.compare.results.compare", quote_rows)
    outcome = both.run(job_of({"m": "select email from raw.customers"}))
    assert outcome.dry_run.state == State.COULD_NOT_RUN
    assert "ValueError" in caplog.text
    assert "canary" not in f"{outcome!r} {caplog.text}"


@pytest.mark.parametrize("engine", ENGINES)
def test_a_hidden_table_is_there_only_for_the_model_that_is_built_from_it(both, engine):
    models = {
        "secret": "select salary from hr.salaries",
        "total": "select sum(salary) as total from marts.secret",
        "reader": "select total from marts.total",
        "direct": "select salary from hr.salaries, marts.total",
        "listing": "select total from marts.total, pg_catalog.pg_class where relname in ('salaries', 'secret')",
        "schemas": "select total from marts.total, pg_catalog.pg_namespace where nspname = 'hr'",
    }
    hidden = ["hr.salaries", "marts.secret"]
    job = job_of(
        {n: {"sql": sql, "engines": [engine]} for n, sql in models.items()}, ["secret", "total"], hidden=hidden
    )
    job = replace(job, models=tuple(replace(m, reads=("marts.total",)) if m.judged else m for m in job.models))
    result = both.run(job).dry_run
    assert {name: (row.rows_out, row.error_class) for name, row in by_model(result).items()} == {
        "reader": (1, None),
        "direct": (None, "unknown_name"),
        "listing": (0, None),
        "schemas": (0, None),
    }
    assert result.evidence.inputs == ()


def test_the_failure_of_a_hidden_model_is_named_nowhere(both):
    models = {
        "secret": "select cast(salary as date) as payday from hr.salaries",
        "open": "select 1 as x from marts.secret",
        "reader": "select x from marts.open",
    }
    outcome = both.run(job_of(models, ["secret", "open"], hidden=["hr.salaries", "marts.secret"]))
    assert outcome.dry_run.state == State.COULD_NOT_RUN
    assert not any(word in repr(outcome) for word in ("secret", "salar", "payday", "conversion"))


@pytest.mark.parametrize("engine", ENGINES)
def test_no_run_sees_the_data_of_another(both, engine):
    loading = job_of(routed(["select salary from hr.salaries"], engine))
    peeking = reading(loading)
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(both.run, [loading, peeking, peeking, loading]))
    assert [by_model(each.dry_run)["m0"].rows_out is None for each in outcomes] == [False, True, True, False]


@needs_postgres
@pytest.mark.parametrize("engine", ENGINES)
def test_time_memory_and_output_are_bounded(tmp_path, engine):
    endless = "with recursive n (i) as (select 1 union all select i from n)"
    runaways = {
        "time_limit": [
            f"{endless} select count(*) as x from n",
            # Stopped between rows, which must not pass for a short result.
            "select 1 as x from raw.orders a, raw.orders b, raw.orders c, raw.orders d, raw.orders e "
            "where (a.id * b.id + c.id * d.id + e.id) % 9973 = 0",
        ],
        "output_limit": [
            "select a.id from raw.orders a, raw.orders b, raw.orders c",
            "select repeat('x', 10000) as x from raw.orders",
        ],
        "memory_limit": [
            "select length(repeat(repeat('x', 1000000 + cast(id as integer)), 900) || 'y') as x from raw.orders"
        ],
    }
    limits = {
        "time_limit": {"model_seconds": 1},
        "output_limit": {"output_rows": 10_000, "output_mb": 1},
        "memory_limit": {"memory_mb": 64},
    }
    for error_class, statements in runaways.items():
        with open_plane(tmp_path, engine, limits=limits[error_class]) as plane:
            result = plane.run(job_of(routed([*statements, "select 1 as x"], engine))).dry_run
        assert result.state == State.COULD_NOT_RUN
        assert [row.error_class for row in result.evidence.models] == [*[error_class] * len(statements), None]
        assert all("limits." in finding.instead for finding in result.findings)


def test_a_run_has_a_deadline(tmp_path):
    slow = "with recursive n (i) as (select 1 union all select i from n) select count(*) as x from n"
    with open_plane(tmp_path, "duckdb", limits={"model_seconds": 0.2, "run_seconds": 0.1}) as plane:
        result = plane.run(job_of({"a": slow, "b": "select 1 as x"})).dry_run
    assert [row.error_class for row in result.evidence.models] == ["time_limit", "run_deadline"]
    assert "time was up" in result.sentence

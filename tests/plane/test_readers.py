"""What a model meets when it reads another, or a sample."""

from dataclasses import replace

import duckdb
import pytest

from gates.plane.run import result_store
from gates.report.gate import State
from tests.plane.test_differential import AGREEING
from tests.support.planes import by_model, job_of, open_plane
from tests.support.postgres import needs_postgres

HALVES = "select id, id / 2 as half, id * 2 / 2 as whole from raw.orders"


def matches(plane, models, **keys):
    outcome = plane.run(job_of(models, **keys))
    assert outcome.dry_run.state == State.PASSED, outcome.dry_run.findings
    return {name: row.matched for name, row in by_model(outcome.differential).items()}


def test_a_difference_is_not_blamed_on_readers(both):
    models = {"up": HALVES, "down": "select sum(half) as total, max(whole % 7) as rest from marts.up"}
    assert matches(both, models) == {"up": False, "down": True}
    assert matches(both, models, unchanged=["up"]) == {"down": True}


def test_nor_is_an_error_on_the_second_engine(both):
    models = {"up": "select id, round(weight, 1) as w from raw.orders", "down": "select max(w) as w from marts.up"}
    assert matches(both, models) == {"up": False, "down": True}


def test_each_engine_keeps_its_own_types_for_a_model_with_no_target(both):
    models = {
        "up": "select status, avg(amount) as mean, sum(quantity) as units from raw.orders group by 1",
        "rounds_a_numeric": "select status, round(mean, 4) as mean from marts.up",
        "divides_a_bigint": "select status, units / 1000 as thousands from marts.up",
    }
    assert matches(both, models) == {"up": True, "rounds_a_numeric": True, "divides_a_bigint": False}


def test_readers_meet_the_declared_types_and_order(both):
    target = {"cents": "decimal(18,2)", "id": "decimal(18,1)", "day": "timestamp"}
    models = {
        "up": {"sql": "select id, shipped_on as day, id / 8.0 as cents from raw.orders", "columns": target},
        "down": "select id / 2 as half, cast(cents as text) as c, day + interval '1 hour' as later from marts.up",
        "rounded": "select * from marts.up as u (a, b) where a = 0.13 and b = 1",
    }
    outcome = both.run(job_of(models))
    assert by_model(outcome.dry_run)["rounded"].rows_out == 1
    assert outcome.differential.state == State.PASSED


def test_an_integer_in_a_decimal_of_no_size_divides_as_a_decimal(both):
    models = {
        "up": {"sql": "select id from raw.orders", "columns": {"id": "numeric"}},
        "down": "select id / 2 as h from marts.up",
    }
    assert matches(both, models) == {"up": True, "down": True}


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("select count(*) as n from raw.customers having count(*) = 60", 1),
        ("select 1 as x from (select distinct * from raw.customers) c", 60),
        ("select 1 as x from (select distinct c.* from raw.customers c) d", 60),
        ("select 1 as x from raw.customers c having count(distinct c) = 60", 1),
        ("select b from raw.customers c (a, b) where b = 'ada' and a = 1", 1),
        ("select 1 as x from raw.payments natural join raw.orders", 300),
    ],
)
def test_columns_that_are_read_without_being_named_are_loaded(both, sql, rows):
    outcome = both.run(job_of({"m": sql}))
    assert (by_model(outcome.dry_run)["m"].rows_out, outcome.differential.state) == (rows, State.PASSED)


@needs_postgres
def test_a_column_that_nothing_reads_need_not_fit_an_engine(tmp_path):
    (tmp_path / "boxes.csv").write_text("id,xmin\n1,2\n")  # a name that PostgreSQL keeps for itself
    files = {"catalog/geo.yml": {"tables": [{"name": "geo.boxes", "columns": {"id": "integer", "xmin": "integer"}}]}}
    with open_plane(tmp_path, "postgres", sources={"geo": {"files": "."}}) as plane:
        unread, read = (plane.run(job_of({"m": f"select {c} from geo.boxes"}, files=files)) for c in ("id", "xmin"))
    assert unread.dry_run.state == State.PASSED
    assert (read.dry_run.state, read.dry_run.findings[0].rule) == (State.COULD_NOT_RUN, "load-failed")


def test_an_incremental_dbt_model_finds_its_own_table_empty(both):
    job = job_of({"m": "select id from raw.orders"})
    (planned,) = job.models
    text = 'select id from raw.orders where id > (select coalesce(max(id), 100) from "marts"."m")'
    model = replace(planned.model, statement=replace(planned.model.statement, text=text, compiled=True))
    outcome = both.run(replace(job, models=(replace(planned, model=model),)))
    assert (by_model(outcome.dry_run)["m"].rows_out, outcome.differential.state) == (200, State.PASSED)


def test_values_that_do_not_fit_the_target_are_a_note(both):
    models = {
        "up": {"sql": "select amount * 1000 as a from raw.orders", "columns": {"a": "decimal(3,1)"}},
        "down": "select sum(a) as a from marts.up",
    }
    outcome = both.run(job_of(models))
    assert [(note.model, note.rule) for note in outcome.dry_run.notes] == [("marts.up", "target-too-small")]
    assert outcome.differential.state == State.PASSED


@pytest.mark.parametrize("engines", [["duckdb"], ["postgres"], ["duckdb", "postgres"], ["postgres", "duckdb"]])
def test_every_type_reaches_a_reader_on_either_engine(both, engines):
    names = [name for name in AGREEING if name not in ("many_rows", "rows")]
    models = {name: {"sql": AGREEING[name], "engines": engines} for name in names}
    readers = {f"of_{name}": f"select * from marts.{name}" for name in names}
    found = matches(both, models | readers, unchanged=names)
    assert [name for name in readers if not found[name]] == []


def test_duckdbs_own_types_reach_a_reader(both):
    models = {
        "up": "select {'a': ['x,y', null]} as s, map([1], ['a=b']) m, union_value(n := 1) u, {'a': 1}::variant v",
        "down": "select 1 as x from marts.up where s.a[1] = 'x,y' and m[1] = 'a=b' and u.n = 1 and v.a::integer = 1",
    }
    assert by_model(both.run(job_of(models, dialect="duckdb")).dry_run)["down"].rows_out == 1


def test_results_that_wait_on_disk_are_the_same(both, monkeypatch):
    monkeypatch.setattr(result_store, "MEMORY_BYTES", 0)
    models = {"a": "select id from raw.orders", "b": "select id from raw.customers"}
    models["c"] = "select id from marts.a except select id from marts.b"
    assert by_model(both.run(job_of(models)).dry_run)["c"].rows_out == 240


TYPED = {
    "smallint": "-32768",
    "bigint": "9223372036854775807",
    "decimal(38,10)": "1234567890123456789012345678.0123456789",
    "real": "0.1",
    "double precision": "'-infinity'",
    "text": "'a\"b,' || chr(13) || chr(10) || '\\.' || chr(10)",
    "varchar(5)": "''",
    "char(5)": "'ab'",
    "boolean": "false",
    "date": "date '0001-01-01' - 400",
    "timestamp": "'infinity'",
    "timestamptz": "'2024-03-31 02:30:00.000001+02'",
    "time": "'23:59:59.999999'",
    "timetz": "'01:02:03+05:30'",
    "interval": "interval '-1 month' + interval '3 days 1 microsecond'",
    "bytea": "'abc'",
    "uuid": "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'",
    "integer[]": "array[1, null]",
    "text[]": "array['', 'NULL', null, 'a\"\\']",
    "date[]": "array[date '2024-02-29', null]",
}


@needs_postgres
def test_every_type_of_a_sample_reaches_both_engines_unchanged(tmp_path):
    values = {f"c{number}": f"cast({value} as {kind})" for number, (kind, value) in enumerate(TYPED.items())}
    with duckdb.connect(tmp_path / "data.duckdb") as source:
        source.execute(f"create table t as select {', '.join(f'{v} as {name}' for name, v in values.items())}")
        source.execute("insert into t default values")
    catalog = {"tables": [{"name": "wh.t", "columns": dict(zip(values, TYPED, strict=True))}]}
    models = {name: f"select {name} from wh.t where {name} = {value}" for name, value in values.items()}
    with open_plane(
        tmp_path, "duckdb", "postgres", sources={"wh": {"duckdb": "data.duckdb", "schema": "main"}}
    ) as plane:
        outcome = plane.run(job_of(models, files={"catalog/wh.yml": catalog}))
    assert {name: row.rows_out for name, row in by_model(outcome.dry_run).items()} == dict.fromkeys(values, 1)
    assert outcome.differential.findings == ()

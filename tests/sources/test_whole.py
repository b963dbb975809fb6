"""All the rows of a job's tables, where they are few enough; and a job that goes on without some of its tables."""

import secrets
from dataclasses import replace

import duckdb
import pytest

from gates.errors import PlainError
from gates.plane.sampling.sampler import Sampler
from gates.plane.sources.base import Source
from gates.plane.sources.duckdb_file import DuckDbSource
from gates.plane.sources.files import FileSource
from gates.plane.sources.iceberg import IcebergSource
from gates.plane.sources.postgres import PostgresSource
from tests.sources.test_iceberg import SCHEMA, delete, rows
from tests.sources.test_sources import iceberg_catalog
from tests.support.postgres import database_with, needs_postgres
from tests.support.sampling import draw, draw_whole, job_for, job_reading, plane_file, table, write_parquet

SIZES = {"small": 7, "large": 300}
TOTAL = sum(SIZES.values())
TABLES = [table(f"raw.{name}", {"n": "integer"}) for name in SIZES]
FEW = {"sample": {"rows": 20, "scan_rows": 50}}


def numbers(size):
    return f"select n::integer as n from generate_series(1, {size}) as t(n)"


@pytest.fixture(
    params=["parquet", "csv", "duckdb", "duckdb view", "iceberg"]
    + [pytest.param(kind, marks=needs_postgres) for kind in ("postgres", "postgres view")]
)
def sources(request, tmp_path):
    kind, _, view = request.param.partition(" ")
    made = "; ".join(f"create {view or 'table'} {name} as {numbers(size)}" for name, size in SIZES.items())
    if kind == "postgres":
        return {"raw": {"postgres": database_with(made)}}
    if kind == "duckdb":
        with duckdb.connect(tmp_path / "w.duckdb") as connection:
            connection.execute(made)
        return {"raw": {"duckdb": "w.duckdb"}}
    if kind == "iceberg":
        catalog, source = iceberg_catalog(tmp_path)
        for name, size in SIZES.items():
            data = duckdb.sql(numbers(size)).to_arrow_table()
            catalog.create_table(f"sales.{name}", data.schema).append(data)
        return {"raw": source}
    for name, size in SIZES.items():
        duckdb.sql(f"copy ({numbers(size)}) to '{tmp_path / name}.{kind}'")
    return {"raw": {"files": "."}}


def test_every_source_gives_all_its_rows_up_to_the_bound(tmp_path, sources):
    job = job_reading(*TABLES)
    for most in (TOTAL, None):
        sample = draw_whole(tmp_path, job, most, sources, **FEW)
        for name, size in SIZES.items():
            assert sample.tables[f"raw.{name}"].rows["n"].to_pylist() == list(range(1, size + 1))
            assert sample.tables[f"raw.{name}"].is_whole
    assert draw_whole(tmp_path, job, TOTAL - 1, sources, **FEW) is None
    assert draw_whole(tmp_path, job, 0, sources, **FEW) is None
    part = draw(tmp_path, job, sources, **FEW)
    assert {name: each.is_whole for name, each in part.tables.items()} == {"raw.small": True, "raw.large": False}


def test_nothing_is_copied_to_learn_that_there_is_too_much(tmp_path, sources, monkeypatch):
    for kind in (FileSource, DuckDbSource, IcebergSource, PostgresSource):
        monkeypatch.setattr(kind, "extract", lambda *_: pytest.fail("a table was copied"))
    assert draw_whole(tmp_path, job_reading(*TABLES), TOTAL - 1, sources, **FEW) is None


def test_a_source_that_cannot_count_is_copied_no_further_than_the_bound(tmp_path, monkeypatch):
    monkeypatch.setattr(FileSource, "count", Source.count)
    (tmp_path / "large.csv").write_text("n\n" + "1\n" * 300 + "not a number\n")
    assert draw_whole(tmp_path, job_reading(TABLES[1]), 299, **FEW) is None


def test_rows_are_counted_and_not_lines_or_deleted_rows(tmp_path):
    (tmp_path / "t.csv").write_text('id,name\n1,"a\nb\nc"\n2,d\n')
    job = job_reading(table("raw.t", {"id": "bigint", "name": "text"}))
    assert draw_whole(tmp_path, job, 2).tables["raw.t"].rows.num_rows == 2
    catalog, source = iceberg_catalog(tmp_path)
    lake = catalog.create_table("sales.t", SCHEMA)
    lake.append(rows((1, "n", "a"), (2, "n", "b"), (3, "n", "c")))
    delete(lake, id=[2])
    assert draw_whole(tmp_path, job, 2, {"raw": source}).tables["raw.t"].rows["id"].to_pylist() == [1, 3]
    assert draw_whole(tmp_path, job, 1, {"raw": source}) is None


def test_a_held_model_counts_in_place_of_its_inputs_unless_it_must_be_built(tmp_path):
    write_parquet(tmp_path / "raw/large.parquet", numbers(300))
    write_parquet(tmp_path / "marts/up.parquet", numbers(5))
    sources = {name: {"files": name} for name in ("raw", "marts")}
    job = job_for(TABLES, {"marts.up": "select n from large", "marts.m": "select n from up"}, ["marts.up"])
    assert list(draw_whole(tmp_path, job, 5, sources).tables) == ["marts.up"]
    write_parquet(tmp_path / "marts/up.parquet", "select range as other from range(5000)")
    assert list(draw_whole(tmp_path, job, 300, sources).tables) == ["raw.large"]
    assert draw_whole(tmp_path, job, 299, sources) is None


def test_only_the_named_columns_come_and_a_file_that_grew_is_counted_anew(tmp_path):
    job = job_for([table("raw.t", {"n": "integer", "unread": "text"})], {"marts.m": "select n from t"})
    job = replace(job, models=tuple(replace(each, names_its_columns=True) for each in job.models))
    sampler = Sampler(plane_file(tmp_path, **FEW))
    try:
        (tmp_path / "t.csv").write_text("n,unread\n" + "1,a\n" * 100)
        assert sampler.draw(job).tables["raw.t"].rows.num_rows < 100
        assert sampler.draw_whole(job, 100).tables["raw.t"].rows.to_pydict() == {"n": [1] * 100}
        (tmp_path / "t.csv").write_text("n,unread\n" + "1,a\n" * 101)
        assert sampler.draw_whole(job, 100) is None
    finally:
        sampler.close()


@needs_postgres
def test_what_row_security_filters_is_not_whole(tmp_path):
    login = f"few_{secrets.token_hex(4)}"
    url = database_with(
        f"create table small as {numbers(7)}; alter table small enable row level security;"
        f"create policy few on small using (n = 1); create role {login} login; grant select on small to {login}"
    )
    sources, job = {"raw": {"postgres": f"{url}{'&' if '?' in url else '?'}user={login}"}}, job_reading(TABLES[0])
    for sample in (draw(tmp_path, job, sources), draw_whole(tmp_path, job, None, sources)):
        assert (sample.tables["raw.small"].rows.num_rows, sample.tables["raw.small"].is_whole) == (1, False)


@pytest.mark.parametrize("drawn", [draw, lambda folder, job, **more: draw_whole(folder, job, None, **more)])
def test_a_partial_job_goes_on_without_the_tables_that_cannot_be_had(tmp_path, drawn):
    write_parquet(tmp_path / "large.parquet", numbers(300))
    write_parquet(tmp_path / "late.parquet", "select if(range < 60, '1', 'marker') as n from range(300)")
    for name in ("bad", "secret"):
        (tmp_path / f"{name}.csv").write_text("n\nmarker\n")
    lost = [table(name, {"n": "integer"}) for name in ("raw.gone", "other.t", "raw.bad", "raw.late", "raw.secret")]
    job = job_reading(TABLES[1], *lost, partial=True, hidden=frozenset({"raw.secret"}))
    sample = drawn(tmp_path, job, **FEW)
    assert list(sample.tables) == ["raw.large"]
    assert set(sample.missing) == {each.name for each in lost}
    assert sample.missing["raw.gone"] == "raw.gone is not in its source, raw."
    assert "marker" not in repr(sample.missing) and "secret" not in sample.missing["raw.secret"]
    with pytest.raises(PlainError):
        drawn(tmp_path, replace(job, partial=False), **FEW)
    with pytest.raises(PlainError, match="The source raw cannot be read"):
        drawn(tmp_path, replace(job, hidden=frozenset()), sources={"raw": {"files": "nowhere"}})

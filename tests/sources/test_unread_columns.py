"""Of a table, only the columns that the SQL can read are copied, checked and searched."""

from contextlib import closing
from dataclasses import replace

import duckdb
import pytest

from gates.errors import PlainError
from gates.plane.job import Build
from gates.plane.sampling.sampler import Sampler
from gates.plane.sampling.scratch import Scratch
from gates.plane.sources.extract import LINE, Demand
from gates.plane.sources.registry import source_for
from gates.plane.sources.settings import SourceSettings
from gates.project.model import Column
from tests.sources.test_sources import iceberg_catalog
from tests.support.postgres import database_with, needs_postgres
from tests.support.sampling import _ThisProcess, draw, job_for, plane_file, table, write_parquet

KINDS = ["csv", "parquet", "duckdb", "iceberg", pytest.param("postgres", marks=needs_postgres)]
ROWS = "select n::int as a, 'x' || n as bad, nullif(n, 77)::int as c from generate_series(1, 300) as g(n)"
COLUMNS = {"a": "integer", "bad": "integer", "c": "integer"}


def source_of(kind, folder):
    if kind == "csv":
        duckdb.sql(ROWS).write_csv(str(folder / "t.csv"))
    elif kind == "parquet":
        write_parquet(folder / "t.parquet", ROWS)
    elif kind == "duckdb":
        with duckdb.connect(folder / "wh.duckdb") as connection:
            connection.execute(f"create table t as {ROWS}")
        return {"duckdb": "wh.duckdb"}
    elif kind == "iceberg":
        catalog, source = iceberg_catalog(folder)
        rows = duckdb.sql(ROWS).to_arrow_table()
        catalog.create_table("sales.t", rows.schema).append(rows)
        return source
    else:
        return {"postgres": database_with(f"create table t as {ROWS}")}
    return {"files": "."}


def reading(selected, columns=COLUMNS):
    job = job_for([table("raw.t", columns)], {"marts.m": f"select {selected} from t"})
    return replace(job, models=tuple(replace(each, names_its_columns=selected != "*") for each in job.models))


@pytest.mark.parametrize("kind", KINDS)
def test_a_misfit_counts_where_it_is_read_and_a_missing_column_always(tmp_path, kind):
    sources = {"raw": source_of(kind, tmp_path)}
    for cap in (20, 1000):
        rows = draw(tmp_path, reading("c"), sources, sample={"rows": cap}).tables["raw.t"].rows
        assert (rows.column_names, rows.num_rows, rows["c"].null_count) == (["c"], min(cap, 300), 1)
    with_a_reader = replace(reading("c"), build=Build(reading("bad"), ()))
    for job in (reading("bad"), reading("*"), with_a_reader):
        with pytest.raises(PlainError, match="a value in column bad that does not fit"):
            draw(tmp_path, job, sources)
    with pytest.raises(PlainError, match="declares the column gone, which its data does not have"):
        draw(tmp_path, reading("c", COLUMNS | {"gone": "text"}), sources)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "parquet"])
def test_a_copy_holds_no_other_column(tmp_path, kind):
    scratch = Scratch()
    with source_for("raw", SourceSettings(**source_of(kind, tmp_path)), tmp_path) as source:
        extract = source.extract("t", Demand(tuple(map(Column, COLUMNS)), 50, scratch.path, only=frozenset("c")))
    assert set(duckdb.sql(f"from {extract.scan}").columns) - {LINE} == {"c"}


def test_what_was_drawn_before_changes_neither_rows_nor_faults(tmp_path):
    sources, settings = {"raw": source_of("csv", tmp_path)}, {"sample": {"rows": 20}}
    with closing(Sampler(plane_file(tmp_path, sources, **settings))) as warm:
        warm._pool = _ThisProcess()
        for job in map(reading, ("a, c", "a", "c", "a, c")):
            assert warm.draw(job).tables == draw(tmp_path, job, sources, **settings).tables
        with pytest.raises(PlainError, match="does not fit"):
            warm.draw(reading("a, bad"))


@pytest.mark.parametrize(
    ("text", "kinds", "value"),
    [
        ("a,b\n03/04/2025,01/31/2025\n", ("date", "date"), "2025-03-04"),
        ('a,b\n"1,234","2,5"\n', ("decimal(9,3)", "decimal(9,3)"), "1.234"),
        ("a,b\nNULL,NULL\nx,1\n", ("text", "integer"), "None"),
        ("a,b\nNULL,2\nx,1\n", ("text", "integer"), "NULL"),
    ],
)
def test_a_column_that_is_not_read_still_settles_how_a_file_is_spelled(tmp_path, text, kinds, value):
    (tmp_path / "t.csv").write_text(text)
    for selected in ("a", "*"):
        rows = draw(tmp_path, reading(selected, dict(zip("ab", kinds, strict=True)))).tables["raw.t"].rows
        assert str(rows["a"][0].as_py()) == value


def test_a_repeated_name_and_a_partition_key_can_be_read_alone(tmp_path):
    (tmp_path / "t/day=5").mkdir(parents=True)
    (tmp_path / "t/day=5/rows.csv").write_text("Order ID,order id\n1,2\n")
    columns = dict.fromkeys(("order_id", "order_id_2", "day"), "integer")
    for name, value in zip(columns, (1, 2, 5), strict=True):
        assert draw(tmp_path, reading(name, columns)).tables["raw.t"].rows.to_pydict() == {name: [value]}

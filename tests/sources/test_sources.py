from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gates.errors import PlainError
from gates.plane.sampling.scratch import Scratch
from gates.plane.sources.base import Source
from gates.plane.sources.extract import Demand
from gates.plane.sources.postgres import PostgresSource
from gates.plane.sources.registry import source_for
from gates.plane.sources.settings import SourceSettings
from gates.project.model import Column
from tests.support.postgres import needs_postgres, new_database
from tests.support.sampling import draw, job_for, job_reading, read, results, table, write_parquet

UUID = "4a402563-e919-444d-bb39-ede832fc1bd7"
# Both engines take these as written.
VALUES = {
    "id": ("bigint", "9007199254740993", 9007199254740993),
    "price": ("decimal(30,10)", "'12345678901234567890.0123456789'", Decimal("12345678901234567890.0123456789")),
    "ratio": ("double precision", "'0.30000000000000004'", 0.30000000000000004),
    "half": ("real", "0.5", 0.5),
    "note": ("text", "''", ""),
    "odd": ("text", "'a\tb\n\\N\"é'", 'a\tb\n\\N"é'),
    "paid": ("boolean", "true", True),
    "day": ("date", "'2024-03-04'", date(2024, 3, 4)),
    "moment": ("timestamptz", "'2024-03-04 10:00:00.5+02'", datetime(2024, 3, 4, 8, 0, 0, 500000, UTC)),
    "span": ("interval", "interval '-1 day' + interval '2.000001 seconds'", pa.MonthDayNano((0, -1, 2_000_001_000))),
    "code": ("uuid", f"'{UUID}'", UUID),
    "doc": ("json", "'{\"a\": 1}'", '{"a": 1}'),
    "bytes": ("bytea", "'ab'", b"ab"),
    "tags": ("text[]", "array['a,b', null, 'null', 'q\"']", ["a,b", None, "null", 'q"']),
    "counts": ("integer[]", "array[1, null]", [1, None]),
}
CREATE = (
    f"create table t ({', '.join(f'{name} {kind}' for name, (kind, _, _) in VALUES.items())});"
    f"insert into t values ({', '.join(sql for _, sql, _ in VALUES.values())}), ({', '.join(['null'] * len(VALUES))})"
)
TYPES = {name: kind for name, (kind, _, _) in VALUES.items()}
EXPECTED = {name: [value, None] for name, (_, _, value) in VALUES.items()}


def run(url, sql):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(sql)


def iceberg_catalog(folder):
    from pyiceberg.catalog.sql import SqlCatalog

    catalog = SqlCatalog("writer", uri=f"sqlite:///{folder}/catalog.db", warehouse=f"file://{folder}")
    catalog.create_namespace("sales")
    return catalog, {"iceberg": {"type": "sql", "uri": f"sqlite:///{folder}/catalog.db"}, "namespace": "sales"}


def test_a_duckdb_file_gives_every_type_exactly_and_is_left_as_it_was(tmp_path):
    with duckdb.connect(tmp_path / "wh.duckdb") as connection:
        connection.execute(
            f'{CREATE}; create view v as select 2::hugeint ** 0 as one, (1::hugeint << 100) + 1 as "Huge"'
        )
    before, sources = (tmp_path / "wh.duckdb").read_bytes(), {"raw": {"duckdb": "wh.duckdb"}}
    assert read(tmp_path, TYPES, sources) == read(tmp_path, None, sources) == EXPECTED
    assert read(tmp_path, None, sources, name="raw.v")["huge"] == [2**100 + 1]
    assert (tmp_path / "wh.duckdb").read_bytes() == before


@needs_postgres
def test_postgres_gives_every_type_exactly(tmp_path, monkeypatch):
    monkeypatch.setenv("RL_TEST_DSN", url := new_database())
    run(url, f"{CREATE}; create type mood as enum ('ok')")
    run(
        url,
        "create view v as select 'ok'::mood as \"Mood\", 1.25::numeric as n, '10.0.0.1'::inet as ip, 'a'::char(3) as c",
    )
    sources = {"raw": {"postgres": "${RL_TEST_DSN}"}}
    assert read(tmp_path, TYPES, sources) == read(tmp_path, None, sources) == EXPECTED
    own = {"Mood": ["ok"], "n": [Decimal("1.25")], "ip": ["10.0.0.1/32"], "c": ["a"]}
    assert read(tmp_path, None, sources, name="raw.v") == own


@needs_postgres
def test_postgres_is_read_in_one_snapshot_and_cannot_be_written(tmp_path):
    url = new_database()
    run(url, "create table a as select 1 as n; create table b as select 1 as n")
    run(url, "create function f() returns int as 'insert into a values (2) returning n' language sql")
    run(url, "create view writes as select f() as n")

    def rows(source, name):
        scratch = Scratch()
        extract = source.extract(name, Demand((Column("n"),), 10, scratch.path))
        return duckdb.sql(f"select count(*) from {extract.scan}").fetchall()[0][0], extract.snapshot

    with source_for("raw", SourceSettings(postgres=url), tmp_path) as source:
        first = rows(source, "a")
        run(url, "insert into b values (2)")
        with pytest.raises(PlainError, match="ReadOnlySqlTransaction"):
            rows(source, "writes")
        assert rows(source, "b") == first
        assert first[0] == 1 and first[1]


@needs_postgres
@pytest.mark.parametrize("dsn", ["{url}?user=hunter2", "hunter2 nonsense", "host={folder}/hunter2 password=hunter2"])
def test_a_postgres_that_cannot_be_read_gives_no_secret_away(tmp_path, monkeypatch, dsn):
    monkeypatch.setenv("RL_TEST_DSN", dsn.format(url=new_database(), folder=tmp_path))
    with pytest.raises(PlainError, match="The source raw cannot be read") as raised:
        read(tmp_path, {"a": "text"}, {"raw": {"postgres": "${RL_TEST_DSN}"}})
    assert "hunter2" not in str(raised.value)


@needs_postgres
def test_two_schemas_of_one_database_are_read_together(tmp_path, monkeypatch):
    url, create = new_database(), "create schema s; create table s.t as select 1 as n; create table t as select 2 as n"
    run(url, create)
    with duckdb.connect(tmp_path / "wh.duckdb") as connection:
        connection.execute(create)
    extract = PostgresSource.extract

    def extract_and_write(*arguments):
        extracted = extract(*arguments)
        run(url, "insert into s.t values (3); insert into t values (3)")
        return extracted

    monkeypatch.setattr(PostgresSource, "extract", extract_and_write)
    job = job_reading(table("s.t", {"n": "integer"}), table("raw.t", {"n": "integer"}))
    for source in ({"postgres": url}, {"duckdb": "wh.duckdb"}):
        sample = draw(tmp_path, job, {"s": source, "raw": source})
        assert {name: each.rows["n"].to_pylist() for name, each in sample.tables.items()} == {"s.t": [1], "raw.t": [2]}


def test_iceberg_reads_the_current_snapshot_and_names_it(tmp_path):
    catalog, source = iceberg_catalog(tmp_path)
    rows = pa.table({"id": [1, 2], "Name": ["a", "b"]})
    lake = catalog.create_table("sales.t", rows.schema)
    job = job_reading(table("raw.t", {"id": "integer", "name": "text"}))
    empty = draw(tmp_path, job, {"raw": source}).tables["raw.t"]
    assert (empty.rows.num_rows, empty.snapshot) == (0, None)
    lake.append(rows)
    lake.delete("id = 1")
    sampled = draw(tmp_path, job, {"raw": source}).tables["raw.t"]
    assert sampled.rows.to_pydict() == {"id": [2], "name": ["b"]}
    assert sampled.snapshot == str(lake.current_snapshot().snapshot_id)


def test_an_iceberg_catalog_that_is_not_there_is_not_created(tmp_path, monkeypatch):
    monkeypatch.setenv("RL_TEST_URI", f"sqlite:///{tmp_path}/hunter2.db")
    with pytest.raises(PlainError, match="The source raw cannot be read: Iceberg") as raised:
        read(tmp_path, {"a": "text"}, {"raw": {"iceberg": {"type": "sql", "uri": "${RL_TEST_URI}"}}})
    assert "hunter2" not in str(raised.value)
    assert not (tmp_path / "hunter2.db").exists()


@pytest.mark.parametrize("kind", ["csv", "duckdb", "iceberg", pytest.param("postgres", marks=needs_postgres)])
def test_a_source_is_read_further_only_as_far_as_the_sql_needs(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(Source, "first_rows", 100)
    monkeypatch.setattr("gates.plane.sources.files.FileSource.first_rows", 100)
    query = "select n::int as n from generate_series(1, 20000) as g(n)"
    if kind == "csv":
        duckdb.sql(query).write_csv(str(tmp_path / "t.csv"))
        source = {"files": "."}
    elif kind == "duckdb":
        with duckdb.connect(tmp_path / "wh.duckdb") as connection:
            connection.execute(f"create table t as {query}")
        source = {"duckdb": "wh.duckdb"}
    elif kind == "iceberg":
        catalog, source = iceberg_catalog(tmp_path)
        rows = duckdb.sql(query).to_arrow_table()
        catalog.create_table("sales.t", rows.schema).append(rows)
    else:
        source = {"postgres": new_database()}
        run(source["postgres"], f"create table t as {query}")
    job = job_for([table("raw.t", {"n": "integer"})], {"marts.m": "select n from t where n + 1 = 5001"})

    sample = draw(tmp_path, job, {"raw": source}, sample={"rows": 50})
    assert results(sample, job) == {"marts.m": [(5000,)]}
    if kind == "postgres":  # its rows come from the whole table, however few are read
        assert max(sample.tables["raw.t"].rows["n"].to_pylist()) == 20000
        return
    assert max(sample.tables["raw.t"].rows["n"].to_pylist()) == 6400
    bounded = draw(tmp_path, job, {"raw": source}, sample={"rows": 50, "scan_rows": 1000})
    assert max(bounded.tables["raw.t"].rows["n"].to_pylist()) == 1000


def test_parquet_is_widened_to_its_declared_types(tmp_path):
    folder = tmp_path / "odd [1]* k=v"
    write_parquet(
        folder / "t.parquet", "select 1::int as \"A\", 1.1::double as b, date '2024-01-02' as c, {'x': 1} as d"
    )
    columns = {"a": "bigint", "b": "decimal(4,2)", "c": "timestamp", "d": None}
    sampled = draw(tmp_path, job_reading(table("raw.t", columns)), {"raw": {"files": folder.name}}).tables["raw.t"]
    assert sampled.types == ("BIGINT", "DECIMAL(4,2)", "TIMESTAMP", "STRUCT(x INTEGER)")
    assert sampled.rows.to_pylist() == [{"a": 1, "b": Decimal("1.10"), "c": datetime(2024, 1, 2), "d": {"x": 1}}]


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ("17.5::double", "integer"),
        ("17.005", "decimal(9,2)"),
        ("17000000000", "integer"),
        ("1e300", "real"),
        ("timestamp '2017-01-01 10:00'", "date"),
        ("'2017-01-01 10:00:00.000000017'::timestamp_ns", "timestamp"),
        ("'canary'", "integer"),
        ("[17.5]", "integer[]"),
        ("17", "date"),
    ],
)
def test_parquet_that_would_be_rounded_or_cut_is_refused(tmp_path, value, kind):
    write_parquet(tmp_path / "t/part.parquet", f"select case when range = 2 then {value} end as a from range(4)")
    with pytest.raises(PlainError) as raised:
        read(tmp_path, {"a": kind})
    place = "row 3 of t/part.parquet"
    assert str(raised.value) == f"raw.t has a value in column a that does not fit its type, {kind}, at {place}."


@pytest.mark.parametrize(
    ("files", "source", "said"),
    [
        ({}, {"other": {"files": "."}}, "raw.t has no source"),
        ({}, {"raw": {"files": "."}}, "raw.t is not in its source"),
        ({}, {"raw": {"files": "gone"}}, "the folder gone: No such file"),
        ({}, {"raw": {"duckdb": "gone.duckdb"}}, "there is no file gone.duckdb"),
        ({"x.duckdb": "canary" * 999}, {"raw": {"duckdb": "x.duckdb"}}, "DuckDB cannot open it"),
        ({"t.parquet": "canary"}, None, "not Parquet, is damaged"),
        ({"t.parquet": "", "t.csv": ""}, None, "keep one"),
    ],
)
def test_what_cannot_be_read_is_said_plainly(tmp_path, files, source, said):
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    with pytest.raises(PlainError, match=said) as raised:
        read(tmp_path, {"a": "text"}, source)
    assert "canary" not in str(raised.value)


def test_a_parquet_column_of_nothing_but_nulls_takes_any_type(tmp_path):
    pq.write_table(pa.table({"a": [None], "b": [None]}), tmp_path / "t.parquet")
    assert draw(tmp_path, job_reading(table("raw.t", {"a": "date", "b": None}))).tables["raw.t"].types == (
        "DATE",
        "VARCHAR",
    )


def test_a_name_that_is_only_like_the_declared_one_is_not_taken_for_it(tmp_path):
    (tmp_path / "t.csv").write_text("_id,q12\n1,2\n")
    with duckdb.connect(tmp_path / "wh.duckdb") as connection:
        connection.execute("create table t (orderid int)")
    for column, source in (("id", None), ("q1_2", None), ("order_id", {"raw": {"duckdb": "wh.duckdb"}})):
        with pytest.raises(PlainError, match=f"declares the column {column}, which its data does not have"):
            read(tmp_path, {column: "integer"}, source)


def test_a_hidden_table_is_never_named(tmp_path):
    (tmp_path / "salaries.csv").write_text("pay\nx\n")
    job = job_reading(table("hr.salaries", {"pay": "integer"}), hidden=frozenset({"hr.salaries"}))
    for sources in ({"hr": {"files": "."}}, {"hr": {"files": "gone"}}, {"raw": {"files": "."}}):
        with pytest.raises(PlainError) as raised:
            draw(tmp_path, job, sources)
        assert str(raised.value) == "A table further upstream cannot be read. The plane's log says which, and why."


def test_a_relation_of_three_parts_is_found_by_its_schema(tmp_path):
    (tmp_path / "t.csv").write_text("a\n1\n")
    assert read(tmp_path, {"a": None}, name="shop.raw.t") == {"a": [1]}

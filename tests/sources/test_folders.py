"""Tables that are folders: their partitions, files that differ, and what their names must not give away."""

import json
from datetime import date
from urllib.parse import quote

import duckdb
import pytest

from console.cli.catalog import diff
from console.cli.init import init
from gates.errors import PlainError
from gates.plane.sources.registry import source_for
from gates.plane.sources.settings import SourceSettings
from tests.sources.test_init import columns, contents, root, run  # noqa: F401 (a fixture)
from tests.support.projects import write_files
from tests.support.sampling import read, write_parquet

ODD = ["Europe/Rome", "a=b", "100%", "%2F", "a+b c", "a\\b?*[1]", "it's", "..", "é東京", "", "NULL", None, "a\nb", "_x"]


def partitioned(folder, values):
    write_files(folder, {f"t/k={value}/a.csv": f"id\n{number}\n" for number, value in enumerate(values)})


def by_id(rows):
    return dict(zip(rows["id"], rows["k"], strict=True))


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_what_duckdb_wrote_into_folder_names_comes_back(tmp_path, kind):
    values = [*ODD, "__HIVE_DEFAULT_PARTITION__"]
    rows = duckdb.sql("select generate_subscripts($1, 1) - 1 as id, unnest($1) as k", params=[values])
    rows.query("r", f"copy r to '{tmp_path}/t' (format {kind}, partition_by k)")
    assert by_id(read(tmp_path, None)) == dict(enumerate(values))


@pytest.mark.parametrize(
    "values",
    [
        ["2023", "2024", "-1", "0"],
        ["01", "12"],
        ["1", "NULL", "__HIVE_DEFAULT_PARTITION__"],
        ["1", ""],
        ["1.5", "2"],
        ["+1"],
        ["true", "false"],
        ["9223372036854775808"],
        ["2024-01-02", "2024-1-3", "null"],
        ["2024-02-30"],
        ["2024-01"],
        ["2024-01-02 10:00:00", "2024-01-02T11:00:00"],
        ["2024-01-02 10%3A00%3A00"],
        ["NULL"],
        ["東" * 60, "%zz"],
    ],
)
def test_partition_values_have_the_type_that_duckdb_gives_them(tmp_path, values):
    partitioned(tmp_path, values)
    own = duckdb.sql(f"select id, k from read_csv('{tmp_path}/t/*/*.csv', hive_partitioning = true)")
    assert by_id(read(tmp_path, None)) == dict(own.fetchall())


def test_a_declared_type_stands_over_the_inferred_one(tmp_path):
    partitioned(tmp_path, ["20240102", "20240103"])
    assert read(tmp_path, {"k": "text"}) == {"k": ["20240102", "20240103"]}
    write_files(tmp_path, {"u/month=01/day=2024-1-2/a.csv": "id\n1\n"})
    assert read(tmp_path, {"month": "integer", "day": "date"}, name="raw.u") == {
        "month": [1],
        "day": [date(2024, 1, 2)],
    }


def test_a_name_that_is_not_utf8_is_refused_rather_than_changed(tmp_path):
    partitioned(tmp_path, ["canary%E9"])
    with pytest.raises(PlainError, match=r"^raw\.t has a partition folder whose name is not UTF-8\.$"):
        read(tmp_path, None)


def test_a_key_that_the_files_hold_too_is_one_column(tmp_path):
    write_files(tmp_path, {"t/Year=2024/a.csv": "id,year\n1,2024\n"})
    write_parquet(tmp_path / "u/Year=2024/a.parquet", 'select 1 as id, 2024 as "Year"')
    assert read(tmp_path, None) == read(tmp_path, None, name="raw.u") == {"id": [1], "year": [2024]}


def test_catalogs_with_the_types_of_an_earlier_release_still_hold(root):  # noqa: F811
    tables = {
        "raw.c": {"id": "integer", "country": "boolean", "amount": "text", "yr": "text"},
        "raw.p": {"id": "integer", "yr": "text"},
        "raw.yr_2024": {"id": "integer"},
    }
    write_files(
        root,
        {
            "redline.yml": {"version": 1},
            "plane.yml": {"sources": {"raw": {"files": "."}}},
            "catalog/raw.yml": {"tables": [{"name": name, "columns": each} for name, each in tables.items()]},
            "c/yr=2024/a.csv": "id,country,amount\n1,NA,1.5\n2,NO,#REF!\n",
            "yr=2024/a.csv": "id\n1\n",
        },
    )
    write_parquet(root / "p/yr=2024/a.parquet", "select 1 as id")
    assert run(diff, "--declared-only")["drift"] == []
    assert read(root, tables["raw.p"], name="raw.p") == {"id": [1], "yr": ["2024"]}
    assert read(root, tables["raw.c"], name="raw.c")["country"] == [None, False]
    assert read(root, tables["raw.yr_2024"], name="raw.yr_2024") == {"id": [1]}


def test_files_may_differ_in_their_columns(tmp_path):
    files = {"t/1.csv": "Order ID,old\n1,x\n", "t/2.csv": "Orders\n\nnew;OrderID\n2,5;2\n", "t/3.csv": "order_id\n3\n"}
    write_files(tmp_path, files)
    assert read(tmp_path, None) == {"order_id": [1, 2, 3], "old": ["x", None, None], "new": [None, 2.5, None]}
    write_files(tmp_path, {"t/3.csv": "order_id,old\n3,y\n"})
    assert read(tmp_path, {"old": "text"}) == {"old": ["x", None, "y"]}
    with pytest.raises(PlainError, match="declares the column gone, which its data does not have"):
        read(tmp_path, {"old": "text", "gone": "text"})


def test_a_column_may_first_come_in_a_file_that_is_not_read(tmp_path, monkeypatch):
    monkeypatch.setattr("gates.plane.sources.csv.infer.MAX_ROWS", 2)
    write_files(tmp_path, {"t/1.csv": "a\n1\n2\n3\n", "t/2.csv": "a,c\n4,5\n"})
    assert source_for("raw", SourceSettings(files="."), tmp_path).columns("t")[1].type == "integer"
    assert read(tmp_path, {"c": "integer"}, sample={"rows": 1, "scan_rows": 2}) == {"c": [None]}


def test_a_file_with_no_header_does_not_become_rows_of_nulls(tmp_path):
    write_files(tmp_path, {"t/part-0.csv": "a,b\nx,1\n", "t/part-1.csv": "canary,2\ny,3\n"})
    for declared in ({"a": "text"}, {"a": None}, None):
        with pytest.raises(PlainError, match=r"t/part-1\.csv") as raised:
            read(tmp_path, declared)
        assert "canary" not in str(raised.value)


@pytest.mark.parametrize(
    "content", ["a\nx\n", 'a\n"x\n', "", "a\n1,2,x\n", b"PK\x03\x04", b"a\n\xcf\xf0\xe8\xe2\xe5\xf2"]
)
@pytest.mark.parametrize(
    "path",
    ["canary/a.csv", "canary.csv", "k=canary.csv", "k=canary/data_canary.csv", "k=a=canary/1.csv", "canary=/a.csv"],
)
def test_no_name_inside_a_tables_folder_shows(tmp_path, path, content):
    write_files(tmp_path, {f"t/{path}": content})
    with pytest.raises(PlainError, match=" t/") as raised:
        read(tmp_path, {"a": "integer"})
    assert "canary" not in str(raised.value)


def test_files_that_would_read_alike_are_numbered(tmp_path):
    for name, value in (("anna", "1"), ("bo", "x"), ("cy", "3")):
        write_parquet(tmp_path / f"t/{name}/{name}.parquet", f"select '{value}' as a")
    with pytest.raises(PlainError, match=r"row 1 of t/…/…\.parquet \(file 2 of 3\)"):
        read(tmp_path, {"a": "integer"})


@pytest.mark.parametrize("folder", ["orders", "orders/yr=2024"])
def test_partitions_right_inside_a_source_are_one_table(root, folder):  # noqa: F811
    write_files(root, {f"{folder}/who={quote(who)}/a.csv": "id\n1\n" for who in ("canary", "bo@example.com")})
    before = contents(root)
    made = run(init, "--files", f"raw={folder}")
    assert columns(root) == {"raw.orders": {"id": "integer", "who": "text"}}
    written = [content.decode() for path, content in contents(root).items() if path not in before]
    assert "canary" not in json.dumps([made, written, run(diff)])
    assert read(root, None, {"raw": {"files": folder}}, "raw.orders")["who"] == ["bo@example.com", "canary"]

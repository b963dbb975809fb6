import json

import duckdb
import psycopg
import pytest
import yaml
from click.testing import CliRunner

from console.cli.catalog import diff
from console.cli.init import init
from gates.errors import PlainError
from gates.project.reader import read_project
from gates.project.tree import read_folder
from tests.support.postgres import database_with, needs_postgres, new_database
from tests.support.processes import run_rl
from tests.support.projects import write_files
from tests.support.sampling import write_parquet

ORDERS = "Orders 2024\r\n\r\nOrder ID;Customer Näme;Total (€);Ordered On\r\n1;Zoë;1.234,50;31.01.2024\r\n2;Bo;7,25;\r\n"


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(command, *words):
    result = CliRunner().invoke(command, [*words, "-o", "json"], catch_exceptions=False, standalone_mode=False)
    return json.loads(result.stdout) | {"exit": result.return_value}


def columns(root):
    project = read_project(read_folder(root))
    assert project.unreadable == ()
    return {name: {column.name: column.type for column in table.columns} for name, table in project.tables.items()}


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_from_files_and_sql_to_a_passing_check(root):
    write_files(
        root,
        {
            "My Data/Order Lines.CSV": ORDERS.encode("cp1252"),
            "sql/01 Big Orders.sql": "\ufeffselect order_id, total from staging.orders where total > 100\r\n",
            "sql/staging/orders.sql": "select order_id, total, customer_näme, ordered_on from order_lines;",
            "sql/by_day.sql": "-- Daily.\ndrop view if exists x;\nCREATE VIEW reports.daily AS\n"
            "select ordered_on, count(*) as n from orders group by 1;",
        },
    )
    made = run(init, "--files", f"raw={root}/My Data", "--sql", "sql")
    assert made["models"] == ["marts.big_orders", "reports.daily", "staging.orders"]
    assert columns(root) == {
        "raw.order_lines": {
            "order_id": "integer",
            "customer_näme": "text",
            "total": "decimal(18,2)",
            "ordered_on": "date",
        }
    }
    assert yaml.safe_load((root / "plane.yml").read_text())["sources"] == {"raw": {"files": "My Data"}}
    checked = run_rl("check", "--all", "-o", "json", cwd=root)
    assert checked.returncode == 0, checked.stdout + checked.stderr
    counts = {each["model"]: each["rows_out"] for each in json.loads(checked.stdout)["gates"][2]["evidence"]["models"]}
    assert counts == {"marts.big_orders": 1, "reports.daily": 2, "staging.orders": 2}
    assert run(diff)["drift"] == []


def test_nothing_is_overwritten_and_new_tables_are_added(root):
    write_files(root, {"data/a.csv": "on,no\n1,2\n", "redline.yaml": "version: 1 # ours\n"})
    assert run(init, "--files", "raw=data")["kept"] == ["redline.yaml"]
    before = contents(root)
    with pytest.raises(PlainError, match="none is overwritten"):
        run(init, "--files", "raw=data")
    write_parquet(root / "data/b.parquet", 'select 1.5::real as "Unit Price", [1] as l')
    assert run(init)["written"] == ["catalog/raw_2.yml"]
    assert contents(root).items() > before.items()
    assert columns(root) == {
        "raw.a": {"on": "integer", "no": "integer"},
        "raw.b": {"unit_price": "real", "l": "integer[]"},
    }


def test_what_is_ambiguous_is_told_at_once_and_a_setting_settles_it(root):
    write_files(root, {"data/a.csv": "day\n03/04/2025\n", "data/b.csv": "name\nПривет\n".encode("cp1251")})
    first, second = run(init, "--files", "raw=data")["problems"]
    assert "raw.a" in first and "dates: day-first" in first
    assert "raw.b" in second and "encoding" in second
    write_files(root, {"plane.yml": {"sources": {"raw": {"files": "data", "csv": {"encoding": "cp1251"}}}}})
    assert run(init)["tables"] == ["raw.b"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--files", "raw=gone"], "the folder gone"),
        (["--files", "raw=sql"], "holds no table"),
        (["--files", "raw=data", "--files", "raw=data"], "Two sources"),
        (["--duckdb", "gone.duckdb"], "no file gone.duckdb"),
        (["--files", "raw=data", "--sql", "data"], "no .sql file"),
        (["--files", "raw=data", "--sql", "sql"], "would both make marts.m"),
    ],
)
def test_a_mistake_writes_nothing(root, words, said):
    write_files(root, {"data/a.csv": "a\n1\n", "sql/a/m.sql": "select 1", "sql/b/m.sql": "select 2"})
    before = contents(root)
    with pytest.raises(PlainError, match=said):
        run(init, *words)
    assert contents(root) == before


def test_a_duckdb_file_gives_each_of_its_schemas_but_for_what_the_sql_builds(root):
    with duckdb.connect(root / "wh.duckdb") as connection:
        connection.execute(
            'create schema s; create table s."Orders" ("Id" int, e enum(\'canary\')); create table m (a int)'
        )
    write_files(root, {"pipelines/p/m.sql": "select id as a from s.orders"})
    run(init, "--duckdb", "wh.duckdb", "--sql", "main=pipelines/p")
    assert columns(root) == {"s.orders": {"id": "integer", "e": "text"}}


@needs_postgres
def test_postgres_keeps_its_names_and_its_password_stays_out_of_the_files(root, monkeypatch):
    url = new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute('create table users (id serial, "CreatedAt" timestamptz(3), name varchar(9), n numeric)')
    made = run(init, "--postgres", f"app={url}?password=hunter2")
    assert "APP_DSN" in made["notes"][0]
    assert b"hunter2" not in b"".join(contents(root).values()) + json.dumps(made).encode()
    declared = {"id": "integer", "CreatedAt": "timestamptz(3)", "name": "varchar(9)", "n": "decimal"}
    assert columns(root) == {"app.users": declared}
    monkeypatch.setenv("APP_DSN", url)
    assert run(diff)["exit"] == 0


@needs_postgres
@pytest.mark.parametrize(("flags", "dialect"), [((), "postgres"), (("--dialect", "portable"), "portable")])
def test_postgres_gets_its_own_dialect_and_types_by_name_with_no_label(root, flags, dialect):
    url = database_with(
        "create extension citext; create type mood as enum ('canary'); create domain one as numeric(4,1);"
        "create domain two as one; create table t (a mood, b mood[], c citext, d two, e money, f int4range)"
    )
    run(init, "--postgres", f"app={url}", *flags)
    assert yaml.safe_load((root / "redline.yml").read_text())["dialect"] == dialect
    types = ["public.mood", "public.mood[]", "citext", "decimal(4,1)", "money", "int4range"]
    assert columns(root) == {"app.t": dict(zip("abcdef", types, strict=True))}
    assert b"canary" not in b"".join(contents(root).values())
    assert run(diff)["exit"] == 0


def test_the_diff_tells_every_kind_of_drift_and_no_value(root):
    tables = {
        "raw.text": {"fits": "decimal(9,2)", "bad": "integer", "worse": "date", "gone": "text"},
        "raw.typed": {"same": "long", "wider": "integer"},
        "raw.lost": {"a": "text"},
        "raw.broken": {"a": "text"},
        "other.t": {"a": "text"},
    }
    write_files(
        root,
        {
            "redline.yml": {"version": 1},
            "plane.yml": {"sources": {"raw": {"files": "data"}}},
            "catalog/raw.yml": {"tables": [{"name": name, "columns": columns} for name, columns in tables.items()]},
            "data/text.csv": "Fits,bad,worse,New One\n1,canary,canary,1\n",
            "data/broken.parquet": "canary",
            "data/extra.csv": "a\n",
        },
    )
    write_parquet(root / "data/typed.parquet", "select 1::bigint as same, 1::bigint as wider")
    found = run(diff)
    assert found["exit"] == 1
    assert "canary" not in json.dumps(found)
    assert [(each["table"], each["kind"], each["column"], each["found"]) for each in found["drift"]] == [
        ("other.t", "no_source", None, None),
        ("raw.text", "missing_column", "gone", None),
        ("raw.text", "undeclared_column", "new_one", "integer"),
        ("raw.text", "type", "bad", "text"),
        ("raw.text", "type", "worse", "text"),
        ("raw.typed", "type", "wider", "bigint"),
        ("raw.lost", "missing_table", None, None),
        ("raw.broken", "unreadable", None, None),
        ("raw.extra", "undeclared_table", None, None),
    ]
    assert len(run(diff, "--declared-only")["drift"]) == 7

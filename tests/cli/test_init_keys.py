"""`rl init` declares the primary keys of a database."""

import duckdb

from gates.project.reader import read_project
from gates.project.tree import read_folder
from tests.support.postgres import database_with, needs_postgres
from tests.support.processes import run_rl

TABLES = """
create table orders ("Order Id" integer primary key, note text unique);
create table lines (n integer, "Order" integer, primary key ("Order", n));
create table log (id integer not null);
create view recent as select * from orders;
"""


def keys_after_init(folder, *source):
    done = run_rl("init", *source, cwd=folder)
    assert done.returncode == 0, done.stderr
    project = read_project(read_folder(folder))
    assert not project.unreadable
    return {name: table.key for name, table in project.tables.items() if table.key}


def test_of_a_duckdb_file(tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as db:
        db.execute(f"{TABLES} create schema other; create table other.log (id integer primary key)")
    keys = keys_after_init(tmp_path, "--duckdb", "raw=shop.duckdb")
    assert keys == {"raw.orders": ("order id",), "raw.lines": ("order", "n")}


@needs_postgres
def test_of_postgres_but_not_where_a_table_inherits(tmp_path):
    url = database_with(
        f"{TABLES} create table parent (id integer primary key); create table child () inherits (parent)"
    )
    keys = keys_after_init(tmp_path, "--postgres", f"raw={url}")
    assert keys == {"raw.orders": ("Order Id",), "raw.lines": ("Order", "n")}

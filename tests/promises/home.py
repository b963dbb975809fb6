"""Puts the home that the release wrote back on disk, with its database in SQLite or PostgreSQL."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import psycopg

from tests.support.git import git
from tests.support.processes import ROOT

RELEASED = ROOT / "tests" / "data" / "released"


def restore_files(home):
    """Returns the repository. The git cache is left out, as it is from a backup."""
    shop = home / "demo-shop"
    shutil.copytree(RELEASED / "data", shop / "data")
    shutil.copy(RELEASED / "home" / "plane.yml", shop)
    git(shop, "init", "--quiet", "--bare", "--initial-branch=main", "shop.git")
    commits = (RELEASED / "home" / "repository.export").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=shop / "shop.git", input=commits, check=True)
    return shop / "shop.git"


def open_sqlite(home, file=":memory:"):
    database = sqlite3.connect(file)
    database.executescript((RELEASED / "home" / "sqlite.sql").read_text().replace("{HOME}", str(home)))
    return closing(database)


def rows_in(database):
    """By table: its columns, and its rows."""
    tables = database.execute("select name from sqlite_master where type = 'table' and name not like 'sqlite%'")
    cursors = {table: database.execute(f"select * from {table}") for (table,) in tables.fetchall()}
    return {table: ([each[0] for each in cursor.description], cursor.fetchall()) for table, cursor in cursors.items()}


def restore_postgres(home, url):
    """The tables that the release makes on PostgreSQL, with the rows that it wrote to SQLite."""
    with open_sqlite(home) as source, psycopg.connect(url, options="-c timezone=UTC") as target:
        target.execute((RELEASED / "home" / "postgres-schema.sql").read_text())
        for table, (columns, rows) in rows_in(source).items():
            listed = ", ".join(f'"{column}"' for column in columns)
            with target.cursor().copy(f"copy {table} ({listed}) from stdin") as copy:
                for row in rows:
                    copy.write_row(row)
        for table, last in source.execute("select name, seq from sqlite_sequence where seq > 0"):
            target.execute("select setval(pg_get_serial_sequence(%s, 'id'), %s)", (table, last))

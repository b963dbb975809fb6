import duckdb
import psycopg
import pytest

from tests.support.postgres import new_database
from tests.support.projects import shop_project

EXTRA = {"raw.docs": {"id": "smallint", "doc": "json", "tags": "text[]", "grain": "text", '"Mixed Case"': "real"}}
FILES = {"catalog/docs.yml": {"tables": [{"name": name, "columns": columns} for name, columns in EXTRA.items()]}}


def _ddl():
    yield "create schema raw; create schema hr"
    for table in shop_project(files=FILES).tables.values():
        types = [{"double": "float8"}.get(column.type, column.type) for column in table.columns]
        columns = ", ".join(f'"{column.name}" {kind}' for column, kind in zip(table.columns, types, strict=True))
        yield f"create table {table.name} ({columns})"


@pytest.fixture(scope="package")
def shop_postgres():
    with psycopg.connect(new_database(), autocommit=True) as connection:
        connection.execute(";".join(_ddl()))
        yield connection


@pytest.fixture(scope="package")
def shop_duckdb():
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute(";".join(_ddl()))
        yield connection


@pytest.fixture(scope="package")
def shop_files():
    return FILES

"""No engine here runs these dialects: the cases follow each warehouse's documented syntax."""

from pathlib import Path

import pytest
import yaml

from gates.impact.lineage import columns_read, lineage_of
from gates.project.model import Column, Project, Settings, Table
from gates.sql.schema import Schema
from tests.support.binding import marks, unmarked

BY_DIALECT = yaml.safe_load(Path(__file__).with_name("warehouses.yml").read_text(encoding="utf-8"))
TYPES = {"id": "int", "status": "string", "amount": "numeric"}
NESTED = {"items": "ARRAY<STRUCT<sku STRING, quantity INT64>>", "address": "STRUCT<city STRING>"}


def bind(dialect, sql):
    columns = tuple(Column(name, kind) for name, kind in (TYPES | NESTED).items())
    tables = [Table("orders", ("db", "raw", "orders"), columns), Table("events", ("db", "raw", "events"), None)]
    return Schema(Project(Settings(dialect), {table.name: table for table in tables})).bind(sql)


@pytest.mark.parametrize(("dialect", "case"), [(name, case) for name, cases in BY_DIALECT.items() for case in cases])
def test_each_warehouse_has_its_own_scoping(dialect, case):
    bound = bind(dialect, unmarked(case[0]))
    assert bound.query is not None
    assert [(fault.start, fault.end) for fault in bound.faults] == marks(case[0])
    names = [output.name for output in bound.outputs]
    assert case[1:] in ([], [names + ["*"] * bound.open])
    assert set(lineage_of(bound).columns) == set(names) - {None}


@pytest.mark.parametrize(
    ("dialect", "sql", "inputs"),
    [
        ("snowflake", "select f.value:sku as x from db.raw.orders, lateral flatten(input => items) f", ["items"]),
        ("snowflake", "select amount as a, a + id as x from db.raw.orders", ["amount", "id"]),
        ("bigquery", "select sku as x from db.raw.orders o, unnest(o.items)", ["items"]),
        ("bigquery", "select (select max(i.sku) from o.items i) as x from db.raw.orders o", ["items"]),
        ("redshift", "select i.sku as x from db.raw.orders o, o.items as i at n", ["items"]),
        ("databricks", "select i.sku as x from db.raw.orders lateral view explode(items) e as i", ["items"]),
        ("postgres", "with e as (select * from db.raw.events) select kind as x from e", ["kind"]),
        ("postgres", "select date_trunc(status, now()) as x from db.raw.orders", ["status"]),
    ],
)
def test_lineage(dialect, sql, inputs):
    assert sorted(column for _, column in lineage_of(bind(dialect, sql)).columns["x"]) == inputs


@pytest.mark.parametrize(
    ("sql", "read"),
    [
        ("select id from db.raw.orders where amount > 1 order by status", {"id", "amount", "status"}),
        ("with o as (select * from db.raw.orders) select id from o", {"id"}),
        ("with o as (select id from db.raw.orders) select * from o", {"id"}),
        ("select * from db.raw.orders", {None}),
        ("select count(*) from db.raw.orders", {None}),
    ],
)
def test_columns_read(sql, read):
    assert columns_read(bind("postgres", sql)) == {("orders", column) for column in read}

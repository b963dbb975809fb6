"""A finding carries the tables that its words name, since who may read it depends on them."""

import pytest

from gates.catalog.check import check_catalog
from gates.grants import EVERYTHING, Grants
from gates.project.model import Column, Model, Project, Settings, Table
from gates.project.statement import Statement
from gates.sql.schema import Schema

COLUMNS = (Column("id", "integer"), Column("reason", "text"))
TABLES = [
    Table("hr.layoffs$2025", ("hr", "layoffs$2025"), COLUMNS),
    Table("hr.Pay Bands", ("hr", "Pay Bands"), COLUMNS),
    Table("source.people", ("db", "hr", "staff"), COLUMNS),
    Table("raw.events", ("raw", "events"), None),
]


def said(sql, grants=EVERYTHING):
    texts = {"m": sql, "b": "select id from marts.c", "c": "select id from marts.m"}
    models = (Model(f"marts.{name}", ("marts", name), Statement(text, "m.sql")) for name, text in texts.items())
    project = Project(Settings("postgres"), {each.name: each for each in TABLES}, {each.name: each for each in models})
    check = check_catalog(Schema(project, grants=grants, also_visible=frozenset({"marts.m"})), ["marts.m"])
    (finding,) = check.findings + check.notes
    return finding


@pytest.mark.parametrize(
    ("sql", "mentions"),
    [
        ("select id from hr.layoffs2025", {"hr.layoffs$2025"}),
        ("select id from hr.pay_bands", {"hr.Pay Bands"}),
        ("select id from hr.staf", {"source.people"}),
        ("select reasn from hr.layoffs$2025", {"hr.layoffs$2025"}),
        ("select l.reasn from hr.layoffs$2025 l, hr.staff", {"hr.layoffs$2025"}),
        ("select id from hr.layoffs$2025, hr.staff", {"hr.layoffs$2025", "source.people"}),
        ("select a from hr.staff s(a, b, c)", {"source.people"}),
        ("select kind from raw.events", {"raw.events"}),
        ("select 1 as id from marts.b", {"marts.b", "marts.c", "marts.m"}),
        ("with orders as (select 1 as id) select id from ordrs", set()),
    ],
)
def test_what_a_finding_mentions(sql, mentions):
    assert set(said(sql).mentions) == mentions


def test_a_hidden_table_is_no_more_mentioned_than_a_missing_one():
    assert said("select id from hr.layoffs$2025", Grants(("raw.*",))).mentions == ()

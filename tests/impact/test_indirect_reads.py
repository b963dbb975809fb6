"""A read through a string or a variable is never taken for no read."""

from types import SimpleNamespace

import pytest

from gates.catalog.check import check_catalog
from gates.grants import EVERYTHING
from gates.impact.edges import Edges
from gates.impact.sides import Side
from gates.project.model import Model, Project, Settings
from gates.project.statement import Statement
from gates.sql.schema import Schema
from tests.support.impact import assessed, change_to

SPELLED_OUT = [
    ("snowflake", "select a from identifier('marts.stg')"),
    ("snowflake", "select a from IDENTIFIER ($$marts.stg$$) s"),
    ("snowflake", "select a from table('marts.stg')"),
    ("snowflake", "select a from table(to_query('select a from marts.stg'))"),
    ("snowflake", "select identifier('a') as b from marts.stg"),
    ("snowflake", "select identifier($name) as b from marts.stg"),
    ("databricks", "select a from identifier('marts.stg')"),
    ("databricks", "select a from table('marts.stg')"),
    ("duckdb", "select 1 as b where exists (from query_table(['marts.stg']))"),
    ("duckdb", "from query /* all */ ('from marts.stg')"),
    ("postgres", "select query_to_xml('table marts.stg', true, true, '') as x"),
    ("postgres", "select * from crosstab('select * from marts.stg') as c(a int, b int)"),
]
ANYTHING = [
    ("snowflake", "select a from identifier($name)"),
    ("snowflake", "select a from table($name)"),
    ("snowflake", "select a from table(result_scan('01a2'))"),
    ("databricks", "select a from identifier('marts.s' || 'tg')"),
    ("duckdb", "from query_table(getvariable('name'))"),
    ("duckdb", "from query('from query_table(''marts.s'' || ''tg'')')"),
]
DIRECT = [
    ("snowflake", "select value from marts.stg, table(flatten(input => a))"),
    ("snowflake", "select seq4() as n from table(generator(rowcount => 3)), marts.stg"),
    ("duckdb", "with query(a) as (from marts.stg) select histogram(a) as h from query"),
]


def project(dialect, reader):
    texts = {"stg": "select 1 as a", "other": "select 2 as b", "m": reader}
    models = (Model(f"marts.{name}", ("marts", name), Statement(sql, f"{name}.sql")) for name, sql in texts.items())
    return Project(Settings(dialect), {}, {model.name: model for model in models})


def unresolved_after(table, dialect, reader):
    side = Side(project(dialect, reader), SimpleNamespace(items=(), judged=(), grants=EVERYTHING))
    return [each.name for each in Edges(side, side, [], set()).leaving(table).unresolved]


@pytest.mark.parametrize(("dialect", "reader"), SPELLED_OUT + ANYTHING + DIRECT)
def test_whose_reach_is_unknown(dialect, reader):
    assert unresolved_after("marts.stg", dialect, reader) == ["marts.m"] * ((dialect, reader) not in DIRECT)
    assert unresolved_after("marts.other", dialect, reader) == ["marts.m"] * ((dialect, reader) in ANYTHING)


@pytest.mark.parametrize(("dialect", "reader"), SPELLED_OUT + ANYTHING)
def test_the_catalog_says_that_it_was_not_checked(dialect, reader):
    check = check_catalog(Schema(project(dialect, reader)), ["marts.m"])
    assert not check.findings
    assert [note.rule for note in check.notes] == ["indirect-read"]


def test_a_change_to_what_it_reads_is_not_said_to_reach_nothing():
    models = {"stg": "select id from raw.orders", "m": "select id from query_table('marts.stg')"}
    impact = assessed(models, {"stg": "select -id as id from raw.orders"}, dialect="duckdb").impact
    assert change_to(impact, "id").reach_unknown
    assert [each.name for each in impact.unresolved] == ["marts.m"]

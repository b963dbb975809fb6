"""Valid SQL of the rarer kinds passes both static gates, with the columns that the engine gives it."""

import random
import re
from pathlib import Path

import pytest
import yaml

from gates.catalog.check import check_catalog
from gates.impact.changes import changes_of
from gates.project.model import Column, Model, Project, Settings, Table
from gates.project.statement import Statement
from gates.sql.schema import Schema
from tests.support.dialect import findings
from tests.support.postgres import needs_postgres
from tests.support.sql_engines import connection, error_of

BY_DIALECT = yaml.safe_load(Path(__file__).with_name("valid.yml").read_text(encoding="utf-8"))
TYPES = {"i": "integer", "s": "text", "b": "boolean", "d": "double", "dt": "date", "ts": "timestamp"}
COLUMNS = tuple(Column(*each) for each in (TYPES | {"a": "integer[]", "j": "json"}).items())


def schema_of(sql, dialect):
    model = Model("m", ("m",), Statement(sql, "m.sql"))
    return Schema(Project(Settings(dialect), {"t": Table("t", ("t",), COLUMNS)}, {"m": model}))


@needs_postgres
@pytest.mark.parametrize(("dialect", "sql"), [(name, sql) for name, listed in BY_DIALECT.items() for sql in listed])
def test_it_passes_with_the_columns_of_the_engine(dialect, sql):
    given = [column[0].lower() for column in connection(dialect).execute(sql).description]
    schema = schema_of(sql, dialect)
    refused = findings(sql, dialect) or check_catalog(schema, ["m"]).findings
    assert [(each.construct, each.message) for each in refused] == []
    bound = schema.bound("m")
    names = [output.name for output in bound.outputs]
    assert set(names) <= set(given) if bound.open else names == given


@pytest.mark.parametrize("sql", ["unpivot t on i, nope", "pivot t on nope", "pivot t on s using sum(nope)"])
def test_the_names_in_a_pivot_statement_are_checked(sql):
    (finding,) = check_catalog(schema_of(sql, "duckdb"), ["m"]).findings
    assert (finding.rule, finding.construct, finding.column) == ("unknown-column", "nope", sql.index("nope") + 1)


@needs_postgres
@pytest.mark.parametrize("dialect", BY_DIALECT)
def test_with_a_word_left_out_no_syntax_error_passes(dialect):
    chance = random.Random(0)
    for sql in [each for each in BY_DIALECT[dialect] if not re.search("recursive|overlaps", each)] * 4:
        words = re.findall(r"'[^']*'|\w+|\S", sql)
        at = chance.randrange(len(words))
        text = " ".join(words[:at] + words[at + chance.choice((1, 2, len(words))) :])
        refused = findings(text, dialect) + check_catalog(schema_of(text, dialect), ["m"]).findings
        assert refused or "syntax error" not in str(error_of(dialect, text)), text


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("select i from t order by i using < limit 1", "select i from t order by i using > limit 1"),
        ("select s is nfc normalized as x from t", "select s is nfd normalized as x from t"),
        ("select xmlelement(name a, i) as x from t", "select xmlelement(name b, i) as x from t"),
    ],
)
def test_what_the_parser_is_not_shown_still_counts_as_a_change(before, after):
    changes = changes_of("m", schema_of(before, "postgres"), schema_of(after, "postgres"))
    assert [change.breaking for change in changes] == [True]


@pytest.mark.parametrize(
    ("sql", "keys"),
    [("pivot t on s, i in (1)", ["s"]), ("pivot t on s in (select s from t)", ["s"]), ("pivot t group by s", [])],
)
def test_a_pivot_whose_columns_depend_on_the_data_says_so(sql, keys):
    notes = check_catalog(schema_of(sql, "duckdb"), ["m"]).notes
    assert [(note.rule, note.construct) for note in notes] == [("open-pivot", key) for key in keys]

from itertools import takewhile
from pathlib import Path

import pytest
import yaml

from tests.support.postgres import needs_postgres
from tests.support.projects import cases, shop_project
from tests.support.soundness import changes_between, duckdb_engine, false_claim, postgres_engine

DIALECTS = ("portable", "duckdb", "postgres", "snowflake", "bigquery", "redshift", "databricks", "clickhouse")
EDITS, MOVES = (
    yaml.safe_load(Path(__file__).with_name(name).read_text(encoding="utf-8")) for name in ("edits.yml", "moves.yml")
)


def edits(kind):
    for name, case in (*EDITS[kind].items(), *MOVES[kind].items()):
        for dialect in list(takewhile(DIALECTS.__contains__, name.split())) or ["portable"]:
            yield pytest.param(dialect, *case, id=f"{name} in {dialect}")


def breaking(changes):
    return {change.column for change in changes if change.breaking}


@pytest.mark.parametrize(("dialect", "before", "after"), list(edits("equivalent")))
def test_a_refactor_is_proven(dialect, before, after):
    for old, new in ((before, after), (after, before)):
        changes = changes_between(old, new, dialect)
        assert {change.semantic for change in changes} == {"equivalent"}, changes[0].summary


@pytest.mark.parametrize(("dialect", "before", "after", "columns"), list(edits("breaking")))
def test_an_edit_breaks_these_columns_and_no_others(dialect, before, after, columns):
    for old, new in ((before, after), (after, before)):
        assert breaking(changes_between(old, new, dialect)) == set(columns.split())


@pytest.mark.parametrize("engine", ["duckdb", pytest.param("postgres", marks=needs_postgres)])
def test_the_refactors_give_the_same_results(engine):
    with (duckdb_engine if engine == "duckdb" else postgres_engine)() as connection:
        for case in edits("equivalent"):
            dialect, before, after = case.values
            if dialect in ("portable", engine):
                assert false_claim(connection, before, after, ()) is False, case.id


@pytest.mark.parametrize("case", cases("semantic").values(), ids=cases("semantic"))
def test_edits_of_the_shop(case):
    changes = changes_between(case["before"], case["after"], tables=shop_project().tables)
    assert changes
    assert bool(breaking(changes)) == (case["expect"] != "equivalent")
    assert breaking(changes) >= set(case.get("changed", ()))
    assert not {change.column for change in changes} & set(case.get("unchanged", ()))

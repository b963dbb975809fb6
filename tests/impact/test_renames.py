"""A column renamed together with its readers."""

import pytest

from tests.support.impact import assessed, change_to, reached

STAGED = "select id, status, amount{} from raw.orders"
TOTAL = "select status, sum({}) as revenue from marts.{} group by status"
MODELS = {"stg": STAGED.format(""), "total": TOTAL.format("amount", "stg"), "top": "select * from marts.total"}
RENAMED = {"stg": STAGED.format(" as gross"), "total": TOTAL.format("gross", "stg")}


def breaking(impact):
    return {f"{each.model.removeprefix('marts.')}.{each.column}" for each in impact.changes if each.breaking}


def test_the_readers_are_proven_the_same_and_are_not_reached():
    impact = assessed(MODELS, RENAMED).impact
    assert breaking(impact) == {"stg.amount", "stg.gross"}
    assert change_to(impact, "revenue").semantic == "equivalent"
    assert reached(*impact.changes, kind="model") == {}


def test_the_name_is_followed_through_a_star_that_is_not_edited():
    models = MODELS | {"all": "select * from marts.stg where amount > 0", "total": TOTAL.format("amount", "passed")}
    models["passed"] = "select * from marts.all"
    edits = RENAMED | {"all": "select * from marts.stg where gross > 0", "total": TOTAL.format("gross", "passed")}
    impact = assessed(models, edits).impact
    assert breaking(impact) == {"stg.amount", "stg.gross", "all.amount", "all.gross"}
    assert set(reached(*impact.changes)) == {"all.gross", "passed.gross", "passed.amount"}


@pytest.mark.parametrize(
    "edits",
    [
        {"stg": STAGED.format(" * 2 as gross")},
        {"stg": STAGED.format(" as gross") + " where id > 1"},
        {"stg": "select id, status, id as gross, amount as net from raw.orders"},
        {"total": TOTAL.format("gross + 1", "stg")},
    ],
    ids=["its value changes too", "its rows change too", "another column takes the name", "the reader changes too"],
)
def test_more_than_a_new_name_reaches_the_end(edits):
    impact = assessed(MODELS, RENAMED | edits).impact
    assert "total.revenue" in breaking(impact)
    assert "top.revenue" in reached(*impact.changes)


def test_a_change_upstream_passes_through_the_new_name():
    models = MODELS | {"raw": STAGED.format(""), "stg": "select id, status, amount from marts.raw"}
    edits = {"raw": STAGED.format(" + 1 as amount"), "stg": "select id, status, amount as gross from marts.raw"}
    impact = assessed(models, RENAMED | edits).impact
    assert "top.revenue" in reached(change_to(impact, "amount", "marts.raw"))


@pytest.mark.parametrize(
    "reader",
    [
        "select to_json(s) as k from marts.stg s",
        "select count(*) as k from marts.stg natural join (select 1 as gross) x",
        "select count(*) as k from (select * from marts.stg union by name select 1 as gross)",
    ],
)
def test_a_reader_to_which_the_name_matters_is_reached(reader):
    for edited in ({}, {"named": f"{reader} -- edited"}):
        impact = assessed(MODELS | {"named": reader}, RENAMED | edited, dialect="duckdb").impact
        assert "named.k" in {*reached(*impact.changes), *breaking(impact)}


def test_a_name_that_ends_up_in_a_value_is_a_change():
    packed = "select struct_pack({}) as k from marts.stg"
    edits = RENAMED | {"packed": packed.format("gross")}
    assert "packed.k" in breaking(
        assessed(MODELS | {"packed": packed.format("amount")}, edits, dialect="duckdb").impact
    )


@pytest.mark.parametrize(
    ("declared", "config", "is_proven"),
    [
        ("decimal(12,2)", {}, True),
        ("decimal(12,0)", {}, False),
        ("decimal(12,2)", {"materialized": "incremental"}, False),
    ],
    ids=["the same type", "another type", "a table that keeps its old rows"],
)
def test_the_stored_column_must_be_the_same(declared, config, is_proven):
    def staged(sql, **column):
        return {"sql": sql, "config": config, "columns": {"id": "bigint", "status": "text", **column}}

    models = MODELS | {"stg": staged(MODELS["stg"], amount="decimal(12,2)")}
    impact = assessed(models, RENAMED | {"stg": staged(RENAMED["stg"], gross=declared)}).impact
    assert ("total.revenue" not in breaking(impact)) == is_proven

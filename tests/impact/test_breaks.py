from dataclasses import replace

import pytest
import yaml

from gates.impact.assess import assess
from gates.project.model import ColumnTest
from gates.project.proposal import Request
from gates.project.propose import read_proposal
from tests.support.impact import assessed, change_to, reached
from tests.support.projects import SHOP, shop_tree

STG = {"stg": "select id, status, amount from raw.orders"}
DROPPED = {"stg": "select id, status from raw.orders"}
READER = {"m": "select id,\n  sum(amount) as total\nfrom marts.stg group by 1"}


def places(impact):
    return [(each.file.rpartition("/")[2], each.line, each.column, each.rule) for each in impact.breaks]


def catalog(edit):
    tables = {table["name"]: table for table in yaml.safe_load((SHOP / "catalog.yml").read_text())["tables"]}
    edit(tables)
    return {"catalog/raw.yml": {"tables": list(tables.values())}}


def test_a_dropped_column_breaks_its_reader_and_reaches_on():
    assessment = assessed(STG | READER | {"top": "select total from marts.m"}, DROPPED)
    impact = assessment.impact
    assert places(impact) == [("m.sql", 2, 7, "unknown-column")]
    assert set(reached(change_to(impact, "amount"))) == {"m.total", "top.total"}
    assert assessment.breaks_of(change_to(impact, "amount")) == impact.breaks
    assert impact.breaks[0].instead == "Keep amount in marts.stg, or change this model to do without."
    assert not impact.unresolved


def test_a_break_is_blamed_on_the_change_that_causes_it():
    models = STG | {"m": "select amount from marts.stg where id > 1"}
    assessment = assessed(models, {"stg": "select -id as id, status, note from raw.orders"})
    assert [change.column for change in assessment.impact.changes if assessment.breaks_of(change)] == ["amount"]


def test_through_a_star_and_into_a_semantic_model():
    files = {"semantic/s.yml": "name: sales\ntable: marts.all\nmeasures:\n  sold: sum(amount)\n"}
    impact = assessed(STG | {"all": "select * from marts.stg"}, DROPPED, files).impact
    assert places(impact) == [("s.yml", 4, 13, "unknown-column")]
    assert set(reached(change_to(impact, "amount"))) == {"all.amount", "sales.sold"}


def test_readers_changed_to_suit_are_no_break():
    edits = {"stg": "select id, amount as gross from raw.orders", "m": READER["m"].replace("amount", "gross")}
    assert assessed(STG | READER, edits).impact.breaks == ()


@pytest.mark.parametrize("edit", [{"m": READER["m"] + " -- tidied"}, {"m": None, "new": READER["m"]}])
def test_touching_or_renaming_the_reader_does_not_hide_the_break(edit):
    impact = assessed(STG | READER, DROPPED | edit).impact
    assert [place[1:] for place in places(impact)] == [(2, 7, "unknown-column")]
    assert reached(change_to(impact, "amount"), kind="model")


def test_a_removed_model():
    impact = assessed(STG | READER | {"n": "select count(*) as n from marts.stg"}, {"stg": None}).impact
    assert places(impact) == [("m.sql", 3, 6, "unknown-table"), ("n.sql", 1, 27, "unknown-table")]
    assert set(reached(*impact.changes, kind="model")) == {"m", "n"}


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda tables: tables["raw.orders"]["columns"].pop("amount"), [("stg.sql", 1, 20, "unknown-column")]),
        (lambda tables: tables.pop("raw.orders"), [("stg.sql", 1, 32, "unknown-table")]),
        (lambda tables: tables["raw.orders"]["columns"].pop("note"), []),
        (lambda tables: tables["raw.orders"]["columns"].update(id="text"), [("typed.sql", 1, 8, "type-mismatch")]),
        (lambda tables: tables["raw.orders"]["columns"].update(id="integer"), []),
    ],
)
def test_an_edit_of_the_catalog(edit, expected):
    models = STG | {"typed": {"sql": "select id from marts.stg", "columns": {"id": "bigint"}}}
    impact = assessed(models, {}, edited_files=catalog(edit)).impact
    assert places(impact) == expected
    assert ("stg" in reached(*impact.changes, kind="model")) >= bool(expected)


def test_a_new_column_can_break_a_reader():
    models = STG | {
        "joined": "select name from marts.stg s join raw.customers c on c.id = s.id",
        "starred": {"sql": "select * from marts.stg", "columns": {"id": None, "status": None, "amount": None}},
    }
    impact = assessed(models, {"stg": "select id, status, amount, note as name from raw.orders"}).impact
    assert places(impact) == [("joined.sql", 1, 8, "ambiguous-column"), ("starred.sql", 1, 8, "extra-output")]
    assert set(reached(change_to(impact, "name"), kind="model")) == {"joined", "starred"}


def test_a_name_of_no_weight_still_breaks_and_reaches():
    impact = assessed(STG | {"m": "select id from marts.stg order by amount"}, DROPPED).impact
    assert len(impact.breaks) == 1 and set(reached(change_to(impact, "amount"))) == {"m.id"}


def test_what_was_broken_before_is_not_this_changes_doing():
    models = STG | {"m": "select nope, status from marts.stg", "both": "select nope, amount from marts.stg"}
    assert places(assessed(models, DROPPED).impact) == [("both.sql", 1, 14, "unknown-column")]


def test_a_cycle():
    impact = assessed(STG | READER, {"stg": "select id, 1 as amount from marts.m"}).impact
    assert ("stg.sql", 1, 29, "cycle") in places(impact)


def test_a_dbt_test_on_a_column_that_is_gone():
    models = STG | {"all": "select * from marts.stg"}
    proposal = read_proposal(Request(shop_tree(models | DROPPED), shop_tree(models)))
    tests = tuple(ColumnTest("not_null", "marts.all", column, "schema.yml", 7) for column in ("id", "amount", "never"))
    sides = {side: replace(getattr(proposal, side), tests=tests) for side in ("base", "head")}
    assessment = assess(replace(proposal, **sides))
    assert places(assessment.impact) == [("schema.yml", 7, 1, "broken-test")]
    assert assessment.breaks_of(change_to(assessment.impact, "amount")) == assessment.impact.breaks


def test_a_column_that_is_called_as_its_table_cannot_go_unnoticed():
    models = {"net": "select id, amount as net from raw.orders", "m": "select id from marts.net where net > 40"}
    impact = assessed(models, {"net": "select id, amount as total from raw.orders"}).impact
    assert places(impact) == [("m.sql", 1, 32, "unknown-column")]

"""Tests that dbt answers as it compiles, from tables that a change has not rebuilt yet."""

import duckdb
import pytest

from gates.project.proposal import Request
from gates.project.propose import read_proposal
from tests.support.dbt import DbtProject

OF_TYPE, EXISTS = "expect_column_values_to_be_in_type_list", "expect_column_to_exist"
BUILT = "select 'AMOUNT' as relation_column, 'BIGINT' as relation_column_type"
TYPED = "with found as ({}) select * from found where relation_column_type not in ('BIGINT', 'DECIMAL(8,2)')"
EDIT = {"paid": "select * from {{ ref('stg_orders') }}"}


def project(name, compiled, models=None, adapter="duckdb", **arguments):
    made = DbtProject(models, adapter)
    made.test(name, "paid", column_name="amount", **arguments)
    node = made.manifest["nodes"][f"test.shop.{name}"]
    node["compiled_code"], node["test_metadata"]["namespace"] = compiled, "dbt_expectations"
    return made


def proposed(base, head):
    artifacts = {"base_artifacts": base.artifacts(), "head_artifacts": head.artifacts()}
    return read_proposal(Request(head.tree(), base.tree(), **artifacts))


def failures(test, columns):
    with duckdb.connect() as db:
        db.execute("attach ':memory:' as warehouse; create schema warehouse.prod")
        db.execute(f"create table warehouse.prod.paid({columns})")
        return len(db.execute(test.statement.text).fetchall())


@pytest.mark.parametrize("found", [BUILT, ""], ids=["built", "not built"])
def test_a_type_is_asked_of_the_table_even_if_it_is_empty(found):
    proposal = proposed(project(OF_TYPE, TYPED.format(BUILT)), project(OF_TYPE, TYPED.format(found), EDIT))
    test = proposal.head.data_tests[OF_TYPE]
    assert [failures(test, f"amount {kind}") for kind in ("bigint", "numeric(8,2)", "text", "int")] == [0, 0, 1, 1]
    assert not proposal.judged_tests and not proposal.unchecked


def test_a_column_is_asked_of_the_table_though_the_compile_missed_it():
    missed = project(EXISTS, "select -1 as place")
    test = proposed(missed, missed).head.data_tests[EXISTS]
    assert failures(test, "amount int") == 0
    with pytest.raises(duckdb.BinderException):
        failures(test, "other int")


@pytest.mark.parametrize(
    ("name", "compiled", "more"),
    [
        ("has_three_columns", "select 3 as found where found <> 3", {}),
        ("columns_match", "with found as () select * from found", {}),
        (EXISTS, "select 1 as place where place <> 1", {"column_index": 2}),
        (OF_TYPE, TYPED.format(BUILT), {"adapter": "postgres"}),
    ],
)
def test_any_other_is_unchecked_when_its_model_changes(name, compiled, more):
    base = project(name, compiled, **more)
    proposal = proposed(base, project(name, compiled, EDIT, **more))
    assert [(each.name, each.reason) for each in proposal.unchecked] == [("paid", "dbt_test")]
    assert not proposal.head.data_tests and not proposed(base, base).unchecked


def test_one_that_spells_its_table_otherwise_is_run():
    respelled = project("positive", "select * from prod.paid where amount < 0")
    assert "positive" in proposed(respelled, respelled).head.data_tests

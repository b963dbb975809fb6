"""Statements at and past the limits, in the real sandbox."""

import pytest

from gates.dialect.check import refusals
from gates.sandbox.process import Sandbox
from gates.sql.parse import MAX_BYTES

WITHIN = {
    "subqueries": "select * from (" * 150 + "select 1 as x" + ") as s" * 150,
    "brackets": "select " + "(" * 150 + "1" + ")" * 150 + " as x",
    "calls": "select " + "abs(" * 150 + "1" + ")" * 150 + " as x",
    "cases": "select " + "case when b then 1 else " * 150 + "0" + " end" * 150 + " as x from t",
    "long_or": "select i from t where " + " or ".join(f"i = {n}" for n in range(5000)),
    "long_union": " union all ".join(f"select {n} as x" for n in range(2000)),
    "a_megabyte": "select i from t where s in (" + ", ".join(f"'{n:030}'" for n in range(32_000)) + ")",
}
PAST = {
    "bytes": "select 1 as x -- " + "x" * MAX_BYTES,
    "subqueries": "select * from (" * 20_000 + "select 1 as x" + ") as s" * 20_000,
    "backtracking": "select " + "date(" * 40 + "dt" + ")" * 40 + " as x from t",
    "signs": "select " + "not " * 400_000 + "b as x from t",
}


@pytest.fixture(scope="module")
def sandbox():
    sandbox = Sandbox(["gates.dialect.check"], memory=2 * 1024**3)
    yield sandbox
    sandbox.close()


@pytest.mark.parametrize("name", WITHIN)
def test_a_large_statement_passes(sandbox, name):
    assert sandbox.call(refusals, WITHIN[name], "portable", seconds=120) == ()


@pytest.mark.parametrize("name", PAST)
def test_past_a_limit_is_one_finding(sandbox, name):
    assert [rule for rule, _ in sandbox.call(refusals, PAST[name], "portable", seconds=120)] == ["limits"]

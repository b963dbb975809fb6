"""A seed is refused for a long text only where the engine is known to refuse it."""

import pytest

from gates.impact.seeds import seed_faults
from gates.project.model import Column, Seed, Table
from gates.report.finding import Finding
from gates.report.unchecked import Unchecked


@pytest.mark.parametrize(("dialect", "found"), [("postgres", [Finding]), ("duckdb", []), ("clickhouse", [Unchecked])])
def test_a_text_that_is_longer_than_its_type(dialect, found):
    table = Table("codes", ("codes",), (Column("code", "varchar(2)"),), "codes.csv", seed=Seed("code\nabc\n"))
    assert [type(each) for each in seed_faults(None, table, dialect)] == found

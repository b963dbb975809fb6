import pytest

from tests.support.binding import findings, marks, unmarked
from tests.support.projects import cases

CASES = cases("catalog")


@pytest.mark.parametrize("name", CASES)
def test_each_mark_has_a_finding_and_nothing_else_does(name):
    sql = CASES[name]["sql"]
    lines = unmarked(sql).splitlines(keepends=True)
    found = findings(sql, CASES[name].get("target"))
    starts = [sum(map(len, lines[: finding.line - 1])) + finding.column - 1 for finding in found]
    assert len(starts) == len(marks(sql))
    assert all(left <= start < right for start, (left, right) in zip(starts, marks(sql), strict=True))

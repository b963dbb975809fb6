"""Each edit keeps the results, but the new SQL fails on an engine where the old does not. Undoing it is proven."""

import psycopg
import pytest

from tests.support.postgres import needs_postgres, new_database
from tests.support.soundness import changes_between, results

JOINED = "select x.n from u1a x join u2a y on x.k = y.k where {}"
GROUPED = "select y.n from u1a x join (select k, sum(6 / k) as n from u2a {} group by k) y on x.k = y.k where x.k > 0"
EDITS = {
    "a division on other rows": (JOINED.format("6 % x.k > 1"), JOINED.format("6 % x.k > 1 and 6 % y.k > 1")),
    "a guard that is implied later": (GROUPED.format("where k > 0"), GROUPED.format("")),
    "a literal as a key": ("select k from u1a group by k", "select k from u1a group by k, 'x'"),
    "types that do not compare": (
        "select k from u1s",
        "select k from u1s union all select k from u1s where false and v > 5",
    ),
    "a sum of text that is not read": ("select k from u1s", "select k from u1s, (select sum(v) as n from u1s) y"),
}


def is_proven(before, after):
    return not any(change.breaking for change in changes_between(before, after))


@pytest.mark.parametrize(("before", "after"), EDITS.values(), ids=EDITS)
def test_a_new_way_to_fail_is_not_proven(before, after):
    assert not is_proven(before, after)
    assert is_proven(after, before)


@needs_postgres
def test_they_do_fail():
    with psycopg.connect(new_database(), autocommit=True) as engine:
        for table, row in (("u1a", "1 as k, 1 as n"), ("u2a", "0 as k"), ("u1s", "1 as k, 'a' as v")):
            engine.execute(f"create table {table} as select {row}")
        for name, (before, after) in EDITS.items():
            assert results(engine, before), name
            assert results(engine, after) is None, name


def test_a_division_after_all_the_filters_leaves_them_free_to_change():
    ratio = "select n / k as r from u1a x where {}"
    assert is_proven(ratio.format("k in (select k from u2a)"), ratio.format("exists (select from u2a where k = x.k)"))

"""A setting and the SQL that needs it take two changes, and the finding says so."""

import pytest

from gates.judging import chain
from gates.judging.settings_edit import TAKES_TWO
from gates.project.proposal import Request
from tests.support.projects import shop_tree

OLD = {"a": "select id from raw.orders"}


def advice(head, base):
    return [finding.instead for gate in chain.judge(Request(head, base), None).gates for finding in gate.findings]


@pytest.mark.parametrize(
    ("settings", "sql"),
    [
        ({"functions": ["to_euro"]}, "select to_euro(amount) as euros from raw.orders"),
        ({"functions": ["mood"]}, "select cast(note as mood) as m from raw.orders"),
        ({"dialect": "duckdb"}, "select ifnull(amount, 0) as paid from raw.orders"),
        ({"search_path": ["raw"]}, "select id from orders"),
    ],
)
def test_in_one_change_it_is_refused_and_in_two_it_passes(settings, sql):
    before, first, both = shop_tree(OLD), shop_tree(OLD, **settings), shop_tree(OLD | {"b": sql}, **settings)
    assert advice(both, before) == [TAKES_TWO]
    assert advice(first, before) == advice(both, first) == []


def test_what_the_edit_would_not_mend_keeps_its_own_advice():
    head = shop_tree({"b": "select to_euro(amount) as a, to_yen(amount) as b from raw.orders"}, functions=["to_euro"])
    declared, undeclared = advice(head, shop_tree(OLD))
    assert (declared, "declare it under `functions`" in undeclared) == (TAKES_TWO, True)

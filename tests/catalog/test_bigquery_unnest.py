"""No engine here runs BigQuery: these follow its documented rules for UNNEST."""

import pytest

from gates.impact.lineage import lineage_of
from tests.catalog.test_warehouses import bind


@pytest.mark.parametrize(
    ("sql", "made_of"),
    [
        ("select items as x from db.raw.orders o, unnest(o.items) as items", "items"),
        ("select status as x from db.raw.orders o, unnest([o.amount]) as status", "amount"),
        ("select o.status as x from db.raw.orders o, unnest([o.amount]) as status", "status"),
        ("select n as x from db.raw.orders o, o.items as i with offset as n", "items"),
        ("select i.sku as x from db.raw.orders o left join o.items i with offset", "items"),
    ],
)
def test_the_alias_of_an_unnest(sql, made_of):
    bound = bind("bigquery", sql)
    assert bound.resolved
    assert list(lineage_of(bound).columns["x"]) == [("orders", made_of)]

import pytest
from sqlglot import exp

from gates.sql.parse import parse

CASES = [
    (exp.Column, 'select 1 + «o."Total Amount"» from o'),
    (exp.Column, "select «o.*» from o"),
    (exp.Table, "select 1 from «raw.orders as o» where true"),
    (exp.Alias, "select a, «cast(b as double precision) as c» from t"),
    (exp.Cast, "select «cast(null as text)» as a, b from t"),
    (exp.Cast, "select 1 + «(a + b)::numeric(10, 2)» from t"),
    (exp.Cast, "select «date '2024-01-01'» from t"),
    (exp.DataType, "select cast(a as «double precision») from t"),
    (exp.Case, "select «case when a then null else null end» as c from t"),
    (exp.If, "select case «when a is null then null» else 2 end from t"),
    (exp.Coalesce, "select 'größe 李雷', «ifnull(a, null)» from t"),
    (exp.Count, "select «count(*)» from t"),
    (exp.Extract, "select «extract(year from a)» from t"),
    (exp.Div, "select «sum(a) / count(*)» as r from t"),
    (exp.Not, "select 1 from t where «not (a or b)» and c"),
    (exp.Is, "select 1 from t where «a is not null» and c"),
    (exp.Neg, "select «-a» from t"),
    (exp.Null, "select a, true, «null» as b from t"),
    (exp.CurrentDate, "select a, «current_date» as b from t"),
    (exp.Interval, "select a + «interval '1 day'» as b from t"),
    (exp.Window, "select «sum(a) over (order by b rows between 1 preceding and current row)» from t"),
    (exp.Ordered, "select a from t order by «a desc nulls first», b"),
    (exp.Where, "select a from t «where a > 1» group by a"),
    (exp.Group, "select a from t «group\nby a» having true"),
    (exp.Limit, "select a from t order by a «limit 5»;"),
    (exp.Join, "select 1 from t «left outer join u on true» where a"),
    (exp.Subquery, "select 1 from «(select a from t) as s»"),
    (exp.Exists, "select 1 from t where «exists (select from u)»"),
    (exp.CTE, "with «c as (select 1 as a)» select a from c"),
    (exp.Union, "with c as («select null union all select a from t») select * from c"),
    (exp.Select, "-- note\n«select null» ;"),
]


@pytest.mark.parametrize(("kind", "marked"), CASES)
def test_a_span_is_the_whole_construct(kind, marked):
    parsed = parse(marked.replace("«", "").replace("»", ""), "portable")
    assert parsed.span(parsed.tree.find(kind)) == (marked.index("«"), marked.index("»") - 1)


def test_equal_nodes_have_their_own_places():
    parsed = parse("select coalesce(null, a, null) from t", "portable")
    assert [parsed.span(node) for node in parsed.tree.find_all(exp.Null)] == [(16, 20), (25, 29)]

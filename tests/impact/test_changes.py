import pytest

from gates.grants import Grants
from gates.impact.equivalence import compare
from gates.project.model import Table
from tests.support.impact import assessed
from tests.support.projects import shop_project
from tests.support.soundness import changes_between

SHOP = shop_project().tables
UNKNOWN = {"raw.orders": Table("raw.orders", ("raw", "orders"), None)}
JOINED = "select o.id from orders o {} customers c on c.id = o.customer_id"


def told(changes):
    return {change.column: change.semantic or change.kind for change in changes}


def edited(before, after, **options):
    return assessed({"m": before}, {"m": after}, **options).impact.changes


@pytest.mark.parametrize(
    ("before", "after", "summary"),
    [
        (JOINED.format("left join"), JOINED.format("join"), "the join to customers went from LEFT to INNER"),
        ("select o.id from orders o", JOINED.format("left join"), "a LEFT join to customers was added"),
        ("select amount from orders", "select amount as gross from orders", "amount is now called gross"),
        ("select id from orders", "select id from orders where is_gift", "the filter `is_gift` was added"),
        (
            "select id from orders where is_gift and quantity > 5",
            "select id from orders where is_gift and quantity -- at least\n >= 5",
            "the filter went from `quantity > 5` to `quantity >= 5`",
        ),
        (
            "select id from orders",
            "select id from payments",
            "it no longer reads raw.orders; it now reads raw.payments; id went from orders.id to payments.id",
        ),
        ("select status from orders", "select distinct status from orders", "DISTINCT (status) was added"),
        (
            "select id from orders order by 1 limit 5",
            "select id from orders order by 1 limit 6",
            "the limit went from `5` to `6`",
        ),
        (
            "select 1 as a union all select 1",
            "select 1 as a union select 1",
            "the set operation went from UNION ALL to UNION",
        ),
        (
            "with c as (select amount as x from orders) select * from c",
            "with c as (select amount - discount as x from orders) select * from c",
            "x went from orders.amount to `amount - discount`",
        ),
        (
            "select sum(x) as x from (select amount * 2 as x from orders) c",
            "select sum(x) as x from (select amount * 3 as x from orders) c",
            "an input of x went from `amount * 2` to `amount * 3`",
        ),
        (
            "select quantity from orders",
            "select quantity::text as quantity from orders",
            "the type of quantity went from integer to text; quantity went from orders.quantity to `quantity::text`",
        ),
    ],
)
def test_summaries(before, after, summary):
    assert {change.summary for change in changes_between(before, after, tables=SHOP)} == {summary}


def test_only_touched_columns_are_listed():
    before = "select id, not (is_gift and quantity > 2) as x, amount, note from raw.orders"
    after = "select id, not is_gift or quantity <= 2 as x, amount * 2 as amount, status from raw.orders"
    changes = edited(before, after)
    assert told(changes) == {"x": "equivalent", "amount": "meaning_changed", "status": "added", "note": "removed"}
    assert not any(change.rows for change in changes)


def test_a_declared_type_counts_and_its_spelling_does_not():
    def declared(kind):
        return {"sql": "select amount from raw.orders", "columns": {"amount": kind}}

    assert told(edited(declared("decimal(12,2)"), declared("decimal(12,0)"))) == {"amount": "type_changed"}
    assert edited(declared("decimal(12,2)"), declared("NUMERIC(12, 2)")) == ()
    assert edited("select amount from raw.orders", declared("decimal(12,2)")) == ()


def test_a_sources_columns_change_too():
    def catalog(**columns):
        return {"catalog/more.yml": {"tables": [{"name": "raw.more", "columns": columns}]}}

    impact = assessed({}, {}, catalog(a="integer", b="text", c="text"), catalog(a="bigint", b="text", d="text")).impact
    assert told(impact.changes) == {"a": "type_changed", "c": "removed", "d": "added"}


@pytest.mark.parametrize(
    "after", ["select id,, amount from raw.orders", "select id, amount from", "select id, amount from raw.gone"]
)
def test_sql_that_is_not_understood_is_never_safe(after):
    changes = edited("select id, amount from raw.orders", after)
    assert {change.semantic for change in changes} == {"indeterminate"}
    assert told(changes).keys() >= {"id", "amount"}


def test_a_hidden_table_and_a_missing_one_give_the_same_changes():
    grants = Grants(("raw.*", "marts.*"))
    hidden, missing = (
        [
            (each.column, each.semantic, each.summary)
            for each in edited("select id from raw.orders", f"select * from hr.{name}", grants=grants)
        ]
        for name in ("salaries", "nothing")
    )
    assert hidden == missing
    assert "salar" not in str(hidden)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("select a from orders", "with s as (select * from orders) select a from s", {"a": "equivalent"}),
        ("select a, b from orders", "select a, b * 2 as b from orders", {"b": "meaning_changed"}),
        ("select * from orders", "SELECT *\nFROM orders", {"*": "equivalent"}),
        ("select * from orders", "select * from orders where a", {"*": "indeterminate"}),
        ("select a from orders", "select * from orders", {"a": "indeterminate", "*": "indeterminate"}),
    ],
)
def test_a_source_whose_columns_are_unknown(before, after, expected):
    assert told(changes_between(before, after, "snowflake", UNKNOWN)) == expected


def test_logic_past_the_budget_is_compared_as_written(monkeypatch):
    monkeypatch.setattr(compare, "MAX_STEPS", 20_000)
    # The first list fixes an order of the variables in which the second takes exponential space.
    sizes = range(24)
    either = " or ".join(f"a = {n} and b = {n}" for n in sizes)
    query = f"select {{}} as x, s from t1 where a in ({', '.join(map(str, sizes))}) and ({either})"
    assert told(changes_between(query.format("a"), query.format("b"))) == {"x": "indeterminate"}


def test_a_spent_budget_is_indeterminate(monkeypatch):
    monkeypatch.setattr(compare, "MAX_STEPS", 5000)
    doubling = ", ".join(f"c{n + 1} as (select x.a from c{n} x, c{n} y)" for n in range(30))
    query = f"with c0 as (select a from t1), {doubling} select {{}} from c30"
    (change,) = changes_between(query.format("a"), query.format("c30.a"))
    assert (change.semantic, change.rows) == ("indeterminate", True)
    assert "budget" in change.summary


def test_a_long_case_keeps_its_arms_in_order():
    simple, searched = ([f"when {test}{n} then {n % 3}" for n in range(50)] for test in ("", "a >= "))
    case = "select case {} end as x from t1".format
    long_form = " ".join(searched).replace(">=", "=")
    assert told(changes_between(case("a " + " ".join(simple)), case(long_form + " else null"))) == {"x": "equivalent"}
    assert told(changes_between(case(" ".join(searched)), case(" ".join(searched[::-1])))) == {"x": "meaning_changed"}


def test_a_long_list_is_proven():
    values = [str(n) for n in range(1000)]
    before, after = (f"select a from t1 where a in ({', '.join(each)})" for each in (values, values[::-1]))
    assert told(changes_between(before, after)) == {"a": "equivalent"}

"""Examples for edits, each held against a DuckDB of the test's own."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import duckdb
import pytest
import yaml

from gates.grants import Grants
from gates.judging import chain
from gates.judging.examples import SEARCHES, with_examples
from gates.project.proposal import Request
from gates.report.visibility import cut_for
from tests.support.postgres import needs_postgres
from tests.support.projects import SHOP, shop_tree

LINES = (Path(__file__).parent / "edits.txt").read_text().splitlines()[1:]
CATALOG = yaml.safe_load((SHOP / "catalog.yml").read_text())


def versions(line):
    return [re.sub(r"\[\[(.*?)(?<!\|)\|(?!\|)(.*?)\]\]", rf"\{side}", line) for side in (1, 2)]


def searched(old, new, files=None, **settings):
    settings = {"dialect": "duckdb", **settings}
    request = Request(shop_tree(old | new, files, **settings), shop_tree(old, files, **settings))
    return with_examples(chain.examine(request, gates=False).report, request)


def one(line, files=None, others=None, **settings):
    old, new = versions(line)
    return searched({"m": old, **(others or {})}, {"m": new}, files, **settings).impact


def with_tests(**by_table):
    tables = [table | by_table.get(table["name"].split(".")[-1], {}) for table in CATALOG["tables"]]
    return {"catalog/raw.yml": CATALOG | {"tables": tables}}


def records(rows):
    return [dict(zip(rows.columns, row, strict=True)) for row in rows.rows]


@pytest.fixture(scope="module")
def judge():
    """Whether two statements differ on some rows."""
    database = duckdb.connect()
    database.sql("create schema raw; create schema hr")
    for table in CATALOG["tables"]:
        columns = (
            f"{name} {kind if isinstance(kind, str) else kind['type']}" for name, kind in table["columns"].items()
        )
        database.sql(f"create table {table['name']} ({', '.join(columns)})")

    def differ(statements, tables):
        database.begin()
        for name, rows in tables.items():
            for row in rows:
                marks = ", ".join("?" * len(row))
                database.execute(f"insert into {name} ({', '.join(row)}) values ({marks})", list(row.values()))
        old, new = (Counter(database.sql(sql).fetchall()) for sql in statements)
        database.rollback()
        return old != new

    return differ


@pytest.mark.parametrize("line", LINES)
def test_an_edit_gets_a_true_example_from_which_no_row_can_go(line, judge):
    impact, statements = one(line), [sql.replace("now()", "1") for sql in versions(line)]
    assert impact.examples, impact.no_example
    (example,) = impact.examples
    tables = {name: records(rows) for name, rows in example.tables.items()}
    assert judge(statements, tables)
    for name, rows in tables.items():
        assert not any(judge(statements, tables | {name: rows[:at] + rows[at + 1 :]}) for at in range(len(rows)))
    assert any(change.confirmed for change in impact.changes)
    if "now()" not in line:
        for sql, rows in ((example.sql_before, example.before), (example.sql_after, example.after)):
            assert Counter(duckdb.sql(f"select columns(*)::text from ({sql})").fetchall()) == Counter(rows.rows)


def test_it_shows_the_boundary_and_only_the_columns_that_matter():
    (example,) = one("select sum(amount) as total from raw.orders where shipped_on [[<=|<]] '2024-03-31'").examples
    assert records(example.tables["raw.orders"]) == [{"amount": "10", "shipped_on": "2024-03-31"}]
    assert (example.before.rows, example.after.rows) == ((("10.00",),), ((None,),))
    assert (example.differing_columns, example.engine) == (("total",), "duckdb")


def test_a_null_that_makes_the_difference_is_shown():
    (example,) = one("select id, quantity * [[discount|coalesce(discount, 0)]] as off from raw.orders").examples
    assert records(example.tables["raw.orders"]) == [{"discount": None, "quantity": "1"}]


def test_the_same_edit_gives_the_same_example_in_another_process():
    first = [one(line).examples for line in LINES[43:46]]
    SEARCHES.close()
    assert [one(line).examples for line in LINES[43:46]] == first


def test_only_what_the_example_shows_is_confirmed():
    impact = one("select amount * [[2|3]] as a, [[quantity + id + 1|id + 1 + quantity]] as b, id from raw.orders")
    assert {change.column: (change.semantic, change.confirmed) for change in impact.changes} == {
        "a": ("meaning_changed", True),
        "b": ("meaning_changed", False),
    }


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("select [[quantity + id + 1|id + 1 + quantity]] as a from raw.orders", "none_found"),
        # Whichever row comes first is the engine's whim, and no difference of the edit.
        ("select status from raw.orders qualify row_number() over (order by [[id * 0|id - id]]) = 1", "none_found"),
        ("select id from raw.orders where random() < [[0.5|0.6]]", "by_chance"),
        ("select id from raw.orders [[using sample 50 percent|using sample 60 percent]]", "by_chance"),
        ("select tax(amount, [[1|2]]) as a from raw.orders", "not_runnable"),
    ],
)
def test_with_no_example_it_says_why_and_confirms_nothing(line, reason):
    impact = one(line, functions=["tax"])
    assert ([each.reason for each in impact.no_example], impact.examples) == ([reason], ())
    assert [change.confirmed for change in impact.changes if change.breaking] == [False]


def test_an_edit_that_is_proven_or_only_adds_a_column_is_not_searched():
    for line in ("select id from raw.orders where [[amount > 1|1 < amount]]", "select id[[|, amount]] from raw.orders"):
        impact = one(line)
        assert (impact.examples, impact.no_example, impact.example_search) == ((), (), "done")


def test_the_rows_obey_keys_and_tests():
    tests = [
        {"not_null": ["status", "quantity"]},
        {"accepted_values": {"column": "status", "values": ["new", "paid"]}},
        {"expression": "quantity > 40 and amount < quantity"},
        {"relationships": {"column": "customer_id", "to": "raw.customers", "field": "id"}},
    ]
    files = with_tests(orders={"key": ["id"], "tests": tests}, customers={"key": ["id"]})
    joined = "from raw.orders o left join raw.customers c on c.id = o.customer_id"
    (example,) = one(f"select sum([[|distinct ]]amount) as total, max(country) as last {joined}", files).examples
    orders, customers = records(example.tables["raw.orders"]), example.tables.get("raw.customers")
    assert len({row["id"] for row in orders}) == len(orders) == 2
    assert all(row["status"] in ("new", "paid") and float(row["amount"]) < int(row["quantity"]) > 40 for row in orders)
    assert {row.get("customer_id") for row in orders} <= {
        None,
        *(row["id"] for row in (customers and records(customers)) or ()),
    }

    (example,) = one(f"select o.id {joined.replace('left ', '[[left |]]')}", files).examples
    assert records(example.tables["raw.orders"])[0].get("customer_id") is None
    # No rows that keep to the tests tell these apart.
    for line in ("select count([[*|status]]) as n from raw.orders", f"select o.id [[from raw.orders o|{joined}]]"):
        assert one(line, files).examples == ()


def test_the_declared_type_of_the_model_has_its_say():
    def example(old, new):
        models = (
            {"m": {"sql": f"select {sql} as a from raw.orders", "columns": {"a": kind}}} for sql, kind in (old, new)
        )
        return searched(*models).impact.examples

    assert example(("amount", "decimal(12,2)"), ("amount + 0.0001", "decimal(12,2)")) == ()
    (found,) = example(("amount", "decimal(12,2)"), ("amount", "decimal(12,1)"))
    assert float(found.before.rows[0][0]) != float(found.after.rows[0][0])


def test_an_input_that_is_a_model_gets_the_types_that_the_engine_gives_it():
    staged = {"staged": "select id, strptime(status, '%Y') as moment, list_value(id, 2) as pair from raw.orders"}
    (example,) = one("select id from marts.staged where year(moment) [[>|>=]] 2020", others=staged).examples
    assert records(example.tables["marts.staged"]) == [{"moment": "2020-01-01"}]
    assert example.tables["marts.staged"].types == ("timestamp",)
    assert "input: ref('staged')" in example.dbt_unit_test


@needs_postgres
def test_only_the_dialects_own_engine_confirms():
    line = "select quantity / [[2|2.0]] as half from raw.orders"
    (example,) = one(line, dialect="postgres").examples
    assert (example.engine, example.before.rows, float(example.after.rows[0][0])) == ("postgres", (("0",),), 0.5)
    assert one(line).examples == ()


def test_examples_are_cut_to_the_viewers_grants():
    old, new = versions("select id from raw.orders[[| where id in (select employee_id from hr.salaries)]]")
    report = searched({"m": old}, {"m": new})
    assert len(cut_for(report, Grants(("marts.*", "raw.*", "hr.*"))).impact.examples) == 1
    assert cut_for(report, Grants(("marts.*", "raw.*"))).impact.examples == ()


def test_old_sql_on_a_table_that_the_author_may_not_see_is_not_run():
    old, new = "select employee_id as id from hr.salaries", "select id from raw.orders"
    request = Request(shop_tree({"m": new}), shop_tree({"m": old}))
    request = replace(request, grants=Grants(("marts.*", "raw.*")))
    impact = with_examples(chain.examine(request, gates=False).report, request).impact
    assert (impact.examples, [each.reason for each in impact.no_example]) == ((), ["not_runnable"])
    assert "salaries" not in str(impact.no_example)

"""A dbt project with tests of every kind. Those that dbt fails are named `bad_…`, and those that warn `warn_…`."""

import yaml


def unit(name, model, given, expect, **more):
    def rows(each):
        return {"rows": each} if isinstance(each, list) else each

    inputs = [{"input": call, **rows(each)} for call, each in given.items()]
    return {"name": name, "model": model, "given": inputs, "expect": rows(expect), **more}


def sql(text):
    return {"format": "sql", "rows": text}


def generic(kind, name, arguments=None, **config):
    return {kind: {"name": name, "config": config, **({"arguments": arguments} if arguments else {})}}


ORDERS = "ref('orders')"
PAID = [{"id": 1, "status": "paid", "amount": 5}, {"ID": 2, "status": "paid", "amount": "2.506"}, {"id": 3}]
FIRST, LATER = ({"macros": {"is_incremental": each}} for each in (False, True))
UNITS = [
    unit("dicts", "paid", {ORDERS: PAID}, [{"id": 2, "amount": 2.51}, {"id": 1, "amount": 5}]),
    unit("bad_value", "paid", {ORDERS: PAID}, [{"id": 2, "amount": 2.5}, {"id": 1, "amount": 5}]),
    unit("twice", "paid", {ORDERS: PAID}, [{"status": "paid"}, {"status": "paid"}]),
    unit("bad_once", "paid", {ORDERS: PAID}, [{"status": "paid"}]),
    unit("nulls", "paid", {ORDERS: PAID[:1]}, [{"id": 1, "day": None}]),
    unit("nothing_in", "paid", {ORDERS: []}, []),
    unit("bad_nothing_out", "paid", {ORDERS: PAID}, []),
    unit("bad_given_column", "paid", {ORDERS: [{"nope": 1}]}, []),
    unit("bad_expected_column", "paid", {ORDERS: PAID[:1]}, [{"nope": 1}]),
    unit("bad_no_input", "paid", {}, []),
    unit("quotes", "upper", {ORDERS: [{"status": "it's\\"}]}, [{"loud": "IT'S\\"}]),
    unit("dates", "upper", {ORDERS: [{"day": "2024-02-28"}]}, [{"next": "2024-02-29"}]),
    unit("csv", "paid", {ORDERS: {"format": "csv", "rows": "id,status,day\n7,paid,\n"}}, [{"id": 7, "day": None}]),
    unit("files", "paid", {ORDERS: {"format": "csv", "fixture": "some"}}, {"format": "csv", "fixture": "ids"}),
    unit("sql", "total", {ORDERS: sql("select 2 as amount union all select 3")}, sql("select 5 as total, 2 as n")),
    unit("bad_sql", "total", {ORDERS: sql("select 2 as amount")}, sql("select 5 as total, 1 as n")),
    unit("bad_sql_column", "total", {ORDERS: sql("select 2 as amount")}, sql("select 2 as total")),
    unit("inlined", "counted", {"ref('large')": {"format": "sql", "fixture": "two"}}, [{"n": 2}]),
    unit("stars", "stacked", {ORDERS: [{"status": "a"}], "ref('paid')": [{"id": 4}]}, [{"id": None}, {"id": 4}]),
    unit("seed_rows", "orders", {"ref('raw_orders')": {}}, [{"id": 1}, {"id": 2}, {"id": 2}, {"id": 3}]),
    unit("first", "ledger", {ORDERS: [{"id": 1}]}, [{"id": 1}], overrides=FIRST),
    unit("later", "ledger", {ORDERS: [{"id": 1}, {"id": 5}], "this": [{"id": 2}]}, [{"id": 5}], overrides=LATER),
    unit("overridden", "upper", {ORDERS: [{"id": 1}]}, [{"factor": 3}], overrides={"vars": {"factor": 3}}),
]
ID_TESTS = [
    "not_null",
    generic("unique", "bad_unique"),
    generic("unique", "filtered", where="id <> 2"),
    generic("unique", "warn_severity", severity="warn"),
    generic("unique", "under_both", warn_if=">1", error_if=">1"),
    generic("unique", "warn_under_one", error_if=">1"),
    generic("unique", "only_warn_if_counts", severity="warn", warn_if=">1"),
    generic("unique", "bad_calc", fail_calc="sum(n_records)", error_if=">1"),
    generic("unique", "off", enabled=False),
    generic("accepted_values", "warn_limited", {"values": [9]}, limit=2, error_if=">2"),
    generic("relationships", "bad_link", {"to": "ref('paid')", "field": "id"}),
    generic("positive", "own_macro"),
]
CONTRACT = [
    {"name": "id", "data_type": "integer", "constraints": [{"type": "primary_key"}]},
    {"name": "n", "data_type": "bigint", "constraints": [{"type": "check", "expression": "n < 3"}]},
]
MODELS = [
    {"name": "orders", "columns": [{"name": "id", "data_tests": ID_TESTS}]},
    {"name": "large", "columns": [{"name": "id", "data_tests": ["not_null"]}]},
    {"name": "per_id", "config": {"materialized": "table", "contract": {"enforced": True}}, "columns": CONTRACT},
]
FILES = {
    "dbt_project.yml": "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}\n",
    "profiles.yml": """
shop:
  target: prod
  outputs:
    prod: {type: duckdb, path: shop.duckdb}
    ci: {type: duckdb, path: shop.duckdb, schema: ci}
""",
    "redline.yml": "version: 1\ndbt: {}\n",
    "seeds/raw_orders.csv": "id,status,amount,day\n1,paid,10,2024-01-01\n2,open,5,2024-01-02\n"
    "2,open,6,2024-01-02\n3,paid,7,2024-01-03\n",
    "macros/positive.sql": "{% test positive(model, column_name) %}"
    "select * from {{ model }} where {{ column_name }} <= 0{% endtest %}\n",
    "models/orders.sql": "select id, status, cast(amount as decimal(8,2)) as amount, day from {{ ref('raw_orders') }}",
    "models/paid.sql": "with o as (select * from {{ ref('orders') }})\nselect * from o where status = 'paid' -- why",
    "models/upper.sql": "select upper(status) as loud, day + 1 as next, {{ var('factor', 2) }} as factor "
    "from {{ ref('orders') }}",
    "models/total.sql": "select sum(amount) as total, count(*) as n from {{ ref('orders') }}",
    "models/large.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('orders') }} where amount > 6",
    "models/counted.sql": "select count(*) as n from {{ ref('large') }}",
    "models/stacked.sql": "select * from {{ ref('orders') }} union all select * from {{ ref('paid') }}",
    "models/per_id.sql": "select id, count(*) as n from {{ ref('orders') }} group by id",
    "models/ledger.sql": "{{ config(materialized='incremental', unique_key='id') }}\n"
    "select distinct id from {{ ref('orders') }}\n"
    "{% if is_incremental() %}where id > (select max(id) from {{ this }}){% endif %}",
    "models/schema.yml": yaml.safe_dump({"models": MODELS, "unit_tests": UNITS}, sort_keys=False),
    "tests/bad_singular.sql": "select id, amount * 2 from {{ ref('orders') }} where amount > 6",
    "tests/singular.sql": "select * from {{ ref('total') }} where total < 0",
    "tests/fixtures/some.csv": "id,status\n1,paid\n2,open\n",
    "tests/fixtures/ids.csv": "id\n1\n",
    "tests/fixtures/two.sql": "select 1 as id union all select 2 as id",
}

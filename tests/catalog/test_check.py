import pytest

from gates.catalog.check import check_catalog
from gates.common.serial import to_json
from gates.grants import Grants
from gates.sql.schema import Schema
from gates.sql.types import Family, family
from tests.support.binding import checked, findings
from tests.support.projects import shop_project


def said(sql, target=None, **settings):
    return [(each.rule, each.message, each.instead) for each in findings(sql, target, **settings)]


@pytest.mark.parametrize(
    ("sql", "instead"),
    [
        ("select amout from raw.orders", "Did you mean amount?"),
        ("select o.country from raw.orders o join raw.customers c on true", "Did you mean c.country?"),
        ("select id from raw.orders o, raw.customers c", "Write o.id or c.id."),
        ("select orders.id from raw.orders o", "That table is called o here."),
        ('select "Amount" from raw.orders', "Did you mean amount?"),
        ("select id from raw.ordres", "Did you mean raw.orders?"),
        ("select id from orders", "Did you mean raw.orders?"),
        ("with totals as (select 1 as x) select x from total", "Did you mean totals?"),
        ("select id from raw.zebras", None),
        ("select 1 as x from hr.salarie", None),
        ("select 1 as x from salaries", None),
    ],
)
def test_hints_come_from_visible_names(sql, instead):
    assert [each.instead for each in findings(sql)] == [instead]


@pytest.mark.parametrize("sql", ["select salary, nope from {}", "select * from {} s join raw.orders using (salary)"])
def test_hidden_and_missing_are_the_same_but_for_the_name(sql):
    hidden, missing = (
        str(to_json(checked({"m": {"sql": sql.format(table), "columns": {"salary": "date"}}}))).replace(table, "")
        for table in ("hr.salaries", "hr.salariez")
    )
    assert hidden == missing and "unknown-table" in hidden


def test_a_visible_model_has_its_true_columns_whatever_it_reads():
    models = {"pay": "select * from hr.salaries", "m": "select salary, nope from marts.pay"}
    check = checked(models, judged=["m"])
    assert ([each.construct for each in check.findings], check.tables) == (["nope"], ("marts.pay",))


def test_models_of_one_change_read_each_other_without_a_grant():
    models = {"a": "select id from raw.orders", "b": "select id from marts.a"}
    assert checked(models, Grants(("raw.*",))).findings == ()
    assert [each.rule for each in checked(models, Grants(("raw.*",)), judged=["b"]).findings] == ["unknown-table"]


def test_a_fault_upstream_does_not_cascade():
    models = {"a": "select * from raw.nope", "b": "select x from marts.a", "c": "select nope from raw.orders"}
    check = checked(models | {"d": {"sql": "select nope from marts.c", "columns": {"nope": "date"}}})
    assert [each.model for each in check.findings] == ["marts.a", "marts.c"]
    assert [(each.model, each.rule) for each in check.notes] == [("marts.b", "columns-unknown")]


@pytest.mark.parametrize("columns", [None, {"id": "long"}])
def test_cycles(columns):
    reads = {"a": "b", "b": "c", "c": "a", "below": "a", "self": "self"}
    models = {name: {"sql": f"select id from marts.{read}", "columns": columns} for name, read in reads.items()}
    found = checked(models).findings
    assert [(each.model[6:], each.rule, each.column) for each in found] == [
        (name, "cycle", 16) for name in ("a", "b", "c", "self")
    ]
    assert found[0].message == "marts.a reads marts.b, which reads marts.c, which reads marts.a."


def test_a_cycle_through_a_hidden_model_does_not_name_it():
    models = {"a": "select id from marts.b", "b": "select id from marts.secret", "secret": "select id from marts.a"}
    (finding,) = checked(models, Grants(("marts.b",)), judged=["a"]).findings
    assert finding.message == "marts.a reads marts.b, which depends on it in turn."


@pytest.mark.parametrize(
    ("expression", "fitting", "refused"),
    [
        ("quantity", ["smallint", "long", "decimal(3,0)", "real", "geometry"], ["text", "boolean", "date"]),
        ("amount", ["numeric", "double precision"], ["bigint"]),
        ("weight", ["float"], ["decimal(38,10)"]),
        ("shipped_on", ["timestamp", "timestamp with time zone"], ["string", "time"]),
        ("ordered_at", ["timestamptz", "datetime"], ["date"]),
        ("quantity / 2", ["integer", "decimal", "double"], ["text"]),
        ("avg(quantity)", ["decimal(9,2)", "double"], ["date", "integer", "bigint"]),
        ("avg(quantity) * 100", ["decimal(9,2)", "double"], ["bigint"]),
        ("amount / 2", ["decimal(9,2)", "double"], ["bigint"]),
        ("extract(epoch from ordered_at)", ["decimal(18,6)", "double"], ["bigint"]),
        ("sum(id)", ["bigint"], []),
        ("count(*)", ["long"], ["integer"]),
        ("array[quantity]", ["bigint[]"], ["text[]", "integer"]),
        ("my_function(id)", ["date", "integer"], []),
    ],
)
def test_types(expression, fitting, refused):
    declared = {f"c{index}": kind for index, kind in enumerate(fitting + refused)}
    sql = f"select {', '.join(f'{expression} as {name}' for name in declared)} from raw.orders"
    assert [declared[each.construct.rpartition(" ")[2]] for each in findings(sql, declared)] == refused


def test_a_dialect_of_one_engine_knows_more_types():
    sql, target = "select quantity / 2 as half from raw.orders", {"half": "integer"}
    assert said(sql, target, dialect="postgres") == []
    assert (
        said(sql, target, dialect="duckdb")[0][1] == "half is double, and marts.m declares integer, which is narrower."
    )


def test_lost_scale_is_a_note():
    columns = {"amount": "decimal(18,0)", "discount": "decimal(5,2)", "square": "decimal(18,3)"}
    check = checked(
        {"m": {"sql": "select amount, discount, amount * amount as square from raw.orders", "columns": columns}}
    )
    assert (check.findings, [each.construct for each in check.notes]) == ((), ["amount", "amount * amount as square"])


def test_a_star_cannot_bring_in_a_column_with_no_name():
    assert [each[0] for each in said("select * from (select id + 1 from raw.orders) s")] == ["unnamed-output"]


def test_a_misspelt_output_is_one_fault():
    assert [each[0] for each in said("select amout from raw.orders", {"amount": None})] == ["unknown-column"]


def test_an_output_of_the_wrong_name():
    assert said("select amount as totl from raw.orders", {"total": None}) == [
        ("extra-output", "marts.m declares no column totl.", "Call it total."),
        (
            "missing-output",
            "marts.m declares the column total, and no output has that name.",
            "Select it, or take it out of columns.",
        ),
    ]


def test_either_spelling_fills_a_column_declared_with_capitals():
    assert said('select id as "OrderId" from raw.orders', {"OrderId": "long"}) == []
    assert said("select id as OrderId from raw.orders", {"OrderId": "long"}) == []


def test_the_search_path_passes_over_what_is_hidden():
    check = checked({"m": "select id from orders, salaries"}, search_path=["hr", "raw"])
    assert ([each.construct for each in check.findings], check.tables) == (["salaries"], ("raw.orders",))


def test_a_semantic_models_fault_is_placed_in_its_yaml():
    files = {"semantic/s.yml": "name: sales\ntable: raw.orders\nmeasures:\n  sold: sum(amout)\n"}
    (finding,) = check_catalog(Schema(shop_project(files=files)), ["sales"]).findings
    assert (finding.file, finding.line, finding.column, finding.construct) == ("semantic/s.yml", 4, 13, "amout")


@pytest.mark.parametrize(
    ("text", "dialect", "expected"),
    [
        ("Character Varying (12)", "portable", Family.TEXT),
        ("timestamp(3) with time zone", "postgres", Family.TIMESTAMP),
        ("INT", "bigquery", Family.LONG),
        ("NUMBER(38,0)", "snowflake", Family.NUMBER),
        ("array<struct<a int>>", "databricks", Family.ARRAY),
        ("variant", "snowflake", None),
    ],
)
def test_families(text, dialect, expected):
    assert family(text, dialect) is expected

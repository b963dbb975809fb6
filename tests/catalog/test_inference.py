"""Whatever the binder calls certain must be so on each engine of the dialect."""

import re
from itertools import product

import duckdb
import psycopg
import pytest

from gates.sql.schema import Schema
from gates.sql.types import NUMBERS, Family, parse_type
from tests.support.postgres import needs_postgres
from tests.support.projects import shop_project

TABLES = "raw.orders o, raw.payments p, raw.docs d"
VALUES = [
    *("d.id", "quantity", "o.id", "amount", "weight", '"Mixed Case"', "note", "is_gift", "tags", "doc"),
    *("shipped_on", "ordered_at", "paid_at", "interval '1 day'", "1", "3000000000", "1.234", "1e3", "'1'", "null"),
    *("(select sum(quantity) from raw.orders)", "(quantity / 2)"),
]
OF_ONE = [
    *("-({})", "abs({})", "round({})", "round({}, 1)", "ceil({})", "floor({})", "sqrt({})", "ln({})", "sign({})"),
    *(f"{name}({{}}) over ()" for name in ("sum", "avg", "min", "max", "count", "stddev", "var_pop", "array_agg")),
    *("lag({}) over ()", "first_value({}) over ()", "bool_or({}) over ()", "string_agg({}, ',') over ()"),
    *("upper({})", "trim({})", "length({})", "substring({} from 1 for 2)", "left({}, 1)", "md5({})", "reverse({})"),
    *("replace({}, 'a', 'b')", "split_part({}, ',', 1)", "position('a' in {})", "concat_ws(',', {})", "array[{}]"),
    *("date_trunc('month', {})", "extract(year from {})", "extract(epoch from {})", "date_part('day', {})"),
    *("{} is null", "not {}", "{} in ('1')", "{} like 'a'", "{} between '1' and '2'", "(select {})", "power({}, 2)"),
]
OF_TWO = [
    *("{} + {}", "{} - {}", "{} * {}", "{} / {}", "{} % {}", "{} || {}", "concat({}, {})"),
    *("coalesce({}, {})", "nullif({}, {})", "greatest({}, {})", "case when is_gift then {} else {} end"),
    *("lag({}, 1, {}) over ()", "(select {} union all select {})"),
]
TYPES = [
    *("smallint", "int", "int8", "numeric", "decimal(7,3)", "numeric(5)", "real", "float", "float(3)", "float8"),
    *("double precision", "text", "varchar(3)", "bool", "date", "timestamp", "timestamptz", "time", "interval"),
    *("timestamp with time zone", "uuid", "json", "bytea", "int[]", "hugeint", "uinteger"),
]
EXPRESSIONS = [
    *VALUES,
    *("row_number() over ()", "ntile(2) over ()", "percent_rank() over ()", "current_date", "now()", "-2147483648"),
    *(f"cast(null as {kind})" for kind in TYPES),
    *(form.format(value) for form, value in product(OF_ONE, VALUES)),
    # Every third pair, another third for each form, keeps this quick.
    *(form.format(*pair) for at, form in enumerate(OF_TWO) for pair in [*product(VALUES, VALUES)][at % 3 :: 3]),
]


def duckdb_type(connection, sql):
    try:
        return str(connection.sql(sql).types[0])
    except duckdb.Error:
        return None


def postgres_type(connection, sql):
    if connection.pgconn.prepare(b"", sql.encode()).status != psycopg.pq.ExecStatus.COMMAND_OK:
        return None
    oid = connection.pgconn.describe_prepared(b"").ftype(0)
    info = connection.adapters.types.get(oid)
    return info.regtype if info.oid == oid else f"{info.regtype}[]"


def holds(claim, real):
    if real is None or real.family not in (NUMBERS if claim.family is Family.NUMBER else {claim.family}):
        return False
    if claim.family is Family.NUMBER and real.narrowest < claim.narrowest:
        return False
    if claim.element and not holds(claim.element, real.element):
        return False
    unsized = [re.sub(r"\(.*\)", "", str(kind).replace("varchar", "text")) for kind in (claim, real)]
    return (claim.name is None or unsized[0] == unsized[1]) and (
        None in (claim.scale, real.scale) or claim.scale == real.scale
    )


@needs_postgres
def test_no_certain_type_is_wrong(shop_duckdb, shop_postgres, shop_files):
    schemas = {
        name: Schema(shop_project(files=shop_files, dialect=name)) for name in ("portable", "duckdb", "postgres")
    }
    wrong, certain = [], 0
    for expression in EXPRESSIONS:
        sql = f"select {expression} as x from {TABLES}"
        claims = {name: outputs[0].type for name, schema in schemas.items() if (outputs := schema.bind(sql).outputs)}
        if not any(claims.values()):
            continue
        real = {"duckdb": duckdb_type(shop_duckdb, sql), "postgres": postgres_type(shop_postgres, sql)}
        for dialect, claim in claims.items():
            answers = [real[engine] for engine in schemas[dialect].profile.runs_on]
            if claim is not None and None not in answers:
                certain += 1
                if not all(holds(claim, parse_type(each.replace("FLOAT", "real"))) for each in answers):
                    wrong.append(f"{dialect}: {expression} is {answers}, not {claim} {claim.scale}")
    assert not wrong, "\n".join(wrong)
    assert certain > 2000


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("count(*)", "bigint"),
        ("sum(quantity)", "long"),
        ("sum(id)", "number"),
        ("sum(amount * quantity)", "decimal"),
        ("avg(quantity)", "number"),
        ("quantity / 2", "number"),
        ("weight * 2", "double"),
        ("ordered_at - ordered_at", "interval"),
        ("shipped_on - shipped_on", "number"),
        ("shipped_on + 1", "date"),
        ("shipped_on + interval '1 day'", "timestamp"),
        ("extract(epoch from ordered_at)", "number"),
        ("coalesce(shipped_on, '2024-01-01')", "date"),
        ("case when is_gift then 1 else id end", "bigint"),
        ("status || '-' || id", "text"),
        ("amount > 1", "boolean"),
        ("null", "None"),
        ("my_function(id)", "None"),
    ],
)
def test_what_is_certain_in_portable(expression, expected):
    assert str(Schema(shop_project()).bind(f"select {expression} from raw.orders").outputs[0].type) == expected

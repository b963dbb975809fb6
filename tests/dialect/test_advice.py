"""What the advice says to write gives, on both engines, what the original gives on an engine that has it."""

from datetime import date, datetime
from decimal import Decimal

import pytest

from gates.dialect import advice
from gates.dialect.allowed.entries import entries
from tests.support.dialect import findings
from tests.support.postgres import needs_postgres
from tests.support.sql_engines import error_of, rows

pytestmark = needs_postgres
ENGINES = ("duckdb", "postgres")
DATA = """(select id, a, b, p, s, w, cast(ts as timestamp) as ts, cast(j as json) as j, l, m from (values
    (1, 7, 2, true, 'anna SMITH-jones o''neil 3rd', 'n', '2024-02-29 13:14:15.5', '{"key": 1, "a": {"b": 2}}',
        array[1, 2], array[3]),
    (2, -7, 3, false, 'élan ÉCOLE,b', 'É', '2023-01-01', '{"key": null}', array[7, null], array[1]),
    (3, 0, 2, null, '', '', '2024-12-30 23:59:59', '{"other": 1}', cast(array[] as integer[]), null),
    (4, null, 5, true, ' x,x ', ',', null, '{}', null, array[2]),
    (5, 12, null, false, null, 'x', '1969-12-31 01:00', null, array[2], array[2]),
    (6, 2, 4, true, 'xx', 'x', '2024-06-15', '{"key": "v"}', array[2, 2], array[2])
) as v(id, a, b, p, s, w, ts, j, l, m)) as data"""
ARGUMENTS = {"x": "a", "y": "b", "z": "id", "n": "id", "condition": "p", "text": "s", "part": "w", "moment": "ts"}
ARGUMENTS |= {"fraction": "0.5", "array": "l", "others": "m", "zone": "'UTC'", "digits": "'1'", "unit": "'day'"}
ARGUMENTS |= {"document": "'{}'"}
IN_ITS_DOMAIN = {"log2": "log2(id)"}
UNORDERED = {"any_value", "arbitrary", "group_concat", "listagg", "string_agg", "list"}


def plain(value):
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, datetime | date):
        return value.isoformat()
    return round(float(value), 6) if isinstance(value, int | float | Decimal) else value


def query(expression, source=DATA):
    return f"select {expression} as x from {source}"


def differences(original, replacement, source=DATA):
    """None if no engine has the original."""
    judges = [engine for engine in ENGINES if error_of(engine, query(original, source)) is None]
    if not judges:
        return None
    wanted = [plain(rows(engine, query(original, source))) for engine in judges]
    given = {
        engine: error_of(engine, query(replacement, source)) or plain(rows(engine, query(replacement, source)))
        for engine in ENGINES
    }
    return {engine: (result, wanted) for engine, result in given.items() if result not in wanted}


def advised(expression):
    (finding,) = findings(query(expression))
    return finding.instead


def test_each_replacement_of_a_call():
    wrong, judged = {}, 0
    for name, parameters, _ in advice.rewrites():
        original = f"{name}({', '.join(ARGUMENTS[each] for each in parameters)})"
        original = IN_ITS_DOMAIN.get(name, original) if len(parameters) == 1 else original
        replacement = advised(original).removeprefix("Write ").removesuffix(".").replace("sort_key", "id")
        # Where the original leaves the order open, the advice picks one.
        source = f"(select * from {DATA} order by {'s' if 'text' in parameters else 'a'}) as data"
        found = differences(original, replacement, source if name in UNORDERED else DATA)
        judged += found is not None
        wrong |= {original: found} if found else {}
    assert wrong == {}
    assert judged > 70


@pytest.mark.parametrize("expression", ["100 / log2(id + 1)", "ends_with(s, w) = p", "div(a, b) ^ 2", "1 + len(s)"])
def test_a_replacement_holds_together_beside_an_operator(expression):
    (finding,) = findings(query(expression))
    replacement = finding.instead.removeprefix("Write ").removesuffix(".")
    assert differences(expression, expression.replace(finding.construct, replacement)) == {}


@pytest.mark.parametrize(
    ("operator", "original", "advice_is", "replacement"),
    [
        ("?", "coalesce(j::jsonb ? 'key', false)", "(j -> 'key') IS NOT NULL", "{}"),
        ("@?", "coalesce(j::jsonb @? '$.key', false)", "(j -> 'key') IS NOT NULL", "{}"),
        ("?|", "coalesce(j::jsonb ?| array['key', 'a'], false)", "(j -> 'key') IS NOT NULL", "{0} OR {0}"),
        ("?&", "coalesce(j::jsonb ?& array['key'], false)", "(j -> 'key') IS NOT NULL", "{0} AND {0}"),
        ("#>>", "j #>> '{a,b}'", "j -> 'a' ->> 'b'", "{}"),
        ("#>", "(j #> '{a,b}')::text", "j -> 'a' -> 'b'", "({})::text"),
        ("//", "a // b", "(a - a % b) / b", "{}"),
        ("**", "a ** b", "power(a, b)", "{}"),
        ("#", "a # b", "(a | b) - (a & b)", "{}"),
    ],
)
def test_each_replacement_of_an_operator(operator, original, advice_is, replacement):
    assert advice_is in entries("operators")[operator].instead
    assert not findings(query(replacement.format(advice_is)))
    assert differences(original, replacement.format(advice_is)) == {}

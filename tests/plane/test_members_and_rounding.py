"""How structs, maps and rounded quotients compare."""

from contextlib import closing

import pyarrow as pa
import pytest

from gates.plane.compare import rounding
from gates.plane.compare.results import compare, fresh_key
from gates.plane.engines.common_types import kind_of
from gates.plane.engines.duckdb.engine import DuckDB
from gates.plane.engines.interface import Bounds, Load, Opening, Result, ResultColumn


@pytest.fixture(scope="module")
def engine():
    with closing(DuckDB(Opening(Bounds(60, 2**28, 100, 2**20)))) as engine:
        yield engine


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("{'a': 1, 'b': 'x'}", "{'B': 'x', 'a': 1.00}", True),
        ("{'a': 0.1::double + 0.2}", "{'a': 0.3}", True),
        ("{'a': date '2024-01-01'}", "{'a': timestamp '2024-01-01'}", True),
        ("map([1, 2], ['a', null])", "map([2.0, 1.0], [null, 'a'])", True),
        ("[{'a': [1, null]}, null]", "[{'a': [1.0, null]}, null]", True),
        ("{'a': 1, 'b': 'x'}", "(1, 'x')", True),
        ("null::struct(a int)", "null::int", True),
        ("{'a': 1}", "{'a': '1'}", False),
        ("{'a': 1}", "{'b': 1}", False),
        ("{'a': null::int}", "null::struct(a int)", False),
        ("{'a': 9007199254740993}", "{'a': 9007199254740992}", False),
        ("{'a': 1, 'b': 2}", "{'a': 2, 'b': 1}", False),
        ("{'a': 1, 'b': 'x'}", "(2, 'x')", False),
        ("map([1, 2], ['a', 'b'])", "map([1, 2], ['b', 'a'])", False),
        ("map([]::int[], []::int[])", "null::map(int, int)", False),
        ("[{'a': 1}, {'a': 2}]", "[{'a': 2}, {'a': 1}]", False),
        ("[{'key': 1, 'value': 2}]", "map([1], [2])", False),
        ("{'a': 1}", """'{"a":"1"}'""", False),
    ],
)
def test_members_compare_as_columns_do(engine, one, other, is_same):
    results = [engine.run(f"select {each} as v", ()) for each in (one, other)]
    assert compare(*results, fresh_key()).matched == compare(*results[::-1], fresh_key()).matched == is_same


@pytest.mark.parametrize(
    "value",
    [
        """{'a, "b"': 'NULL', 'c': '\\x00\\xFF'::blob, 'd': [12345678901234567890.123456789]}""",
        "{'e': 'x'::enum('x', 'y,)'), 'f': 1}",
        "[map([{'k': 1}], [interval '1 day']), null]",
    ],
)
def test_a_reader_gets_them_whole(engine, value):
    result = engine.run(f"select {value} as v", ())
    engine.load(Load(("t",), result.rows.rename_columns(["v"]), (result.columns[0].common_type,)))
    assert engine.run(f"select v is not distinct from {value} as same from t", ()).rows[0].to_pylist() == ["true"]
    engine.drop(("t",))


def column(kind, *texts, rounds=False):
    described = ResultColumn("v", kind_of(kind.replace("NUMERIC", "DECIMAL")), False, "", kind, rounds)
    return Result((described,), pa.table({"v": pa.array(texts, pa.string())}))


@pytest.mark.parametrize(
    ("rounded", "other", "scale"),
    [
        (column("DECIMAL(16,6)", "0.666667", None, rounds=True), column("DOUBLE", None, "0.6666666666666666"), 6),
        (column("DECIMAL(16,6)", "0.666667", rounds=True), column("NUMERIC", "0.66666666666666666667"), 6),
        (column("DECIMAL(16,6)", "0.666667", rounds=True), column("DECIMAL(16,8)", "0.66666667", rounds=True), 6),
        (column("DECIMAL(16,6)", "-0.000003", rounds=True), column("DOUBLE", "-2.4999999999999998e-06"), 6),
        (column("DECIMAL(16,6)", "0.666666", rounds=True), column("DOUBLE", "0.6666666666666666"), None),
        (column("DECIMAL(16,5)", "0.66667", rounds=True), column("DOUBLE", "0.6666666666666666"), None),
        (column("DECIMAL(16,6)", "0.666667", rounds=True), column("DECIMAL(16,8)", "0.66666667"), None),
        (column("DECIMAL(16,6)", "0.666667"), column("DOUBLE", "0.6666666666666666"), None),
        (column("DECIMAL(16,6)", "0.666667", rounds=True), column("DOUBLE", "inf"), None),
    ],
)
def test_a_rounded_quotient_matches_at_its_scale_if_that_has_six_places(rounded, other, scale):
    for sides in ((rounded, other), (other, rounded)):
        compared = rounding.compare(*sides, fresh_key())
        assert (compared.matched, compared.rounded) == ((True, (("v", scale),)) if scale else (False, ()))

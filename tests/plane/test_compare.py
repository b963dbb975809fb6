"""Properties of the comparison, on results made up here."""

import math
from collections import Counter
from decimal import Decimal

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from gates.plane.compare.results import compare, fresh_key
from gates.plane.engines.interface import Kind, Result, ResultColumn

CENTS = st.integers(-(10**14) + 2, 10**14 - 2)
TEXTS = st.none() | st.text("a ,\0ÿþ", max_size=2)


def result(kind, rows, names="ab"):
    columns = tuple(ResultColumn(name, kind, False, "", "") for name in names)
    texts = {name: [None if row[n] is None else str(row[n]) for row in rows] for n, name in enumerate(names)}
    return Result(columns, pa.table({name: pa.array(values, pa.string()) for name, values in texts.items()}))


@given(st.lists(st.tuples(TEXTS, TEXTS), max_size=5), st.lists(st.tuples(TEXTS, TEXTS), max_size=5))
def test_rows_are_a_multiset_and_columns_pair_by_name(left, right):
    swapped = result(Kind.TEXT, [row[::-1] for row in right], "ba")
    compared = compare(result(Kind.TEXT, left), swapped, fresh_key())
    assert compared.matched == (Counter(left) == Counter(right)) == (not compared.differing_columns)
    assert compared.only_left == (Counter(left) - Counter(right)).total()
    assert compared.only_right == (Counter(right) - Counter(left)).total()


@given(st.lists(st.tuples(CENTS, CENTS), min_size=1, max_size=20), st.randoms())
def test_noise_is_no_difference_and_one_cent_is(cents, random):
    exact = [(Decimal(a) / 100, Decimal(b) / 700) for a, b in cents]
    # Noise is a share of a value, so zero has none.
    noisy = [tuple(v and v + random.randint(-4, 4) * math.ulp(v) for v in map(float, row)) for row in exact]
    random.shuffle(noisy)
    assert compare(result(Kind.DECIMAL, exact), result(Kind.DOUBLE, noisy), fresh_key()).matched

    noisy[0] = (noisy[0][0] + 0.01, noisy[0][1])
    compared = compare(result(Kind.DECIMAL, exact), result(Kind.DOUBLE, noisy), fresh_key())
    assert (compared.matched, compared.differing_columns) == (False, ("a",))


def test_a_chain_of_near_values_does_not_bridge_a_cent():
    steps = [(90_000_000_000 + step / 3000, 0) for step in range(100)]
    moved = [(value + 0.01, other) for value, other in steps]
    assert not compare(result(Kind.DOUBLE, steps), result(Kind.DOUBLE, moved), fresh_key()).matched


def test_a_column_that_one_side_lacks_is_a_difference():
    compared = compare(result(Kind.TEXT, [("x", "y")]), result(Kind.TEXT, [("x", "y")], "ac"), fresh_key())
    assert (compared.matched, compared.differing_columns) == (False, ("b", "c"))

"""One spelling for each value of two columns, so that equal values have equal text and no others do."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gates.plane.compare import members, noise, spellings
from gates.plane.engines.common_types import TypeTree, kind_of, tree_of
from gates.plane.engines.interface import NUMBERS, Kind

_FLOATS = frozenset({Kind.DOUBLE, Kind.REAL})
_TEXTS = frozenset({Kind.TEXT, Kind.PADDED_TEXT, Kind.JSON})
_WITH_MEMBERS = frozenset({Kind.STRUCT, Kind.MAP})
_ROWS_AS_JSON = {Kind.RECORD: spellings.record_as_json, Kind.TUPLE: spellings.tuple_as_json}
# From here on a double cannot hold every integer.
_LARGE = 2.0**53
# Patterns and replacements, applied in order.
_NUMBER = ((r"(\.\d*[1-9])0+$|\.0*$", r"\1"), (r"^(-?)0\.", r"\1."), (r"^-?0?$", "0"))
_RESPELLINGS = {
    Kind.DECIMAL: _NUMBER,
    Kind.BOOLEAN: ((r"^t$", "true"), (r"^f$", "false")),
    # A date is its midnight, and the engines run in UTC.
    Kind.MOMENT: ((r" \(BC\)(.*)$", r"\1 BC"), (r"(?: 00:00:00(?:\+00)?|\+00)( BC)?$", r"\1")),
}


@dataclass(frozen=True)
class Values:
    texts: pa.Array
    kind: Kind
    is_array: bool = False
    # For a struct or a map, or an array of them.
    common_type: str = ""


class _Number(str):
    """A number in a JSON document, as written."""


Pair = tuple[pa.Array, pa.Array]


def canonical(left: Values, right: Values) -> Pair:
    kinds = {left.kind, right.kind}
    if kinds & _WITH_MEMBERS and (pair := _by_members(left, right)):
        return pair
    if left.is_array and right.is_array and not kinds & _WITH_MEMBERS:
        return _arrays(left, right)
    alike = (len(kinds) == 1 and not kinds & _WITH_MEMBERS) or any(
        kinds <= family for family in (NUMBERS, _TEXTS, _ROWS_AS_JSON.keys())
    )
    if left.is_array or right.is_array or not alike:
        # The number 1 is not the text '1'. Two NULLs are equal whatever their types.
        return _prefixed("<", left.texts), _prefixed(">", right.texts)
    if kinds & _FLOATS:
        return _floats(left, right)
    if kinds <= _ROWS_AS_JSON.keys():
        return _documents(*(Values(_by_value(side, _ROWS_AS_JSON[side.kind]), Kind.JSON) for side in (left, right)))
    if Kind.JSON in kinds:
        return _documents(left, right)
    if Kind.INTERVAL in kinds:
        return _intervals(left, right)
    if Kind.TIME in kinds:
        return _by_value(left, spellings.time_of_day), _by_value(right, spellings.time_of_day)
    if Kind.PADDED_TEXT in kinds:
        return pc.utf8_rtrim(left.texts, " "), pc.utf8_rtrim(right.texts, " ")
    return _respelled(left), _respelled(right)


def _by_members(left: Values, right: Values) -> Pair | None:
    """None where the two have no shape in common."""

    def leaves(*sides: tuple[list[str | None], TypeTree]) -> Sequence[list[str | None]]:
        one, other = (Values(pa.array(texts, pa.string()), kind_of(kind.name)) for texts, kind in sides)
        return [each.to_pylist() for each in canonical(one, other)]

    def as_row(side: Values) -> Values:
        spell = _ROWS_AS_JSON.get(side.kind, spellings.struct_as_json)
        return Values(_by_value(side, spell), Kind.JSON)

    kinds = {left.kind, right.kind}
    if kinds <= _WITH_MEMBERS:
        one, other = (
            ([t and json.loads(t) for t in s.texts.to_pylist()], tree_of(s.common_type)) for s in (left, right)
        )
        ours, theirs = members.spelled(one, other, leaves)
        return pa.array(ours, pa.string()), pa.array(theirs, pa.string())
    if kinds <= {Kind.STRUCT, *_ROWS_AS_JSON} and not (left.is_array or right.is_array):
        return _documents(as_row(left), as_row(right))  # a row has no names, so members pair by position
    return None


def _respelled(values: Values) -> pa.Array:
    texts = values.texts
    for pattern, replacement in _RESPELLINGS.get(values.kind, ()):
        texts = pc.replace_substring_regex(texts, pattern, replacement, max_replacements=1)
    return texts


def _floats(left: Values, right: Values) -> Pair:
    sides = [(side, _as_doubles(side.texts)) for side in (left, right)]
    values, whole = set[float](), set[float]()
    for side, numbers in sides:
        (whole if side.kind is Kind.INTEGER else values).update(numbers.drop_null().unique().to_pylist())
    relative = noise.REAL_NOISE if Kind.REAL in (left.kind, right.kind) else noise.DOUBLE_NOISE
    stands_for = noise.among_floats(values | whole, relative, whole)
    noisy, steady = pa.array(list(stands_for), pa.float64()), pa.array(list(stands_for.values()), pa.float64())
    # An integer may have more digits than a double holds, and PostgreSQL's numeric may be beyond any double.
    limit = _LARGE if whole else math.inf

    def spell(side: Values, numbers: pa.Array) -> pa.Array:
        texts = pc.coalesce(steady.take(pc.index_in(numbers, noisy)), numbers).cast(pa.string())
        beyond = pc.and_(pc.greater_equal(pc.abs(numbers), limit), pc.match_substring_regex(side.texts, r"\d$"))
        if not pc.any(beyond).as_py():
            return texts
        large = replace(side, texts=pc.if_else(beyond, side.texts, None))
        exact = _by_value(large, (lambda text: str(int(float(text)))) if side.kind in _FLOATS else str)
        return pc.coalesce(exact, texts)

    return spell(*sides[0]), spell(*sides[1])


def _as_doubles(texts: pa.Array) -> pa.Array:
    return pc.add(texts.cast(pa.float64()), 0.0)  # the sum makes -0.0 plain zero


def _intervals(left: Values, right: Values) -> Pair:
    spans = {text: spellings.interval(text) for side in (left, right) for text in _distinct(side)}
    stands_for = noise.among_microseconds(span[1] for span in spans.values() if span)

    def spell(text: str) -> str:
        span = spans[text]
        return f"{span[0]} {stands_for.get(span[1], span[1])}" if span else text

    return _by_value(left, spell), _by_value(right, spell)


def _arrays(left: Values, right: Values) -> Pair:
    def elements(sides: Sequence[list[str]]) -> Pair:
        one, other = (
            replace(side, texts=_strings(each), is_array=False) for side, each in zip((left, right), sides, strict=True)
        )
        return canonical(one, other)

    return _nested(left, right, json.loads, str, elements)


def _documents(left: Values, right: Values) -> Pair:
    def parse(text: str) -> Any:
        try:
            return json.loads(text, parse_float=_Number, parse_int=_Number, parse_constant=_Number)
        except (ValueError, RecursionError):
            return ["not JSON", text]

    def numbers(sides: Sequence[list[str]]) -> Pair:
        # JSON does not say which numbers were floats, but noise fills a double's digits and no more.
        loose = [[text if _could_be_noisy(text) else "0" for text in side] for side in sides]
        snapped = _floats(Values(_strings(loose[0]), Kind.DOUBLE), Values(_strings(loose[1]), Kind.DOUBLE))
        one, other = (
            _strings(
                [
                    near if _could_be_noisy(text) else _whole(text)
                    for text, near in zip(side, each.to_pylist(), strict=True)
                ]
            )
            for side, each in zip(sides, snapped, strict=True)
        )
        return one, other

    return _nested(left, right, parse, _Number, numbers)


def _could_be_noisy(number: str) -> bool:
    return abs(float(number)) < 1e13 or ("e" in number.lower() and math.isfinite(float(number)))


def _whole(number: str) -> str:
    return number.rstrip("0").rstrip(".") if "." in number and "e" not in number.lower() else number


def _nested(
    left: Values,
    right: Values,
    parse: Callable[[str], Any],
    leaf: type,
    respell: Callable[[Sequence[list[str]]], Pair],
) -> Pair:
    """Respell the leaves of both sides together, and put each value back around them."""
    trees = [{text: parse(text) for text in _distinct(side)} for side in (left, right)]
    leaves = [list({found for tree in each.values() for found in _leaves(tree, leaf)}) for each in trees]
    spelled = [dict(zip(old, new.to_pylist(), strict=True)) for old, new in zip(leaves, respell(leaves), strict=True)]

    def rebuild(tree: Any, side: int) -> Any:
        if isinstance(tree, leaf):
            return (spelled[side][str(tree)],)
        if isinstance(tree, dict):
            return {key: rebuild(tree[key], side) for key in sorted(tree)}
        return [rebuild(item, side) for item in tree] if isinstance(tree, list) else tree

    return (
        _by_value(left, lambda text: ascii(rebuild(trees[0][text], 0))),
        _by_value(right, lambda text: ascii(rebuild(trees[1][text], 1))),
    )


def _leaves(tree: Any, leaf: type) -> Iterator[str]:
    if isinstance(tree, leaf):
        yield str(tree)
    elif isinstance(tree, dict | list):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from _leaves(item, leaf)


def _distinct(values: Values) -> list[str]:
    texts: list[str] = values.texts.drop_null().unique().to_pylist()
    return texts


def _by_value(values: Values, spell: Callable[[str], str]) -> pa.Array:
    encoded = values.texts.dictionary_encode()
    return _strings([spell(text) for text in encoded.dictionary.to_pylist()]).take(encoded.indices)


def _prefixed(prefix: str, texts: pa.Array) -> pa.Array:
    return pc.binary_replace_slice(texts, 0, 0, prefix)


def _strings(texts: Sequence[str]) -> pa.Array:
    return pa.array(texts, pa.string())

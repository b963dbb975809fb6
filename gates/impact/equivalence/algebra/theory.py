"""Whether some atoms can be true and others false at once, by what is known of NULL, equality and order.

It may miss a contradiction, which costs a proof. Each one that it finds is real.
"""

import math
import operator
import re
from collections.abc import Hashable, Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from itertools import pairwise
from typing import Any

from gates.impact.equivalence.algebra.values import Values
from gates.impact.equivalence.constants import exact_value
from gates.impact.equivalence.terms import Term, mapped, parts

# A domain, and a term or a constant's value.
Point = tuple[Hashable, Any]

_STRICT = ("arithmetic", "cast", "strict call", "retyped", "coerced", "collated")
_FOLDS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_DAY = r"'\d{4}-\d\d-\d\d"
_MOMENTS = {"date": re.compile(_DAY + "'"), "timestamp": re.compile(_DAY + r"( \d\d:\d\d:[0-5]\d)?'")}
_CASTS = {"text": [("TEXT",)], "date": [("DATE",)], "timestamp": [("TIMESTAMP",)]}
# Every numeric type holds these exactly.
_SMALL = 2**24


class _Contradiction(Exception):
    pass


def is_possible(values: Values, literals: Mapping[Term, bool]) -> bool:
    try:
        _Model(values, literals).check()
    except _Contradiction:
        return False
    return True


def points(values: Values, left: Term, right: Term) -> tuple[Point, Point] | None:
    """The operands of a comparison, if they are of one domain."""
    for term, other in ((left, right), (right, left)):
        domain: Hashable = values.types.domain(term)
        if domain is None and term.kind != "string" and values.kinds.semantics.total_order:
            # Whatever number it is, it has one place among the small integers.
            value = exact_value(other)
            if isinstance(value, int) and abs(value) <= _SMALL and values.kinds.of(term) in (None, "float"):
                domain = term
        first, second = _point(values, left, domain), _point(values, right, domain)
        if domain and first and second:
            return first, second
    return None


def _point(values: Values, term: Term, domain: Hashable) -> Point | None:
    core = values.core(term)
    if (value := _constant(values, core, domain)) is not None:
        return domain, value
    return (domain, core) if domain in (term, values.types.domain(term)) else None


def _constant(values: Values, term: Term, domain: Hashable) -> object:
    if isinstance(domain, Term) and domain.kind == "collation":
        # A literal is compared under the other side's collation, unless it has been given one.
        fits = term.kind != "collated" or values.types.domain(term) is domain
        return _constant(values, values.uncollated(term), "text") if fits else None
    if domain in ("exact", "double") or isinstance(domain, Term):
        return exact_value(term) if values.kinds.of(term) == "exact" else None
    if term.kind == "cast" and term.args[1] in _CASTS.get(str(domain), ()):
        term = term.args[0]
    elif term.kind == "cast" and term.args[1] == ("DATE",) and domain == "timestamp":
        return _constant(values, term, "date")
    text = term.args[0] if term.kind == "string" else ""
    if domain == "text":
        return text[1:-1] if re.fullmatch(r"'[^'\\]*'", text) else None
    try:
        return datetime.fromisoformat(text[1:-1]) if _MOMENTS[str(domain)].fullmatch(text) else None
    except (KeyError, ValueError):
        return None


def _surely_differ(one: Point, other: Point) -> bool:
    """Of two constants. A collation may ignore case, accents, blanks, punctuation and leading zeros."""
    if not (isinstance(one[0], Term) and one[0].kind == "collation"):
        return True
    texts = one[1], other[1]
    first, second = (re.sub("[^a-z1-9]", "", text.lower()) for text in texts)
    return first != second and all(text.isascii() for text in texts)


class _Model:
    def __init__(self, values: Values, literals: Mapping[Term, bool]) -> None:
        self._values, self._literals = values, literals
        self._null: dict[Term, bool] = {values.null: True}
        self._parents: dict[Point, Point] = {}
        self._terms: dict[Term, None] = {}
        self._merged = False

    def check(self) -> None:
        values, compared = self._values, []
        for atom, holds in self._literals.items():
            values.terms.spend()
            if atom.kind == "is null":
                self._set_null(atom.args[0], holds)
            elif atom.kind in ("equal", "below", "above", "holds") and holds:
                for operand in atom.args:
                    self._set_null(operand, False)
            if atom.kind in ("equal", "below") and (pair := points(values, *atom.args)):
                compared.append((atom, holds, pair))
            self._terms.update((each, None) for each in parts(atom.args) if each.kind != "variable")
        while True:
            self._merged = False
            usable = [each for each in compared if each[1] or all(map(self._is_there, each[0].args))]
            for atom, holds, pair in usable:
                if atom.kind == "equal" and holds:
                    self._merge(*pair)
            self._order([(atom.kind, holds, self._find(pair[0]), self._find(pair[1])) for atom, holds, pair in usable])
            self._congruence()
            if not self._merged:
                return

    def _set_null(self, term: Term, null: bool) -> None:
        if term in self._null:
            if self._null[term] != null:
                raise _Contradiction
            return
        self._null[term], self._merged = null, True
        if null and self._is_constant(term):
            raise _Contradiction
        if not null and term.kind in _STRICT:
            # The rest of a cast is its type.
            for operand in parts(term.args if term.kind in ("arithmetic", "strict call") else term.args[:1]):
                self._set_null(operand, False)
        elif not null and term.kind == "variable" and term.args[1]:
            self._set_null(term.args[1], False)

    def _is_constant(self, term: Term) -> bool:
        term = self._values.core(term)
        return (
            term.kind in ("number", "string")
            or _constant(self._values, term, self._values.types.domain(term)) is not None
        )

    def _is_there(self, term: Term) -> bool:
        return self._null.get(self._values.core(term)) is False or self._is_constant(term)

    def _find(self, point: Point) -> Point:
        while point in self._parents:
            point = self._parents[point]
        return point

    def _merge(self, one: Point, other: Point) -> None:
        """A constant stands for its class."""
        one, other = self._find(one), self._find(other)
        if one != other:
            if not isinstance(one[1], Term):
                one, other = other, one
            if not isinstance(one[1], Term) and _surely_differ(one, other):
                raise _Contradiction
            self._parents[one], self._merged = other, True

    def _order(self, compared: list[tuple[str, bool, Point, Point]]) -> None:
        apart = {frozenset((left, right)) for kind, holds, left, right in compared if kind == "equal" and not holds}
        if any(len(pair) == 1 for pair in apart):
            raise _Contradiction
        # From each point to those at or above it, and whether they are surely above.
        edges: dict[Point, list[tuple[Point, bool]]] = {}
        for kind, holds, left, right in compared:
            if kind == "below":
                low, high = (left, right) if holds else (right, left)
                edges.setdefault(low, []).append((high, holds or frozenset((low, high)) in apart))
                edges.setdefault(high, [])
        for low, high in self._neighbouring_constants(list(edges)):
            edges[low].append((high, True))
        above = {point: self._reach(point, edges) for point in edges}
        for point, reached in above.items():
            if reached.get(point):
                raise _Contradiction
            for other in reached:
                if point in above[other]:
                    self._merge(point, other)
            if point[0] == "exact" and isinstance(point[1], Term) and self._values.types.is_whole(point[1]):
                self._leave_room(point, above, apart)

    def _neighbouring_constants(self, found: list[Point]) -> Iterator[tuple[Point, Point]]:
        """How texts sort is up to the collation."""
        domains: dict[Hashable, list[Point]] = {}
        for point in found:
            if not isinstance(point[1], Term | str):
                domains.setdefault(point[0], []).append(point)
        for constants in domains.values():
            yield from pairwise(sorted(constants, key=lambda point: point[1]))

    def _reach(self, start: Point, edges: Mapping[Point, list[tuple[Point, bool]]]) -> dict[Point, bool]:
        reached: dict[Point, bool] = {}
        pending = list(edges[start])
        while pending:
            point, strict = pending.pop()
            if point not in reached or strict > reached[point]:
                self._values.terms.spend()
                reached[point] = strict
                pending += ((onward, strict or step) for onward, step in edges[point])
        return reached

    def _leave_room(self, point: Point, above: dict[Point, dict[Point, bool]], apart: set[frozenset[Point]]) -> None:
        """A whole number needs a whole number between its bounds."""
        constants = [each for each in above if each[0] == "exact" and not isinstance(each[1], Term)]
        lows = [(each[1], above[each][point]) for each in constants if point in above[each]]
        highs = [(each[1], above[point][each]) for each in constants if each in above[point]]
        if lows and highs:
            low = max(math.floor(value) + 1 if strict else math.ceil(value) for value, strict in lows)
            high = min(math.ceil(value) - 1 if strict else math.floor(value) for value, strict in highs)
            if all(frozenset((point, ("exact", value))) in apart for value in range(low, high + 1)):
                raise _Contradiction

    def _congruence(self) -> None:
        """One function of the same values gives the same value."""
        known: dict[Term, Hashable] = {}
        alike: dict[Hashable, Term] = {}
        for term in self._terms:
            other = alike.setdefault(self._applied(term, known), term)
            self._fold(term)
            for one, two in ((term, other), (other, term)) if other is not term else ():
                if one in self._null:
                    self._set_null(two, self._null[one])
                if self._null.get(one) is False and (pair := points(self._values, one, two)):
                    self._merge(*pair)
        truths: dict[Hashable, bool] = {}
        for atom, holds in self._literals.items():
            if truths.setdefault(self._applied(atom, known), holds) != holds:
                raise _Contradiction

    def _applied(self, term: Term, known: dict[Term, Hashable]) -> Hashable:
        return term if term.kind == "variable" else (term.kind, self._signature(term.args, known))

    def _signature(self, arg: Hashable, known: dict[Term, Hashable]) -> Hashable:
        if not isinstance(arg, Term):
            return mapped(lambda each: self._signature(each, known), arg)
        if arg not in known:
            values = self._values
            values.terms.spend()
            core = values.core(arg)
            point = values.types.is_plain(arg) and self._is_there(arg) and _point(values, arg, values.types.domain(arg))
            if point:
                known[arg] = values.terms.make("value", values.types.of(arg), self._find(point))
            elif core is not arg and values.types.of(core) is values.types.of(arg):
                known[arg] = self._signature(core, known)
            else:
                known[arg] = values.terms.make("value", self._applied(arg, known))
        return known[arg]

    def _fold(self, term: Term) -> int | Decimal | None:
        """Its value, if it is a constant or integer arithmetic on what equals one."""
        values = self._values
        if values.types.name(term) not in ("integer", "bigint") or not values.kinds.semantics.folds_constants:
            return None
        term = values.core(term)
        if term.kind == "arithmetic" and len(term.args) == 3 and term.args[0] in _FOLDS:
            left, right = map(self._fold, term.args[1:])
            if left is not None and right is not None and abs(value := _FOLDS[term.args[0]](left, right)) <= _SMALL:
                self._set_null(term, False)
                self._merge(("exact", term), ("exact", value))
        point = _point(values, term, "exact")
        found = self._find(point)[1] if point else None
        return None if isinstance(found, Term) else found

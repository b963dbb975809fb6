"""Which variables a term uses, and the term with others in their places."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from gates.impact.equivalence.algebra.plan import Arm, Item
from gates.impact.equivalence.algebra.values import Values
from gates.impact.equivalence.terms import Term, mapped, parts, unordered

SIGNS = {"equal": "=", "below": "<", "above": ">"}


class Uses:
    def __init__(self, values: Values) -> None:
        self._values = values
        self._known: dict[Term | Item, frozenset[Term]] = {}

    def __call__(self, *users: Term | Item) -> frozenset[Term]:
        """Of an item, those from outside it."""
        return self._of(users[0]) if len(users) == 1 else frozenset().union(*map(self._of, users))

    def within(self, arm: Arm) -> frozenset[Term]:
        return self(arm.condition, *arm.cells, *arm.items)

    def _of(self, user: Term | Item) -> frozenset[Term]:
        if user not in self._known:
            self._values.terms.spend()
            if isinstance(user, Item):
                found = frozenset().union(*(self.within(arm) - arm.variables for arm in user.arms))
            elif user.kind == "variable":
                found = frozenset({user})
            elif user.kind == "rows":
                found = self(*parts(user.args)) - {each for item in user.args[0] for each in item.args[0].variables}
            else:
                found = self(user.args[0]) if user.kind == "item" else self(*parts(user.args))
            self._known[user] = found
        return self._known[user]


class Substitution:
    """Each term is replaced by one of its own type, so what is built on it keeps its type too."""

    def __init__(self, values: Values, uses: Uses, mapping: Mapping[Term, Term]) -> None:
        self._values, self._uses = values, uses
        self._done = dict(mapping)
        self._atoms: dict[Term, Term] = {}
        # A term with none of these has nothing to replace, unless something without variables is to be replaced.
        self._touched = uses(*mapping) if all(map(uses, mapping)) else None

    def __call__(self, term: Term) -> Term:
        if term not in self._done:
            self._done[term] = term if self._spares(term) else self._rebuilt(term)
        return self._done[term]

    def arm(self, arm: Arm) -> Arm:
        return Arm(tuple(map(self.item, arm.items)), self(arm.condition), tuple(map(self, arm.cells)))

    def item(self, item: Item) -> Item:
        return item if self._spares(item) else item.having(map(self.arm, item.arms))

    def _spares(self, user: Term | Item) -> bool:
        return self._touched is not None and self._touched.isdisjoint(self._uses(user))

    def _rebuilt(self, term: Term) -> Term:
        values = self._values
        values.terms.spend()
        if term.kind == "variable":
            return term
        if term.kind == "decision":
            atom, high, low = term.args
            if atom not in self._atoms:
                self._atoms[atom] = self._atom(atom)
            return values.diagrams.choice(self._atoms[atom], self(high), self(low))
        if term.kind == "truth":
            return values.predicate(*map(self, term.args))
        if term.kind in ("retyped", "collated"):
            return values.retyped(self(term.args[0]), term)
        args = self._arg(term.args)
        if term.kind == "case":
            args = (tuple(sorted(args[0], key=lambda arm: arm[1].serial)), args[1])
        elif term.kind == "cast" and args[0].kind == "retyped" and values.types.is_whole(term):
            # An exact number is rounded alike whatever its type.
            args = (values.core(args[0]) if values.types.domain(args[0]) == "exact" else args[0], args[1])
        rebuilt = values.terms.make(term.kind, *args)
        return (
            values.types.give(rebuilt, term) if term.kind in ("either", "coerced") else values.kinds.like(rebuilt, term)
        )

    def _atom(self, atom: Term) -> Term:
        values = self._values
        if atom in self._done:
            return values.where_true(self._done[atom])
        if atom.kind in SIGNS:
            return values.where_true(values.comparison(SIGNS[atom.kind], *map(self, atom.args)))
        if atom.kind == "is null":
            return values.where_null(self(atom.args[0]))
        if atom.kind == "holds":
            return values.where_true(values.core(self(atom.args[0])))
        if atom.kind in ("incomparable", "not distinct"):
            return values.diagrams.variable(atom.kind, *unordered(map(self, atom.args)))
        return values.diagrams.variable(atom.kind, *self._arg(atom.args))

    def _arg(self, arg: Hashable) -> Any:
        if isinstance(arg, Term):
            return self(arg)
        if isinstance(arg, Item):
            return self.item(arg)
        return mapped(self._arg, arg)


def copied(values: Values, uses: Uses, arm: Arm) -> Arm:
    """With new variables throughout, so that it may stand beside the original."""
    fresh: dict[Term, Term] = {}
    for old in unordered(arm.variables.union(*(item.inner for item in arm.items))):
        fresh[old] = values.variable(old, old.args[2], fresh.get(old.args[1]))
    new = Substitution(values, uses, fresh)

    def of_item(item: Item) -> Item:
        variables, keys = tuple(map(new, item.variables)), tuple(map(new, item.keys))
        sets = tuple(frozenset(map(new, each)) for each in item.sets)
        return item.having(map(of_arm, item.arms), variables=variables, keys=keys, sets=sets, pushed=None)

    def of_arm(each: Arm) -> Arm:
        return replace(new.arm(replace(each, items=())), items=tuple(map(of_item, each.items)))

    return of_arm(arm)


def found_in(terms: Iterable[Term], wanted: Callable[[Term], bool]) -> Iterator[Term]:
    """The outermost parts that are wanted, each once."""
    pending, seen = list(terms), set()
    while pending:
        term = pending.pop()
        if term not in seen:
            seen.add(term)
            if wanted(term):
                yield term
            elif term.kind != "variable":
                pending += parts(term.args)

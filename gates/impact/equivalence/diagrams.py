"""Reduced, ordered binary decision diagrams: two-valued functions with one truth table are one term."""

from collections.abc import Callable, Hashable, Sequence

from gates.impact.equivalence.terms import Term, Terms


class Diagrams:
    """Variables are taken to be independent. If they are not, a proof may be missed, but none is false."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self.yes, self.no = terms.make("yes"), terms.make("no")
        self._chosen: dict[tuple[Term, Term, Term], Term] = {}

    def variable(self, kind: str, *args: Hashable) -> Term:
        return self._terms.make("decision", self._terms.make(kind, *args), self.yes, self.no)

    def negation(self, value: Term) -> Term:
        return self.choice(value, self.no, self.yes)

    def all(self, *values: Term) -> Term:
        return _in_halves(values, lambda left, right: self.choice(left, right, self.no)) if values else self.yes

    def any(self, *values: Term) -> Term:
        return _in_halves(values, lambda left, right: self.choice(left, self.yes, right)) if values else self.no

    def choice(self, test: Term, then: Term, otherwise: Term) -> Term:
        if test is self.yes or then is otherwise:
            return then
        if test is self.no:
            return otherwise
        if then is self.yes and otherwise is self.no:
            return test
        key = (test, then, otherwise)
        if key not in self._chosen:
            self._terms.spend()
            # The oldest first, which puts "is NULL" above the comparisons that depend on it.
            top = min((term.args[0] for term in key if term.args), key=lambda variable: variable.serial)
            high = self.choice(*(_given(term, top, 1) for term in key))
            low = self.choice(*(_given(term, top, 2) for term in key))
            self._chosen[key] = high if high is low else self._terms.make("decision", top, high, low)
        return self._chosen[key]


def _given(diagram: Term, variable: Term, branch: int) -> Term:
    return diagram.args[branch] if diagram.args and diagram.args[0] is variable else diagram


def _in_halves(values: Sequence[Term], combine: Callable[[Term, Term], Term]) -> Term:
    """One at a time, a long IN list would take quadratic time."""
    if len(values) == 1:
        return values[0]
    middle = len(values) // 2
    return combine(_in_halves(values[:middle], combine), _in_halves(values[middle:], combine))

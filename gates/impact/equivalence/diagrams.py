"""Reduced, ordered binary decision diagrams: two-valued functions with one truth table are one term."""

from collections.abc import Hashable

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
        if len(values) <= 2:
            return self.choice(values[0], values[-1], self.no) if values else self.yes
        # In halves: one at a time, a long IN list would take quadratic time.
        return self.all(self.all(*values[: len(values) // 2]), self.all(*values[len(values) // 2 :]))

    def any(self, *values: Term) -> Term:
        if len(values) <= 2:
            return self.choice(values[0], self.yes, values[-1]) if values else self.no
        return self.any(self.any(*values[: len(values) // 2]), self.any(*values[len(values) // 2 :]))

    def choice(self, test: Term, then: Term, otherwise: Term) -> Term:
        then, otherwise = self.yes if then is test else then, self.no if otherwise is test else otherwise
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
            top = test.args[0]
            for term in (then, otherwise):
                if term.args and term.args[0].serial < top.serial:
                    top = term.args[0]
            high = self.choice(_given(test, top, 1), _given(then, top, 1), _given(otherwise, top, 1))
            low = self.choice(_given(test, top, 2), _given(then, top, 2), _given(otherwise, top, 2))
            self._chosen[key] = high if high is low else self._terms.make("decision", top, high, low)
        return self._chosen[key]


def _given(diagram: Term, variable: Term, branch: int) -> Term:
    return diagram.args[branch] if diagram.args and diagram.args[0] is variable else diagram

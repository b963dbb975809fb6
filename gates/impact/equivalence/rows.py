"""Which rows a query has, apart from its columns.

Rows are a filtered product of items, to which optional rows are attached by LEFT JOIN. Inner joins commute with one
another and with those attachments, so neither has an order. Grouping, limits and set operations are items, and
keep the labels of their inputs: a column is the same term inside a subquery and outside it.
"""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from gates.impact.equivalence.diagrams import Diagrams
from gates.impact.equivalence.terms import Term, Terms, unordered


@dataclass(frozen=True)
class Rows:
    # A diagram of the rows that are kept.
    condition: Term
    items: tuple[Term, ...] = ()
    attached: tuple[Term, ...] = ()
    # In the order written, which is no part of the term but may decide ties.
    labels: tuple[Term, ...] = ()

    def term(self, terms: Terms) -> Term:
        return terms.make("rows", unordered(self.items), unordered(self.attached), self.condition)


@dataclass
class Frame:
    """A query with all that it has in FROM. A subquery in an expression has its own, so that it renumbers nothing."""

    terms: Terms
    diagrams: Diagrams
    depth: int = 0
    _uses: Counter[Hashable] = field(default_factory=Counter)

    def inner(self) -> "Frame":
        return Frame(self.terms, self.diagrams, self.depth + 1)

    def label(self, *name: str | None) -> Term:
        """Tells one use of a table from another, whatever their aliases."""
        self._uses[name] += 1
        return self.terms.make("label", self.depth, name, self._uses[name])

    def one_row(self) -> Rows:
        return Rows(self.diagrams.yes)

    def single(self, item: Term, *labels: Term) -> Rows:
        return Rows(self.diagrams.yes, (item,), (), labels)

    def stage(self, kind: str, rows: Rows, *args: Hashable) -> Rows:
        labels = rows.labels or (self.label("constants"),)
        return self.single(self.terms.make(kind, rows.term(self.terms), frozenset(labels), *args), *labels)

    def filtered(self, rows: Rows, condition: Term) -> Rows:
        return replace(rows, condition=self.diagrams.all(rows.condition, condition))

    def inner_join(self, left: Rows, right: Rows, on: Term) -> Rows:
        condition = self.diagrams.all(left.condition, right.condition, on)
        return Rows(condition, left.items + right.items, left.attached + right.attached, left.labels + right.labels)

    def left_join(self, kept: Rows, optional: Rows, on: Term) -> Rows:
        """A filter on the optional side is part of ON. One on the kept side may as well come after the join."""
        attachment = self.filtered(optional, on).term(self.terms)
        return replace(kept, attached=(*kept.attached, attachment), labels=kept.labels + optional.labels)

    def full_join(self, left: Rows, right: Rows, on: Term) -> Rows:
        sides = unordered(side.term(self.terms) for side in (left, right))
        return self.single(self.terms.make("full join", sides, on), *left.labels, *right.labels)

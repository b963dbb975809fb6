"""SQL's three-valued logic. A predicate is two diagrams: where it is true, and where it is false."""

from collections.abc import Hashable, Sequence

from gates.impact.equivalence.constants import exact_value, whole_number, without_scale
from gates.impact.equivalence.diagrams import Diagrams
from gates.impact.equivalence.kinds import Kinds
from gates.impact.equivalence.terms import Term, Terms, unordered

# Which of below, equal and above make each comparison true.
_HOLDS_WHEN = {"<": "100", "<=": "110", "=": "010", "<>": "101", ">=": "011", ">": "001"}
# A longer IN list is compared as a set, and not with its long form.
_LONGEST_LIST = 200
_TYPED_LITERALS = {("TEXT",): "text", ("DATE",): "date", ("TIMESTAMP",): "timestamp"}


class Logic:
    def __init__(self, terms: Terms, diagrams: Diagrams, kinds: Kinds) -> None:
        self.terms, self.diagrams, self.kinds = terms, diagrams, kinds
        self.null = terms.make("null")
        self.true, self.false = self.two_valued(diagrams.yes), self.two_valued(diagrams.no)
        self._booleans: dict[tuple[Term, Term], Term] = {}

    def table(self, term: Term) -> tuple[Term, Term]:
        """Where it is true, and where it is false."""
        if term.kind == "truth":
            return term.args[0], term.args[1]
        table, kind = (
            self._unless_null(self.where_null(term), self.diagrams.variable("holds", term)),
            self.kinds.of(term),
        )
        if kind == "boolean" or (kind is None and self.kinds.semantics.strict_booleans):
            self._booleans[table] = term
        return table

    def where_true(self, term: Term) -> Term:
        return self.table(term)[0]

    def where_null(self, term: Term) -> Term:
        diagrams = self.diagrams
        if term.kind == "truth":
            return diagrams.negation(diagrams.any(*term.args))
        if term.kind == "case":
            values = (diagrams.all(guard, diagrams.negation(self.where_null(value))) for guard, value in term.args[0])
            return diagrams.negation(diagrams.any(*values))
        if term.kind in ("number", "digits", "string"):
            return diagrams.no
        return diagrams.yes if term is self.null else diagrams.variable("is null", term)

    def predicate(self, true: Term, false: Term) -> Term:
        return self._booleans.get((true, false)) or self.terms.make("truth", true, false)

    def two_valued(self, true: Term) -> Term:
        return self.terms.make("truth", true, self.diagrams.negation(true))

    def fact(self, kind: str, *args: Hashable) -> Term:
        """A predicate that is never NULL, and of which nothing else is known."""
        return self.two_valued(self.diagrams.variable(kind, *args))

    def atom(self, kind: str, *args: Hashable, null_with: Sequence[Term] = ()) -> Term:
        """A predicate of which nothing is known, but that it is NULL where one of `null_with` is."""
        term = self.terms.make(kind, *args)
        null = self.diagrams.any(*map(self.where_null, (term, *null_with)))
        return self.predicate(*self._unless_null(null, self.diagrams.variable("holds", term)))

    def negation(self, term: Term) -> Term:
        true, false = self.table(term)
        return self.predicate(false, true)

    def conjunction(self, operands: Sequence[Term]) -> Term:
        trues, falses = zip(*map(self.table, operands), strict=True)
        return self.predicate(self.diagrams.all(*trues), self.diagrams.any(*falses))

    def disjunction(self, operands: Sequence[Term]) -> Term:
        trues, falses = zip(*map(self.table, operands), strict=True)
        return self.predicate(self.diagrams.any(*trues), self.diagrams.all(*falses))

    def is_null(self, term: Term, negated: bool) -> Term:
        if self.kinds.maybe_row(term) and not self.kinds.semantics.rows_null_as_a_whole:
            # PostgreSQL's row (1, NULL) is neither NULL nor NOT NULL.
            return self.fact("no field is null" if negated else "every field is null", term)
        null = self.where_null(term)
        return self.two_valued(self.diagrams.negation(null) if negated else null)

    def comparison(self, sign: str, left: Term, right: Term) -> Term:
        left, right = self._met_by(left, right), self._met_by(right, left)
        holds = _HOLDS_WHEN[sign]
        if left.serial > right.serial:
            left, right, holds = right, left, holds[::-1]
        diagrams = self.diagrams
        null = diagrams.any(self.where_null(left), self.where_null(right))
        if not self._null_only_for_nulls(left, right):
            null = diagrams.any(null, diagrams.variable("incomparable", left, right))
        below, equal, above = self._order(left, right)
        if sign == "<>":
            true = diagrams.negation(equal)
        else:
            true = diagrams.any(*(each for each, bit in zip((below, equal, above), holds, strict=True) if bit == "1"))
        return self.predicate(*self._unless_null(null, true))

    def not_distinct(self, left: Term, right: Term) -> Term:
        # Where NaN is not equal to itself, it is still not distinct from itself.
        if not self._null_only_for_nulls(left, right) or self._may_be_unordered(left, right):
            return self.fact("not distinct", *unordered((left, right)))
        both_null = self.diagrams.all(self.where_null(left), self.where_null(right))
        return self.two_valued(self.diagrams.any(both_null, self.where_true(self.comparison("=", left, right))))

    def between(self, subject: Term, low: Term, high: Term) -> Term:
        pairwise = self.kinds.semantics.pairwise_between or self.kinds.alike((low, high))
        if subject.stable and (pairwise or self.kinds.compare_one_by_one(subject, (low, high))):
            return self.conjunction((self.comparison(">=", subject, low), self.comparison("<=", subject, high)))
        return self.atom("between", subject, low, high)

    def in_list(self, subject: Term, options: Sequence[Term]) -> Term:
        if len(options) <= _LONGEST_LIST and subject.stable and self.kinds.compare_one_by_one(subject, options):
            return self.disjunction([self.comparison("=", subject, option) for option in options])
        in_any_order = self.kinds.agree_in_any_order(options)
        return self.atom("in", subject, frozenset(options) if in_any_order else tuple(options))

    def _unless_null(self, null: Term, true: Term) -> tuple[Term, Term]:
        choice, no = self.diagrams.choice, self.diagrams.no
        return choice(null, no, true), choice(null, no, self.diagrams.negation(true))

    def _null_only_for_nulls(self, left: Term, right: Term) -> bool:
        """Rows compare field by field, and a warehouse's implicit cast may itself give NULL."""
        if self.kinds.maybe_row(left) or self.kinds.maybe_row(right):
            return False
        return self.kinds.semantics.casts_never_null or self.kinds.alike((left, right))

    def _may_be_unordered(self, left: Term, right: Term) -> bool:
        return not self.kinds.semantics.total_order and bool(
            self.kinds.among((left, right)) & {None, "float", "double"}
        )

    def _order(self, left: Term, right: Term) -> tuple[Term, Term, Term]:
        """Where `left` is below, equal to and above `right`, given that neither is NULL."""
        diagrams, kinds = self.diagrams, self.kinds.among((left, right))
        first, second = exact_value(left), exact_value(right)
        if first is not None and second is not None:
            below, equal = (diagrams.yes if each else diagrams.no for each in (first < second, first == second))
        elif left is right and left.kind == "string":
            below, equal = diagrams.no, diagrams.yes
        elif kinds == {"boolean"}:
            (left_true, left_false), (right_true, right_false) = self.table(left), self.table(right)
            below = diagrams.all(left_false, right_true)
            equal = diagrams.choice(left_true, right_true, right_false)
        else:
            equal = diagrams.variable("equal", left, right)
            below = diagrams.all(diagrams.negation(equal), diagrams.variable("below", left, right))
        above = diagrams.negation(diagrams.any(below, equal))
        if self._may_be_unordered(left, right):
            above = diagrams.all(above, diagrams.variable("above", left, right))
        return below, equal, above

    def _met_by(self, term: Term, other: Term) -> Term:
        """A constant, without what makes no difference when it is compared with `other`."""
        kind = self.kinds.of(other)
        if term.kind == "cast" and term.args[0].kind == "string" and self.kinds.semantics.untyped_strings:
            untyped: Term = term.args[0]
            return untyped if kind and _TYPED_LITERALS.get(term.args[1]) == kind and other.kind != "cast" else term
        term = whole_number(self.terms, term, dividing=self.kinds.is_whole(other) or kind == "double")
        is_exact = self.kinds.semantics.exact_literals and kind in ("exact", "double")
        return without_scale(self.terms, term) if is_exact else term

"""Variables, casts that keep a value, and comparisons that see through such casts and through a CASE."""

from collections.abc import Hashable, Sequence
from itertools import count

from gates.impact.equivalence.algebra.types import WHOLE, Types, is_text_literal
from gates.impact.equivalence.diagrams import Diagrams
from gates.impact.equivalence.kinds import Kinds
from gates.impact.equivalence.logic import Logic
from gates.impact.equivalence.synonyms import as_text
from gates.impact.equivalence.terms import Term, Terms, unordered

_CONSTANTS = ("number", "string", "null")


class Values(Logic):
    """Here an atom that compares, or that says that a value holds, is false where an operand is NULL."""

    def __init__(self, terms: Terms, dialect: str) -> None:
        super().__init__(terms, Diagrams(terms), Kinds(dialect))
        self.types = Types(terms, self.kinds)
        # The cell of a variable that only tells whether there is a row.
        self.present = terms.make("present")
        self.zero = terms.make("number", "0")
        self._serials = count()

    def variable(self, like: Term, name: Hashable = None, marker: Term | None = None) -> Term:
        """It is NULL wherever `marker` is. `name` is a table's for a column, and an aggregate's for its result."""
        return self.types.give(self.terms.make("variable", next(self._serials), marker, name), like)

    def marker(self) -> Term:
        return self.variable(self.true)

    def is_there(self, term: Term) -> Term:
        return self.diagrams.negation(self.where_null(term))

    def retyped(self, term: Term, like: Term) -> Term:
        """The same value in the type of `like`, which can hold it. A constant is then no longer a literal."""
        types = self.types
        if term.kind not in _CONSTANTS and types.of(term) is types.of(like):
            return term
        term = self.core(term)
        if types.of(like).args[1] is None or term is self.null or types.domain(term) == types.domain(like):
            return types.give(self.terms.make("retyped", term, types.of(like)), like)
        # Under another collation a text has the same bytes, but compares differently.
        return types.give(self.terms.make("collated", self.uncollated(term), types.of(like)), like)

    def uncollated(self, term: Term) -> Term:
        term = self.core(term)
        return term.args[0] if term.kind == "collated" else term

    def either(self, one: Term, other: Term) -> Term:
        """Of two values of one type that are equal, whichever the engine keeps."""
        if self.types.is_plain(one) or self.types.domain(one) is None:
            return one
        return self.types.give(self.terms.make("either", frozenset((one, other))), one)

    def only_where(self, guard: Term, term: Term) -> Term:
        """NULL elsewhere."""
        if guard is self.diagrams.yes:
            return term
        if self.kinds.of(term) == "boolean":
            return self.predicate(*(self.diagrams.all(guard, side) for side in self.table(self.core(term))))
        arm = (self.diagrams.all(guard, self.is_there(term)), term)
        return self.types.give(self.terms.make("case", (arm,), ()), term)

    def core(self, term: Term) -> Term:
        """Without the casts that keep its value."""
        while term.kind == "retyped" or (term.kind == "cast" and self._holds(term, self.core(term.args[0]))):
            term = term.args[0]
        return term

    def _holds(self, cast: Term, value: Term) -> bool:
        types = self.types
        if value is self.null:
            return True
        if value.kind == "case" and types.keep_their_values(values := [each for _, each in value.args[0]]):
            return all(self._holds(cast, self.core(each)) for each in values)
        wide, narrow = types.name(cast), types.name(value)
        if wide in WHOLE and narrow in WHOLE:
            return WHOLE.index(narrow) <= WHOLE.index(wide)
        return types.is_plain(value) and types.of(cast) is types.of(value)

    def where_null(self, term: Term) -> Term:
        term = self.uncollated(self._compared(term))
        return self.diagrams.no if is_text_literal(term) else super().where_null(term)

    def _compared(self, term: Term) -> Term:
        core = self.core(term)
        if core.kind == "either":
            return self._compared(unordered(core.args[0])[0])
        # A quoted literal keeps its cast, since the other side may need it for a type.
        return term if core.kind == "string" else core

    def comparison(self, sign: str, left: Term, right: Term) -> Term:
        if self.null in (self.core(left), self.core(right)):
            return self.predicate(self.diagrams.no, self.diagrams.no)
        if not self._share_a_domain(left, right):
            return super().comparison(sign, left, right)
        left, right = self._compared(left), self._compared(right)
        if left is right:
            return self.only_where(self.is_there(left), self.true if "=" in sign else self.false)
        for place, side in enumerate((left, right)):
            if arms := self._safe_arms(side):
                pairs = [(guard, (left, value) if place else (value, right)) for guard, value in arms]
                return self._by_arm([(guard, self.comparison(sign, *pair)) for guard, pair in pairs])
        return super().comparison(sign, left, right)

    def _null_only_for_nulls(self, left: Term, right: Term) -> bool:
        are_exact = self.types.domain(left) == self.types.domain(right) == "exact"
        return are_exact or super()._null_only_for_nulls(left, right)

    def _share_a_domain(self, left: Term, right: Term) -> bool:
        """A quoted literal is read in the other side's type, which may round it if that is a number."""
        domains = {self.types.domain(each) for each in (left, right) if each.kind != "string"}
        has_literal = "string" in (left.kind, right.kind)
        return len(domains) == 1 and None not in domains and not (has_literal and "exact" in domains)

    def _safe_arms(self, term: Term) -> Sequence[tuple[Term, Term]]:
        """Of a CASE of columns and constants. One that computes may be there to guard against an error."""
        if term.kind != "case" or not all(self._cannot_fail(value) for _, value in term.args[0]):
            return ()
        arms = [(guard, as_text(self, value)) for guard, value in term.args[0]]
        values = [value for _, value in arms]
        if self.kinds.among([term, *values]) == {"text"}:
            return [(guard, self.retyped(value, term)) for guard, value in arms]
        return arms if self.types.keep_their_values([term, *values][self.types.domain(term) == "exact" :]) else ()

    def _cannot_fail(self, term: Term) -> bool:
        term = self.uncollated(term)
        if term.kind == "cast":
            return bool(term.args[0].kind == "string")
        return term.kind in ("variable", *_CONSTANTS) or bool(self._safe_arms(term))

    def _by_arm(self, arms: Sequence[tuple[Term, Term]]) -> Term:
        true, false = (
            self.diagrams.any(*(self.diagrams.all(guard, self.table(value)[side]) for guard, value in arms))
            for side in (0, 1)
        )
        return self.predicate(true, false)

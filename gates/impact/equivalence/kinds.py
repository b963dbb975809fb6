"""What is known of each term's type, and when implicit casts cannot make two spellings differ."""

from collections.abc import Sequence

from gates.impact.equivalence.constants import exact_value
from gates.impact.equivalence.terms import Term
from gates.profiles import profile_of
from gates.sql.types import Family, SqlType

NUMBERS = frozenset({"exact", "double", "float"})
# The largest whole number below which `real` holds every one.
_EXACT_IN_A_REAL = 2**24
_BY_FAMILY = {
    Family.INTEGER: "exact",
    Family.LONG: "exact",
    Family.DECIMAL: "exact",
    Family.NUMBER: "float",
    Family.BOOLEAN: "boolean",
    Family.DATE: "date",
}
_NESTED = (Family.STRUCT, Family.ARRAY, Family.MAP)
# Kinds that a column of the key's kind takes in without being cast itself.
_ABSORBED = {"double": {"exact"}, "timestamp": {"date"}, "timestamptz": {"date"}}


class Kinds:
    """A kind is a set of types that compare with one another without loss. `float` is any other number.

    A quoted literal is of kind `string`: it takes its type from what it meets.
    """

    def __init__(self, dialect: str) -> None:
        self.dialect = dialect
        self.profile = profile_of(dialect)
        self.semantics = self.profile.semantics
        self._types: dict[Term, SqlType] = {}
        self._maybe_rows: set[Term] = set()

    def note(self, term: Term, known: SqlType | None, maybe_row: bool = False) -> Term:
        if known:
            self._types.setdefault(term, known)
        if known.family in _NESTED if known else maybe_row:
            self._maybe_rows.add(term)
        return term

    def like(self, term: Term, other: Term) -> Term:
        return self.note(term, self._types.get(other), self.maybe_row(other))

    def type(self, term: Term) -> SqlType | None:
        return self._types.get(term)

    def maybe_row(self, term: Term) -> bool:
        """A row is NULL, and compares, field by field."""
        return term in self._maybe_rows

    def is_whole(self, term: Term) -> bool:
        known = self._types.get(term)
        return known is not None and known.family in (Family.INTEGER, Family.LONG)

    def of(self, term: Term) -> str | None:
        if term.kind in ("null", "string"):
            return term.kind
        if term.kind == "truth":
            return "boolean"
        if term.kind == "number":
            # A warehouse may read 0.1 as a float.
            return "exact" if self.semantics.exact_literals or "." not in term.args[0] else "float"
        known = self._types.get(term)
        if known is None:
            return None
        if known.family is Family.FLOAT:
            return "double" if known.name == "double" else "float"
        if known.family is Family.TEXT:
            # Whether trailing blanks count depends on which side is cast to which.
            return None if (known.name or "").startswith("char") else "text"
        return _BY_FAMILY.get(known.family, known.name)

    def among(self, terms: Sequence[Term]) -> set[str | None]:
        return {self.of(term) for term in terms} - {"null"}

    def alike(self, terms: Sequence[Term]) -> bool:
        """Whether finding a common type for these changes no value, in whatever order and steps."""
        kinds = self.among(terms)
        if len({term for term in terms if term.kind != "null"}) <= 1 or kinds <= {"string", "text"}:
            return True
        return len(kinds) == 1 and not kinds & {None, "float"}

    def agree_in_any_order(self, terms: Sequence[Term]) -> bool:
        """Whether their common type is the same whichever comes first."""
        typed = [term for term in terms if term.kind != "string"] if self.semantics.untyped_strings else terms
        return self.alike(typed) or self.among(terms) <= NUMBERS

    def compare_one_by_one(self, subject: Term, others: Sequence[Term]) -> bool:
        """IN casts all its operands to one type, and `=` only two: `a_real IN (0.1, 0.2)` finds what `=` does not."""
        own, kinds = self.of(subject), self.among(others)
        if len(others) == 1 or kinds <= {"string"} or kinds == {"date"}:
            return True
        if all(other.kind == "null" or _is_small_integer(other) for other in others):
            return True
        if own in (None, "float", "string", "null"):
            return False
        if (own, kinds) in (("exact", {"double"}), ("date", {"timestamp"}), ("date", {"timestamptz"})):
            return True
        return kinds <= {own, *_ABSORBED.get(own or "", ()), *(() if own in NUMBERS else ("string",))}


def _is_small_integer(term: Term) -> bool:
    value = exact_value(term)
    return isinstance(value, int) and abs(value) <= _EXACT_IN_A_REAL

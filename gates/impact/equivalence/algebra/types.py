"""The exact type of a term, and what follows from it: which values are in one order, and when equal means same.

No catalog says whether a column of text has a collation, so each is taken to have one of its own, which may call
different texts equal.
"""

from collections.abc import Hashable, Iterable

from gates.impact.equivalence.constants import exact_value
from gates.impact.equivalence.kinds import Kinds
from gates.impact.equivalence.terms import Term, Terms, mapped, parts
from gates.sql.coercion import BOOLEAN, INTEGER, UNUSUAL
from gates.sql.types import Family, SqlType

# Each holds all values of those before it.
WHOLE = ("tinyint", "smallint", "integer", "bigint", "hugeint")
# With more digits than this, the common type of two decimals may have to round one of them.
_NARROW_DECIMAL = 18


class Types:
    """A type is a term of a name and, for text, a collation: the set of all that may have given it one.

    Where the name is not certain, how the value is computed stands in for it.
    """

    def __init__(self, terms: Terms, kinds: Kinds) -> None:
        self._terms, self._kinds = terms, kinds
        self._known: dict[Term, Term] = {}
        self._constant: dict[Term, bool] = {}

    def of(self, term: Term) -> Term:
        if term not in self._known:
            self._known[term] = self._terms.make("type", self._name(term), self._collation(term))
        return self._known[term]

    def name(self, term: Term) -> Hashable:
        name: Hashable = self.of(term).args[0]
        return name

    def give(self, term: Term, like: Term) -> Term:
        self._known.setdefault(term, self.of(like))
        return self._kinds.note(term, self._declared(like), self._kinds.maybe_row(like))

    def of_texts(self, texts: list[Term]) -> Term:
        """A term of the type that a set operation gives to these."""
        names = [self.name(each) for each in texts]
        flat = frozenset(one for each in names for one in (each if isinstance(each, frozenset) else [each]))
        # PostgreSQL takes whichever of VARCHAR and TEXT comes first.
        mixed = flat if self._kinds.semantics.varchar_pads_like_text else tuple(names)
        name = names[0] if len(set(names)) == 1 else mixed
        common = self._terms.make("common", name, self._collation_of_all(texts))
        self._known[common] = self._terms.make("type", *common.args)
        return self._kinds.note(common, SqlType(Family.TEXT))

    def _declared(self, term: Term) -> SqlType | None:
        if term.kind == "truth":
            return BOOLEAN
        is_integer = isinstance(exact_value(term), int) and self._kinds.profile.all_type_rules
        return INTEGER if is_integer else self._kinds.type(term)

    def _name(self, term: Term) -> Hashable:
        if is_text_literal(term):
            return "text" if term.kind == "cast" else term
        if (known := self._declared(term)) and known.name and term.kind != "null":
            return known.name
        if term.kind != "case":
            return term.kind, self._shape(term.args)
        values = [value for _, value in term.args[0]]
        if len({self.name(each) for each in values}) == 1 and values[0].kind != "string":
            return self.name(values[0])
        return term.kind, frozenset(map(self._shape, values)), self._shape(term.args[1])

    def _shape(self, arg: Hashable) -> Hashable:
        """A constant stays, since it may give a result another type than a column does."""
        if not isinstance(arg, Term):
            return mapped(self._shape, arg)
        if arg.kind in ("decision", "yes", "no"):
            return None
        return arg if arg.kind == "type" or self._is_constant(arg) else self.of(arg)

    def _is_constant(self, term: Term) -> bool:
        if term not in self._constant:
            self._constant[term] = term.kind != "variable" and all(map(self._is_constant, parts(term.args)))
        return self._constant[term]

    def _collation(self, term: Term) -> frozenset[Term] | None:
        known = self._kinds.type(term)
        if is_text_literal(term):
            return frozenset()
        if known is None or known.family is not Family.TEXT or term.kind == "null":
            return None
        if term.kind == "case":
            return self._collation_of_all(value for _, value in term.args[0])
        if term.kind == "cast" and term.args[0].kind == "null":
            return frozenset()
        return frozenset({self._terms.make("source", term.kind, self._shape(term.args))})

    def _collation_of_all(self, terms: Iterable[Term]) -> frozenset[Term]:
        types = [self.of(term) for term in terms]
        return frozenset(one for each in types for one in ([each] if each.args[1] is None else each.args[1]))

    def is_whole(self, term: Term) -> bool:
        return self._kinds.is_whole(term) or isinstance(exact_value(term), int)

    def _holds_a_whole(self, term: Term) -> bool:
        """In an exact type, which may be one with decimals."""
        if term.kind == "case":
            return bool(term.args[0]) and all(self._holds_a_whole(value) for _, value in term.args[0])
        return self.is_whole(term) or (term.kind == "retyped" and self._holds_a_whole(term.args[0]))

    def domain(self, term: Term) -> Hashable:
        """The values of one domain are in one total order, whichever two of them are compared."""
        kind, semantics = self._kinds.of(term), self._kinds.semantics
        if self._holds_a_whole(term) or (term.kind == "retyped" and self.domain(term.args[0]) == "exact"):
            return None if self.name(term) == "uhugeint" else "exact"
        if kind == "exact" or (kind == "float" and self._kinds.profile.one_exact_type and self._is_fixed(term)):
            return "exact" if semantics.exact_comparisons or self._is_narrow(term) else None
        if kind == "double":
            return kind if semantics.total_order else None
        if kind == "text" and (collation := self.of(term).args[1]) is not None:
            return self._terms.make("collation", collation) if collation or not semantics.plain_literals else kind
        if kind in ("timestamp", "timestamptz", "uuid"):
            return kind if semantics.plain_timestamps else None
        return kind if kind == "date" else None

    def is_plain(self, term: Term) -> bool:
        """Whether no expression tells two equal values apart, as some do 0.0 and -0.0, 1.0 and 1.00, or a and A."""
        domain = self.domain(term)
        if domain == "exact":
            return self.is_whole(term) or self._is_fixed(term)
        return (isinstance(domain, str) and domain != "double") or self._kinds.of(term) == "boolean"

    def _is_fixed(self, term: Term) -> bool:
        known = self._kinds.type(term)
        if known is None or known.name is None or known.family not in (Family.DECIMAL, Family.NUMBER):
            return False
        return known.scale is not None or known.name in WHOLE

    def keep_their_values(self, terms: Iterable[Term]) -> bool:
        """Whether a cast to their common type changes none, nor how any compares."""
        terms = [term for term in terms if term.kind != "null"]
        domains = set(map(self.domain, terms))
        if domains == {"exact"} and len(set(map(self.of, terms))) > 1:
            return all(map(self._holds_a_whole, terms)) or all(map(self._is_narrow, terms))
        return len(domains) == 1 and None not in domains

    def _is_narrow(self, term: Term) -> bool:
        name = self.name(term)
        if isinstance(name, str) and name.startswith("decimal("):
            digits = name.removeprefix("decimal(").partition(",")[0]
            return digits.isdecimal() and int(digits) <= _NARROW_DECIMAL
        return term.kind == "number" or (name in WHOLE and name not in UNUSUAL)


def is_text_literal(term: Term) -> bool:
    return term.kind == "string" or (
        term.kind == "cast" and term.args[0].kind == "string" and term.args[1] == ("TEXT",)
    )

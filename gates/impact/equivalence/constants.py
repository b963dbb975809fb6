"""Numbers, and the arithmetic on them that every engine does exactly and to the same scale."""

import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from gates.impact.equivalence.terms import Term, Terms
from gates.profiles import profile_of

# Past these, a literal takes a wider type than the sum that equals it, or becomes a float.
_LARGEST_INTEGER = 2**31 - 1
_MOST_DIGITS = 12
_PLAIN = re.compile(r"[0-9]{1,12}|[0-9]{0,12}\.[0-9]{1,12}")
_EXACT: dict[str, Callable[[Any, Any], Any]] = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def literal_number(terms: Terms, written: str) -> Term:
    """1.5 and 1.50 stay apart: the scale shows in a cast to text."""
    if _PLAIN.fullmatch(written) and (term := number(terms, Decimal(written) if "." in written else int(written))):
        return term
    return terms.make("digits", written.lower())


def number(terms: Terms, value: int | Decimal) -> Term | None:
    if isinstance(value, int):
        return terms.make("number", str(value)) if abs(value) <= _LARGEST_INTEGER else None
    text = format(value if value else abs(value), "f")
    return terms.make("number", text) if sum(map(str.isdigit, text)) <= _MOST_DIGITS else None


def exact_value(term: Term) -> int | Decimal | None:
    if term.kind != "number":
        return None
    return Decimal(term.args[0]) if "." in term.args[0] else int(term.args[0])


def without_scale(terms: Terms, term: Term) -> Term:
    value = exact_value(term)
    if not isinstance(value, Decimal):
        return term
    return number(terms, int(value) if value == int(value) else value.normalize()) or term


def arithmetic(terms: Terms, sign: str, left: Term, right: Term, dialect: str) -> Term:
    """Operands are never reordered or regrouped: floats round. `/` is not folded: 6 / 2 is a float on DuckDB."""
    first, second = exact_value(left), exact_value(right)
    whole = isinstance(first, int) and isinstance(second, int)
    folded, semantics = None, profile_of(dialect).semantics
    if first is not None and second is not None and semantics.folds_constants:
        if sign in _EXACT and (whole or semantics.exact_literals):
            folded = number(terms, _EXACT[sign](first, second))
        elif sign == "%" and whole and first >= 0 and second > 0:
            folded = number(terms, first % second)
    return folded or terms.make("arithmetic", sign, left, right)


def negative(terms: Terms, term: Term, exact_decimals: bool) -> Term:
    value = exact_value(term)
    folded = number(terms, -value) if value is not None and (exact_decimals or isinstance(value, int)) else None
    return folded or terms.make("arithmetic", "-", term)


def whole_number(terms: Terms, term: Term, *, dividing: bool) -> Term:
    """Arithmetic on integers, for where only its value counts and not its type. 10 / 2 is 5, but may be a float."""
    if term.kind == "in place":
        return whole_number(terms, term.args[0], dividing=dividing)
    if term.kind != "arithmetic" or len(term.args) != 3:
        return term
    sign = term.args[0]
    first, second = (exact_value(whole_number(terms, each, dividing=dividing)) for each in term.args[1:])
    if not isinstance(first, int) or not isinstance(second, int):
        return term
    if sign == "/" and dividing and second and not first % second:
        return number(terms, first // second) or term
    return (number(terms, _EXACT[sign](first, second)) if sign in _EXACT else None) or term

"""Casts and calls that have more than one spelling, recognised by their tokens."""

from collections.abc import Sequence
from functools import cache

from gates.impact.equivalence import choices, constants
from gates.impact.equivalence.logic import Logic
from gates.impact.equivalence.terms import Term
from gates.profiles.types import synonyms_of
from gates.sql.types import parse_type

# A keyword, name or sign as written, or an operand.
Word = str | Term

# `CHAR 'abc'` is not `'abc'::CHAR`.
_LITERAL_TYPES = (("DATE",), ("TIME",), ("TIMESTAMP",), ("TIMESTAMPTZ",))
_INTERVAL_UNITS = frozenset({"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"})


def cast(logic: Logic, words: Sequence[Word], has_padded_text: bool) -> Term | None:
    pads_apart = has_padded_text and not logic.kinds.semantics.varchar_pads_like_text
    aliases = _aliases(logic.kinds.dialect, pads_apart)
    match words:
        case ("CAST", "(", Term() as value, "AS", *spelled, ")") | (Term() as value, "::", *spelled):
            return cast_to(logic, value, _type_name(spelled, aliases))
        case (*spelled, Term(kind="string") as value) if (name := _type_name(spelled, aliases)) in _LITERAL_TYPES:
            if name == ("DATE",) or logic.kinds.semantics.time_literals_are_casts:
                return cast_to(logic, value, name)
    return None


def cast_to(logic: Logic, value: Term, name: tuple[Word, ...]) -> Term:
    return logic.terms.make("cast", value, name)


def as_text(logic: Logic, term: Term) -> Term:
    """A quoted literal that leaves its query is text, and no longer takes the type of what it meets."""
    return logic.kinds.note(cast_to(logic, term, ("TEXT",)), parse_type("text")) if term.kind == "string" else term


def concatenation(logic: Logic, left: Term, right: Term) -> Term:
    if logic.kinds.among((left, right)) <= {"string", "text"}:
        left, right = (_untyped(side) for side in (left, right))
        are_plain = left.kind == right.kind == "string" and all(map(_is_plain, (left, right)))
        if are_plain and logic.kinds.semantics.untyped_strings:
            return as_text(logic, logic.terms.make("string", left.args[0][:-1] + right.args[0][1:]))
    return logic.terms.make("concatenation", left, right)


def interval(logic: Logic, words: Sequence[Word]) -> Term | None:
    """`INTERVAL '3' DAY`, `INTERVAL '3 day'` and `INTERVAL '3 days'`."""
    match words:
        case ("INTERVAL", Term(kind="string") as value, *units) if (
            logic.kinds.semantics.interval_spellings and len(units) <= 1
        ):
            parts = [*value.args[0][1:-1].upper().split(), *map(str, units)]
            unit = parts[-1].removesuffix("S") if len(parts) == 2 else None
            # PostgreSQL takes DAYS after the quotes for an alias.
            if unit in _INTERVAL_UNITS and parts[0].isdecimal() and units in ([], [unit]):
                return logic.terms.make("interval", parts[0], unit)
    return None


def call(logic: Logic, words: Sequence[Word]) -> Term | None:
    match words:
        case (Term() as base, "^" | "**", Term() as power) if logic.kinds.semantics.operators_as_calls:
            return logic.terms.make("arithmetic", "^", base, power)
    operands = [word for word in words[2:-1:2] if isinstance(word, Term)]
    if list(words[1:]) != ["(", *[word for operand in operands for word in (",", operand)][1:], ")"]:
        return None
    kinds = logic.kinds
    match words[0], operands:
        case ("COALESCE", [_, *_]) | ("IFNULL" | "NVL", [_, _]):
            return choices.coalesce(logic, operands)
        case "IF" | "IFF", [test, then, otherwise]:
            return choices.case(logic, [(logic.where_true(test), then)], otherwise)
        # PostgreSQL gives NULLIF the type in which it compares.
        case "NULLIF", [value, unless] if value.stable and _keeps_its_type(logic, value, unless):
            return choices.null_if(logic, value, unless)
        case "POW" | "POWER", [base, power] if kinds.semantics.operators_as_calls:
            return logic.terms.make("arithmetic", "^", base, power)
        case "CEIL" | "CEILING", [value]:
            return logic.terms.make("strict call", "CEIL", value)
        case "MOD", [left, right] if kinds.semantics.operators_as_calls:
            return constants.arithmetic(logic.terms, "%", left, right, kinds.dialect)
    return None


def _keeps_its_type(logic: Logic, value: Term, other: Term) -> bool:
    kind = logic.kinds.of(value)
    if kind in ("exact", "double"):
        return isinstance(constants.exact_value(other), int)
    return kind == "text" and logic.kinds.alike((value, other))


@cache
def _aliases(dialect: str, pads_apart: bool) -> dict[str, str]:
    """Against a CHAR, trailing blanks may count in a TEXT and not in a VARCHAR."""
    return {
        spelling.upper(): "VARCHAR" if pads_apart and same == "text" and "var" in spelling else same.upper()
        for spelling, same in synonyms_of(dialect).items()
    }


def _type_name(words: Sequence[Word], aliases: dict[str, str]) -> tuple[Word, ...]:
    size = next((index for index, word in enumerate(words) if word in ("(", "[") or isinstance(word, Term)), len(words))
    name, rest = " ".join(map(str, words[:size])), tuple(words[size:])
    if aliases.get(name, name) == "DECIMAL" and len(rest) == 5 and isinstance(rest[3], Term):
        rest = (*rest[:2], ")") if rest[3].args == ("0",) else rest
    # FLOAT(10) has a precision of its own.
    return (name if name == "FLOAT" and rest else aliases.get(name, name), *rest)


def _untyped(term: Term) -> Term:
    is_literal = term.kind == "cast" and term.args[1] == ("TEXT",) and term.args[0].kind == "string"
    return term.args[0] if is_literal else term


def _is_plain(string: Term) -> bool:
    return bool(string.args[0][0] == "'" and "\\" not in string.args[0])

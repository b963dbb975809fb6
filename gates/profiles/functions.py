"""The table of functions, `functions.txt`: their kinds, numbers of arguments and volatility."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, reduce
from typing import NamedTuple

from gates.profiles import profile_of
from gates.profiles.tables import ANY, listings_of, members_listed, rows_of


class Volatility(StrEnum):
    """Why the same arguments may give another value."""

    # The day's date.
    DATE = "date"
    # The time of day, read once for the statement.
    CLOCK = "clock"
    # The time of day, read at each call.
    TICKING = "ticking"
    RANDOM = "random"
    # It numbers the rows as they come.
    COUNTER = "counter"
    # Any other function whose calls may differ, or have an effect.
    VOLATILE = "volatile"


TIME_OF_DAY = (Volatility.CLOCK, Volatility.TICKING)
# Two calls in one statement may differ, so none can be moved, repeated or dropped.
EACH_CALL = (Volatility.TICKING, Volatility.RANDOM, Volatility.COUNTER, Volatility.VOLATILE)
# Two runs on the same rows may differ.
EACH_RUN = (Volatility.DATE, *TIME_OF_DAY, Volatility.RANDOM)


@dataclass(frozen=True)
class Arity:
    counts: tuple[int, ...]
    or_more: bool

    def takes(self, count: int) -> bool:
        return count in self.counts or (self.or_more and count > self.counts[-1])

    def __and__(self, other: "Arity") -> "Arity":
        counts = sorted(each for each in {*self.counts, *other.counts} if self.takes(each) and other.takes(each))
        return Arity(tuple(counts), self.or_more and other.or_more)

    def __str__(self) -> str:
        *others, last = [*map(str, self.counts), *["more"] * self.or_more]
        listed = f"{', '.join(others)} or {last}" if others else last
        return {"0": "no arguments", "1": "1 argument"}.get(listed, f"{listed} arguments")


class Function(NamedTuple):
    volatility: Volatility | None
    notes: list[str]
    # By dialect, each as `kind/counts`.
    forms: Mapping[str, list[str]]


@cache
def functions() -> Mapping[str, Function]:
    found = {}
    for name, volatility, notes, forms in rows_of("functions.txt"):
        by_dialect = {dialect: rest for dialect, *rest in map(str.split, filter(None, forms.split(";")))}
        found[name] = Function(Volatility(volatility) if volatility else None, notes.split(), by_dialect)
    return found


@cache
def functions_of(dialect: str) -> Mapping[str, Mapping[str, Arity]]:
    """By name, then by kind."""
    if listings := members_listed(dialect):
        return reduce(_in_both, map(functions_of, listings))
    found: dict[str, dict[str, Arity]] = {}
    for listing in listings_of(dialect):
        for name, function in functions().items():
            for form in function.forms.get(listing, ()):
                kind, _, counts = form.partition("/")
                if counts:
                    found.setdefault(name, {})[kind] = _arity(counts)
    return found


def kinds_of(name: str, dialect: str) -> Mapping[str, Arity]:
    """Empty if the dialect is not known to have such a function."""
    if grammar := profile_of(dialect).grammar:
        name = (name.lower() if grammar.caseless_names else name).removeprefix(grammar.function_schema)
    return functions_of(dialect).get(name, {})


def usual_kinds(name: str | None) -> list[str]:
    """What a function of this name is in whichever dialect has it."""
    function = functions().get(name or "")
    return function.forms.get(ANY, []) if function else []


def volatility_of(name: str | None) -> Volatility | None:
    function = functions().get(name or "")
    return function.volatility if function else None


def has_note(name: str | None, note: str) -> bool:
    function = functions().get(name or "")
    return function is not None and note in function.notes


def names_with(*volatilities: Volatility) -> frozenset[str]:
    return frozenset(name for name, function in functions().items() if function.volatility in volatilities)


@cache
def _arity(counts: str) -> Arity:
    return Arity(tuple(map(int, counts.rstrip("+").split(","))), counts.endswith("+"))


def _in_both(
    these: Mapping[str, Mapping[str, Arity]], those: Mapping[str, Mapping[str, Arity]]
) -> Mapping[str, Mapping[str, Arity]]:
    found: dict[str, dict[str, Arity]] = {}
    for name in these.keys() & those.keys():
        for kind in these[name].keys() & those[name].keys():
            if (arity := these[name][kind] & those[name][kind]).counts:
                found.setdefault(name, {})[kind] = arity
    return found

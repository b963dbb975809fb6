"""What a rule is given, and what it gives back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from gates.dialect.outline import Outline, Use
from gates.profiles import PORTABLE, Profile, profile_of, profiles
from gates.profiles.functions import functions_of
from gates.sql.parse import Parsed

# Those with the hand-written grammar and its allow-lists. Any other is parsed by sqlglot.
GRAMMAR_DIALECTS = tuple(name for name, profile in profiles().items() if profile.grammar)
# Those whose models must give the same result on several engines.
COMPARED_DIALECTS = tuple(name for name, profile in profiles().items() if profile.compared)


@dataclass(frozen=True)
class Subject:
    text: str
    dialect: str
    # The project's own functions, in lower case.
    declared: frozenset[str]
    parsed: Parsed
    outline: Outline

    @property
    def profile(self) -> Profile:
        return profile_of(self.dialect)

    @property
    def members_called(self) -> list[Use]:
        """Each `(x).name` that the engine may read as `name(x)`."""
        grammar = self.profile.grammar
        return self.outline.members if grammar and grammar.members_may_be_calls else []


class Place(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


@dataclass(frozen=True)
class Refusal:
    place: Place
    message: str
    instead: str


@dataclass(frozen=True)
class Rule:
    """Its summary and examples make the reference, and the examples are tests."""

    name: str
    summary: str
    bad: str
    good: str
    check: Callable[[Subject], Iterator[Refusal]]
    # None for every dialect, those of dbt adapters included.
    dialects: tuple[str, ...] | None = None
    # The dialect of its examples.
    examples_in: str = PORTABLE

    def holds_in(self, dialect: str) -> bool:
        return self.dialects is None or profile_of(dialect).base in self.dialects


def listed_dialects(dialect: str) -> tuple[str, ...]:
    """Those that may have what this one lacks."""
    return tuple(dict.fromkeys((*GRAMMAR_DIALECTS, *(each.name for each in profile_of(dialect).members))))


def outside(dialect: str, what: str, allowed_in: tuple[str, ...]) -> str:
    """The sentence for something that a dialect lacks."""
    sentence = f"{what} is not in the {dialect} dialect"
    # Only of an engine with an allow-list is it known what it refuses.
    listed = (each for each in profile_of(dialect).members if functions_of(each.name))
    refusing = [each.label for each in listed if each.name not in allowed_in]
    if allowed_in and refusing:
        return f"{sentence}: {' and '.join(refusing)} {'refuse' if refusing[1:] else 'refuses'} it."
    return f"{sentence}."

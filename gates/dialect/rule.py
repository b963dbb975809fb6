"""What a rule is given, and what it gives back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from gates.dialect.outline import Outline
from gates.sql.parse import Parsed

# The dialects with an allow-list. Any other is a dbt adapter's.
ENGINE_DIALECTS = ("portable", "duckdb", "postgres")


@dataclass(frozen=True)
class Subject:
    text: str
    dialect: str
    # The project's own functions, in lower case.
    declared: frozenset[str]
    parsed: Parsed
    outline: Outline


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

    def holds_in(self, dialect: str) -> bool:
        return self.dialects is None or dialect in self.dialects


def outside(dialect: str, what: str, allowed_in: tuple[str, ...]) -> str:
    """The sentence for something that a dialect lacks."""
    sentence = f"{what} is not in the {dialect} dialect"
    if dialect == "portable" and len(allowed_in) == 1:
        return f"{sentence}: {'PostgreSQL' if allowed_in[0] == 'duckdb' else 'DuckDB'} refuses it."
    return f"{sentence}."

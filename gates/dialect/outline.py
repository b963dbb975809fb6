"""What a statement uses, and where: all that most rules need to know of it."""

from dataclasses import dataclass, field
from typing import Literal

Span = tuple[int, int]
Hazard = Literal["write", "into", "lock", "file", "parameter", "template", "sampling", "unordered_limit"]


@dataclass(frozen=True, slots=True)
class Use:
    name: str
    start: int
    end: int


@dataclass(frozen=True)
class SyntaxFault:
    """A place where the grammar could not go on."""

    start: int
    end: int
    message: str
    instead: str


@dataclass(slots=True)
class Call:
    # In lower case unless quoted, with its schema if it has one.
    name: str
    start: int
    end: int
    arguments: list[Span] = field(default_factory=list)
    # Of star, distinct, order_by, within_group, filter, over, named (an argument is), bare (no brackets, as
    # `current_date`), and unpacked or broken (the arguments cannot be counted).
    extras: set[str] = field(default_factory=set)
    # The clause that it stands in; `table` if it is itself an item of FROM.
    clause: str = "select"
    # The call of the same query that it is an argument of.
    inside: "Call | None" = None
    # In a subquery of an expression, where an aggregate may belong to an outer query.
    nested: bool = False

    @property
    def bare_name(self) -> str:
        return self.name.rpartition(".")[2].lower()


@dataclass(frozen=True, slots=True)
class TypeUse:
    name: str
    sizes: tuple[str, ...]
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class TableUse:
    # In lower case.
    parts: tuple[str, ...]
    start: int
    end: int


@dataclass
class Outline:
    # Where each word starts.
    word_starts: list[int] = field(default_factory=list)
    missteps: list[SyntaxFault] = field(default_factory=list)
    hazards: list[Use] = field(default_factory=list)
    constructs: list[Use] = field(default_factory=list)
    # Those beyond comparison and arithmetic. A prefix operator's name ends in ` x`.
    operators: list[Use] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    # `(x).name`, which PostgreSQL also reads as `name(x)`.
    members: list[Use] = field(default_factory=list)
    types: list[TypeUse] = field(default_factory=list)
    tables: list[TableUse] = field(default_factory=list)
    # Strings given a type, as in `timestamp 'now'`, named by the type and the string.
    typed_strings: list[tuple[str, Use]] = field(default_factory=list)

    def hazard(self, kind: Hazard) -> list[Use]:
        return [use for use in self.hazards if use.name == kind]

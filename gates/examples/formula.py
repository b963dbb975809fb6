"""What must hold of a few rows for a statement to give one. It only proposes rows: an engine has the last word."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

# A column of every slot, which is NULL where the slot holds no row.
HERE = ""


class Slot(NamedTuple):
    """The place for one row: the first, second or later reading of a table."""

    table: str
    number: int


class Cell(NamedTuple):
    slot: Slot
    column: str


# How often the row comes in its group, so that `count(*) > 3` can be met.
COPIES = Cell(Slot("", 0), "copies")


@dataclass(frozen=True)
class Term:
    """An expression over cells, in the calculator's SQL."""

    sql: str
    cells: frozenset[Cell] = frozenset()
    # Its literals, and its parts that are computed from literals alone, as SQL.
    constants: tuple[str, ...] = ()
    # Set where it is a cell and no more.
    cell: Cell | None = None
    # It reads the time of day, or chance.
    by_clock: bool = False
    by_chance: bool = False


def term_of(template: str, *parts: Term) -> Term:
    return replace(gathered(parts), sql=template.format(*(part.sql for part in parts)))


def gathered(parts: Iterable[Term]) -> Term:
    """NULL, with all that the parts are made of."""
    parts = list(parts)
    cells = frozenset(cell for part in parts for cell in part.cells)
    constants = tuple(dict.fromkeys(constant for part in parts for constant in part.constants))
    by_clock, by_chance = any(part.by_clock for part in parts), any(part.by_chance for part in parts)
    return Term("NULL", cells, constants, None, by_clock, by_chance)


@dataclass(frozen=True)
class Condition:
    term: Term
    # Set where it says that two cells are equal.
    equal: tuple[Cell, Cell] | None = None


@dataclass(frozen=True)
class Present:
    slot: Slot


@dataclass(frozen=True)
class Absent:
    slots: tuple[Slot, ...]


@dataclass(frozen=True)
class All:
    parts: tuple[Formula, ...] = ()


@dataclass(frozen=True)
class Either:
    """The likelier comes first."""

    parts: tuple[Formula, ...]


@dataclass(frozen=True)
class Loosely:
    """As much of it as can be had. A row that nearly matches is what tests a NOT EXISTS."""

    parts: tuple[Formula, ...]


Leaf = Condition | Present | Absent
Formula = Leaf | All | Either | Loosely


def equal(left: Term, right: Term) -> Condition:
    pair = (left.cell, right.cell) if left.cell and right.cell else None
    return Condition(term_of("({}) = ({})", *sorted((left, right), key=lambda term: term.sql)), pair)


def leaves(formula: Formula) -> Iterator[Leaf]:
    if isinstance(formula, All | Either | Loosely):
        for part in formula.parts:
            yield from leaves(part)
    else:
        yield formula


def as_term(formula: Formula) -> Term:
    """For rows that are all there."""
    if isinstance(formula, Condition):
        return formula.term
    if isinstance(formula, Present | Absent) or not formula.parts:
        return Term("false" if isinstance(formula, Absent | Either) else "true")
    template = (" OR " if isinstance(formula, Either) else " AND ").join(["({})"] * len(formula.parts))
    return term_of(template, *map(as_term, formula.parts))

"""A query as a UNION ALL of arms. An arm is a filtered product of items, and an item may have arms of its own."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any, Literal

from gates.impact.equivalence.terms import Term

ItemKind = Literal[
    "table",
    # UNION ALL, VALUES, or a subquery in FROM.
    "union",
    # The optional side of an outer join, with ON in its condition. Its first variable is NULL where nothing matches.
    "optional",
    # One arm, of two unions. The first variable of each is NULL where that side has no match.
    "full",
    "groups",
    "window",
    "sorted",
    # LIMIT and DISTINCT ON.
    "limit",
    # The first cell tells the arms of one operand from those of the other.
    "except all",
    "intersect all",
    # These two have exactly one row. The variable of the first is NULL where its arms have none.
    "exists",
    "subquery",
]


class Mode(Enum):
    """What the reader of some arms can tell about their rows."""

    IN_ORDER = auto()
    BAG = auto()
    # Only which rows there are. It compares the cells, so it does not tell 1.0 from 1.00 either.
    SET = auto()


@dataclass(frozen=True, eq=False)
class Arm:
    items: tuple[Item, ...]
    # A diagram.
    condition: Term
    cells: tuple[Term, ...] = ()

    @cached_property
    def variables(self) -> frozenset[Term]:
        return frozenset(variable for item in self.items for variable in item.variables)

    @property
    def sources(self) -> list[Item]:
        """The items that may have other than one row."""
        return [item for item in self.items if item.kind not in ("exists", "subquery")]

    def swap(self, item: Item, *others: Item) -> Arm:
        place = self.items.index(item)
        return replace(self, items=(*self.items[:place], *others, *self.items[place + 1 :]))


@dataclass(frozen=True, eq=False)
class Item:
    """Its arms may use the variables of the items beside and around it. No two items in sight share a variable."""

    kind: ItemKind
    # One for each cell of an arm.
    variables: tuple[Term, ...]
    arms: tuple[Arm, ...] = ()
    # The variables whose cells decide which rows it has, so that they count even where nothing reads them.
    keys: tuple[Term, ...] = ()
    # Grouping sets. A plain GROUP BY has none; an aggregate without one has the empty set, and so always has a row.
    sets: tuple[frozenset[Term], ...] = ()
    # A table's name, or a limit's size.
    detail: Hashable = None
    # What may decide among tied rows, if the order of its arms' rows shows.
    ties: Hashable = None
    # The mode for which its arms are in normal form.
    settled: Mode | None = None
    # A diagram over its variables that has been moved into its arms.
    pushed: Term | None = None

    @cached_property
    def inner(self) -> frozenset[Term]:
        """The variables of all the items under it."""
        return frozenset().union(*(item.inner.union(item.variables) for arm in self.arms for item in arm.items))

    @property
    def is_total(self) -> bool:
        return self.sets == (frozenset(),)

    @property
    def is_distinct(self) -> bool:
        return self.kind == "groups" and not self.sets and len(self.keys) == len(self.variables)

    def cells(self, arm: Arm) -> dict[Term, Term]:
        return dict(zip(self.variables, arm.cells, strict=True))

    def having(self, arms: Iterable[Arm], **changes: Any) -> Item:
        return replace(self, arms=tuple(arms), settled=None, **changes)

    def without(self, variables: Iterable[Term]) -> Item:
        gone = set(variables)
        kept = tuple(each for each in self.variables if each not in gone)
        arms = (replace(arm, cells=tuple(map(self.cells(arm).__getitem__, kept))) for arm in self.arms)
        return self.having(arms, variables=kept, keys=tuple(each for each in self.keys if each not in gone))

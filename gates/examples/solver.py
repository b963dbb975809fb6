"""Gives cells values that meet as many wishes as can be met, the earlier wishes first."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice, product
from random import Random

from gates.examples.calculator import Calculator, Values
from gates.examples.formula import HERE, Absent, All, Cell, Condition, Either, Formula, Leaf, Present, Slot, leaves
from gates.examples.values import Pool, Value

# A condition, and whether it is to be true. False stands for NULL too.
Wish = tuple[Condition, bool]

# How many combinations of values are tried for conditions on several cells: at first, and if none of those will do.
_BATCHES = (200, 3000)
_ALTERNATIVES = 4
_BACKTRACKS = 24


@dataclass
class _State:
    # For a cell that must equal another.
    same_as: dict[Cell, Cell] = field(default_factory=dict)
    allowed: dict[Cell, Values] = field(default_factory=dict)
    # Those on several cells, which wait until each cell's own conditions are known.
    pending: list[Wish] = field(default_factory=list)

    def copy(self) -> _State:
        return _State(dict(self.same_as), dict(self.allowed), list(self.pending))


class Solver:
    """For one row of each slot. With `heat` 0 it takes the likeliest way through every choice."""

    def __init__(
        self,
        calculator: Calculator,
        pool: Callable[[Cell], Pool],
        cells: Mapping[Slot, Sequence[Cell]],
        rules: Callable[[Slot], Sequence[Condition]],
        rng: Random,
        heat: float,
    ) -> None:
        self._calculator, self._pool, self._cells, self._rules = calculator, pool, cells, rules
        self._rng, self._heat = rng, heat
        self._state = _State()
        # What the choices lead to. It counts as met, whichever way it was wished.
        self.focus: Leaf | None = None

    def allowed(self, cell: Cell) -> Values:
        root = self._root(cell)
        return self._state.allowed.get(root) or self._pool(root).values

    def restrict(self, cell: Cell, keep: Callable[[Value], bool]) -> bool:
        if left := tuple(filter(keep, self.allowed(cell))):
            self._state.allowed[self._root(cell)] = left
        return bool(left)

    def unite(self, one: Cell, other: Cell) -> bool:
        theirs = set(self.allowed(other))
        if not self.restrict(one, theirs.__contains__):
            return False
        if self._root(one) != self._root(other):
            self._state.same_as[self._root(other)] = self._root(one)
        return True

    def wish(self, condition: Condition, holds: bool = True) -> bool:
        """Changes nothing where it cannot be met."""
        if condition.equal and holds:
            shared = set(self.allowed(condition.equal[0])) & set(self.allowed(condition.equal[1])) - {None}
            return self.restrict(condition.equal[0], shared.__contains__) and self.unite(*condition.equal)
        cells = tuple(sorted(condition.term.cells))
        if len({self._root(cell) for cell in cells}) != 1:
            self._state.pending += [(condition, holds)] * bool(cells)
            return True
        rows = [(value,) * len(cells) for value in self._pool(cells[0]).values]
        truths = self._calculator.truths(condition.term, cells, rows)
        return truths is None or self.restrict(cells[0], lambda value: truths.get((value,) * len(cells)) == holds)

    def pursue(self, formula: Formula) -> None:
        """As much of it as can be had."""
        if isinstance(formula, All):
            for part in formula.parts:
                self.pursue(part)
        elif not self._attempt(formula) and isinstance(formula, Either) and formula.parts:
            self.pursue(self._in_turn(formula)[0])

    def solve(self, order: Callable[[Sequence[Cell], Values], Values]) -> dict[Cell, Value]:
        """`order` ranks the values that are left for some cells which must be equal."""
        members: dict[Cell, list[Cell]] = {}
        for cell in (cell for cells in self._cells.values() for cell in cells):
            members.setdefault(self._root(cell), []).append(cell)
        ranked = {root: order(cells, self.allowed(root)) for root, cells in members.items()}
        groups: dict[tuple[Cell, ...], list[Wish]] = {}
        for wish in self._state.pending:
            groups.setdefault(tuple(sorted({self._root(cell) for cell in wish[0].term.cells})), []).append(wish)
        ranked |= self._settle(list(groups.items()), ranked, [_BACKTRACKS])[1]
        return {cell: ranked[root][0] for root, cells in members.items() for cell in cells}

    def _root(self, cell: Cell) -> Cell:
        while cell in self._state.same_as:
            cell = self._state.same_as[cell]
        return cell

    def _attempt(self, formula: Formula) -> bool:
        before = self._state.copy()
        if not (is_met := self._meet(formula)):
            self._state = before
        return is_met

    def _meet(self, formula: Formula) -> bool:
        if isinstance(formula, Condition):
            return formula == self.focus or self.wish(formula)
        if isinstance(formula, Present):
            obeys = all(self.wish(rule, False) for rule in self._rules(formula.slot))
            return obeys and self.restrict(Cell(formula.slot, HERE), lambda value: value is not None)
        if isinstance(formula, Absent):
            cells = (cell for slot in formula.slots for cell in self._cells[slot])
            return all(self.restrict(cell, lambda value: value is None) for cell in cells)
        if isinstance(formula, All):
            return all(map(self._meet, formula.parts))
        if isinstance(formula, Either):
            return any(map(self._attempt, self._in_turn(formula)))
        self.pursue(All(formula.parts))
        return True

    def _in_turn(self, choice: Either) -> list[Formula]:
        parts = list(choice.parts)
        if self._rng.random() < self._heat:
            self._rng.shuffle(parts)
        return sorted(parts, key=lambda part: self.focus not in list(leaves(part))) if self.focus else parts

    def _settle(
        self, groups: Sequence[tuple[tuple[Cell, ...], list[Wish]]], ranked: Mapping[Cell, Values], tries: list[int]
    ) -> tuple[int, Mapping[Cell, Values]]:
        """How many groups of wishes go unmet, and the values with those that are now fixed."""
        if not groups:
            return 0, ranked
        roots, wishes = groups[0]
        best = None
        for count in range(len(wishes), 0, -1):
            for values in islice(self._meeting(roots, wishes[:count], ranked), _ALTERNATIVES):
                fixed = {root: (value,) for root, value in zip(roots, values, strict=True)}
                found = self._settle(groups[1:], {**ranked, **fixed}, tries)
                best = found if best is None or found[0] < best[0] else best
                tries[0] -= bool(found[0])
                if not found[0] or tries[0] <= 0:
                    break
            if best:
                return best
        unmet, ranked = self._settle(groups[1:], ranked, tries)
        return unmet + 1, ranked

    def _meeting(
        self, roots: tuple[Cell, ...], wishes: Sequence[Wish], ranked: Mapping[Cell, Values]
    ) -> Iterator[Values]:
        """Values of these cells that meet all the wishes, the best ranked first."""
        domains = [ranked[root][: self._pool(root).telling + 2] for root in roots]
        sizes, done = tuple(map(len, domains)), 0
        for most in _BATCHES:
            places = _combinations(sizes)[done:most]
            rows = [tuple(domain[at] for domain, at in zip(domains, each, strict=True)) for each in places]
            for condition, holds in wishes:
                cells = tuple(sorted(condition.term.cells))
                columns = [roots.index(self._root(cell)) for cell in cells]
                asked = [tuple(row[column] for column in columns) for row in rows]
                if (truths := self._calculator.truths(condition.term, cells, asked)) is not None:
                    rows = [row for row, values in zip(rows, asked, strict=True) if truths[values] == holds]
            yield from rows
            done = most


@lru_cache(maxsize=256)
def _combinations(sizes: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Places in lists of these sizes: all near their starts, all that move in one list, and some at random."""
    most, width = _BATCHES[-1], 1
    while width < max(sizes) and _count(sizes, width + 1) <= most // 2:
        width += 1
    near = product(*(range(min(size, width)) for size in sizes))
    alone = (
        (0,) * at + (place,) + (0,) * (len(sizes) - at - 1) for at, size in enumerate(sizes) for place in range(size)
    )
    rng = Random(0)
    anywhere = (tuple(map(rng.randrange, sizes)) for _ in range(most // 2 if width < max(sizes) else 0))
    return sorted(dict.fromkeys((*near, *alone, *anywhere)), key=lambda each: (sum(each), each))


def _count(sizes: Sequence[int], width: int) -> int:
    count = 1
    for size in sizes:
        count *= min(size, width)
    return count

"""Tables to try, the likeliest and plainest first. The same plan always gives the same ones."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, cycle
from random import Random

from gates.examples.calculator import Calculator, Values
from gates.examples.formula import COPIES, HERE, Absent, Cell, Present, Slot
from gates.examples.inputs import Tables
from gates.examples.plan import Aim, Column, Plan
from gates.examples.solver import Solver
from gates.examples.values import Value

Assignment = Mapping[Cell, Value]
Rows = Sequence[Mapping[str, Value]]
Keys = Mapping[str, Sequence[tuple[str, ...]]]

# After so many candidates, choices are as free as they get.
_WARMING = 24
_MOST_PARENTS = 40
_MOST_KEPT = 16


def candidates(plan: Plan, keys: Keys, calculator: Calculator) -> Iterator[Tables]:
    rng, last = Random(0), dict[str, Rows]()
    for number, aim in zip(count(), cycle(plan.aims)):
        rounds = number // len(plan.aims)
        heat = min(1, number / _WARMING) if rounds else 0
        # Some differences take rows that come by two ways, as from two arms of a union.
        adds_on = rounds and rng.random() < heat / 3 and sum(map(len, last.values())) <= _MOST_KEPT
        last = dict(_Candidate(plan, keys, calculator, aim, rng, heat).make(rounds, last if adds_on else {}))
        yield last


@dataclass(frozen=True)
class _Variation:
    """How further rows depart from earlier ones."""

    earlier: Assignment
    # The slots that get a new row. The others keep theirs.
    renewed: Collection[Slot]
    # The chance that a free cell takes another value, and the same for one that the statement groups by.
    changing: float
    regrouping: float


class _Candidate:
    def __init__(self, plan: Plan, keys: Keys, calculator: Calculator, aim: Aim, rng: Random, heat: float) -> None:
        self._plan, self._keys, self._calculator, self._aim, self._rng, self._heat = (
            plan,
            keys,
            calculator,
            aim,
            rng,
            heat,
        )
        versions = list(filter(None, (aim.version, aim.other)))
        self._slots = list(dict.fromkeys(slot for each in versions for slot in each.slots))
        self._grouped = {cell for each in versions for term in each.keys for cell in term.cells}
        self._tables: dict[str, list[dict[str, Value]]] = {name: [] for name in plan.inputs}
        # The slots of subqueries whose rows are those of the query around them.
        self._shared: dict[Slot, Slot] = {}

    def make(self, rounds: int, start: Tables) -> Tables:
        self._tables.update({name: list(map(dict, rows)) for name, rows in start.items()})
        rng, version = self._rng, self._aim.version
        if rng.random() < 0.5 if rounds > 1 else rounds:
            self._shared = {
                slot: Slot(slot.table, 0) for slot in version.slots if slot.number and slot in version.inner_slots
            }
        made = [self._solve(None, aimed=True)]
        own = [slot for slot in version.slots if slot not in self._shared and made[0][Cell(slot, HERE)]]
        if copies := int(made[0][COPIES] or 1) - 1:
            copied = [rng.choice(own) if rounds else own[-1]] if own else []
            alike = _Variation(made[0], copied, rng.choice((0, 1)), rng.choice((0, 0, 1)))
            for _ in range(copies):
                self._solve(alike, aimed=True)
        # Nothing that one row shows tells MIN from MAX, or SUM from SUM(DISTINCT).
        is_of_groups = not (self._aim.focus or self._aim.outputs)
        further = rng.choice((0, 1, 1, 2, 2, 3, 5)) if rounds > 1 else 2 * is_of_groups
        for _ in range(further if own else 0):
            renewed = rng.sample(own, rng.choice((1, 1, rng.randint(1, len(own)), len(own))))
            variation = _Variation(rng.choice(made), renewed, rng.choice((0, 0.5, 1)), rng.choice((0, 0, 1)))
            made.append(self._solve(variation, aimed=rng.random() < 0.5))
        self._add_parents()
        return self._tables

    def _solver(self, slots: Sequence[Slot]) -> Solver:
        cells = {slot: self._plan.cells(slot) for slot in slots} | {COPIES.slot: [COPIES]}
        return Solver(self._calculator, self._plan.pool, cells, self._plan.rules, self._rng, self._heat)

    def _solve(self, variation: _Variation | None, aimed: bool) -> Assignment:
        solver, aim, rng = self._solver(self._slots), self._aim, self._rng
        for slot, first in self._shared.items():
            for cell in self._plan.cells(slot):
                solver.unite(Cell(first, cell.column), cell)
        new = [
            slot for slot in self._slots if slot not in self._shared and (not variation or slot in variation.renewed)
        ]
        for cell, value in variation.earlier.items() if variation else ():
            if cell.slot not in new and cell.slot not in self._shared:
                solver.restrict(cell, {value}.__contains__)
        if aimed:
            self._take_aim(solver)
        if rng.random() < self._heat * (0.5 if variation else 0.25):
            self._disturb(solver, new)
        solver.pursue(aim.version.row.need)
        for output in aim.outputs if aimed else ():
            solver.wish(output)
        for branch in aim.version.branches:
            if rng.random() < self._heat / 4 if self._heat else not aim.outputs:
                solver.pursue(branch)
        # A table that only the other version reads may have a partner for the row, or none.
        if aim.other and (lacking := set(aim.other.slots) - set(aim.version.slots)):
            is_partnered = bool(self._heat) and rng.random() < 0.7
            solver.pursue(aim.other.row.need if is_partnered else Absent(tuple(sorted(lacking))))
        found = solver.solve(lambda cells, values: self._ranked(cells, values, variation))
        for slot in new:
            self._add(slot, found)
        return found

    def _take_aim(self, solver: Solver) -> None:
        aim = self._aim
        if isinstance(aim.focus, Absent):
            solver.pursue(aim.focus)
        elif aim.focus:
            for slot in sorted({cell.slot for cell in aim.focus.term.cells} - {COPIES.slot}):
                if self._rng.random() >= self._heat / 4:
                    solver.pursue(Present(slot))
            solver.wish(aim.focus, aim.holds)
            if aim.counterpart:
                solver.wish(aim.counterpart, not aim.holds)
        solver.focus = aim.focus
        if aim.branch:
            solver.pursue(aim.branch)

    def _disturb(self, solver: Solver, slots: Sequence[Slot]) -> None:
        """One cell goes its own way, whatever the statement needs of it."""
        if cells := [cell for slot in slots for cell in self._plan.cells(slot)[1:]]:
            cell = self._rng.choice(cells)
            value = None if self._rng.random() < 0.4 else self._any_of(cell, solver.allowed(cell))
            if value is not None or (cell.slot.table, cell.column) not in self._plan.required:
                solver.restrict(cell, {value}.__contains__)

    def _ranked(self, cells: Sequence[Cell], values: Values, variation: _Variation | None) -> Values:
        cell, rng = cells[0], self._rng
        if cell == COPIES or cell.column == HERE:
            return values
        taken = {row.get(each.column) for each in cells for row in self._tables[each.slot.table]}
        if variation:
            is_key = any((each.column,) in self._keys[each.slot.table] for each in cells)
            chance = variation.regrouping if self._grouped.intersection(cells) else variation.changing
            if not is_key and rng.random() >= chance:
                return _led_by(variation.earlier[cell], values)
        if rng.random() < self._heat / 2:
            values = _led_by(self._any_of(cell, values), values)
        elif not variation and cell.slot.number and len(values) > 2:
            # Two readings of a table are two rows.
            values = _led_by(values[min(cell.slot.number, len(values) - 1)] or values[0], values)
        return tuple(sorted(values, key=lambda value: value in taken))

    def _any_of(self, cell: Cell, values: Values) -> Value:
        return self._rng.choice(values[: self._plan.pool(cell).telling])

    def _add(self, slot: Slot, found: Assignment) -> None:
        """A row whose key is taken is left out: whatever joins to it meets the earlier one."""
        row = {cell.column: found[cell] for cell in self._plan.cells(slot)[1:]}
        rows = self._tables[slot.table]
        keys = (key for key in self._keys[slot.table] if all(row.get(column) is not None for column in key))
        is_taken = any(all(other.get(column) == row[column] for column in key) for key in keys for other in rows)
        if found[Cell(slot, HERE)] and not is_taken:
            rows.append(row)

    def _add_parents(self) -> None:
        for _ in range(_MOST_PARENTS):
            if (orphan := next(self._orphans(), None)) is None:
                return
            row, child, (table, column) = orphan
            if child not in self._plan.required and self._rng.random() < self._heat / 2:
                row[child[1]] = None
                continue
            solver, slot = self._solver([Slot(table, 0)]), Slot(table, 0)
            solver.restrict(Cell(slot, column), {row[child[1]]}.__contains__)
            solver.pursue(Present(slot))
            self._add(slot, solver.solve(lambda cells, values: self._ranked(cells, values, None)))

    def _orphans(self) -> Iterator[tuple[dict[str, Value], Column, Column]]:
        for child, parent in self._plan.links:
            known = {None, *(row[parent[1]] for row in self._tables[parent[0]])}
            yield from ((row, child, parent) for row in self._tables[child[0]] if row[child[1]] not in known)


def _led_by(first: Value, values: Values) -> Values:
    return tuple(sorted(values, key=lambda value: value != first))

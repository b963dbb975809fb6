"""DISTINCT and grouping keys that change nothing."""

from dataclasses import replace

from gates.impact.equivalence.algebra.facts import has_one_row_for, only_compares
from gates.impact.equivalence.algebra.plan import Arm, Item, Mode
from gates.impact.equivalence.algebra.rules.unions import replaced, spliced
from gates.impact.equivalence.algebra.solver import Solver
from gates.impact.equivalence.terms import Term, unordered


def drop_distinct(solver: Solver, arm: Arm, mode: Mode) -> list[Arm] | None:
    """It is needless if its rows are distinct already, or if their reader does not count them."""
    for item in arm.items:
        if not item.is_distinct:
            continue
        unseen = mode is Mode.SET and only_compares(solver, arm, item, item.keys)
        if unseen or (len(item.arms) == 1 and has_one_row_for(solver, item.arms[0], item.arms[0].cells)):
            return spliced(solver, arm, item)
    return None


def drop_key(solver: Solver, arm: Arm, mode: Mode) -> list[Arm] | None:
    """A key that follows from the others splits no group. With the last key gone, no rows still give no group."""
    for item in arm.items:
        for key in reversed(item.keys) if item.kind == "groups" and not item.sets else ():
            found = {_by_other_keys(solver, item, inner, key) for inner in item.arms}
            term = found.pop() if len(found) == 1 else None
            if term or (key not in solver.uses.within(arm) and _has_one_value(solver, item, key)):
                return replaced(solver, arm, item, (replace(item.without([key]), pushed=None),), {key: term or key})
    return None


def _has_one_value(solver: Solver, item: Item, key: Term) -> bool:
    """All its values are equal to one constant, though they may not be the same."""
    found = [set(solver.equals(inner.condition, item.cells(inner)[key])) for inner in item.arms]
    return bool(found) and not all(map(solver.uses, unordered(set.intersection(*found))))


def _by_other_keys(solver: Solver, item: Item, arm: Arm, key: Term) -> Term | None:
    values, cells = solver.values, item.cells(arm)
    if twin := next((other for other in item.keys if other is not key and cells[other] is cells[key]), None):
        return twin
    outside = {cells[other]: other for other in item.keys if other is not key and values.types.is_plain(other)}
    written = solver.substitution({cell: other for cell, other in outside.items() if solver.uses(cell)})
    if arm.variables.isdisjoint(solver.uses(term := written(cells[key]))):
        return values.retyped(term, key) if term.kind == "number" else term
    if values.types.is_plain(key):
        if solver.forced(arm.condition).get(solver.terms.make("is null", cells[key])):
            return values.retyped(values.null, key)
        for term in map(written, solver.equals(arm.condition, cells[key])):
            if not solver.uses(term) - set(item.keys):
                return values.retyped(term, key)
    return None


def join_as_distinct(solver: Solver, arm: Arm, mode: Mode) -> list[Arm] | None:
    """A join of distinct rows has distinct rows, so it is one DISTINCT over the join."""
    values = solver.values
    deciding = solver.uses(arm.condition, *arm.items)
    inside = [item for item in arm.items if item in arm.sources or not deciding.isdisjoint(item.variables)]
    if mode is not Mode.BAG or len(inside) < 2 or not arm.sources:
        return None
    if not all(_shows_distinct_rows(solver, item) for item in arm.sources):
        return None
    # Whether an optional side matched follows from the rows that it is joined to.
    read = solver.uses(*arm.cells, *(item for item in arm.items if item not in inside))
    markers = {item.variables[0] for item in inside if item.kind != "groups"} - read
    cells = unordered({each for item in inside for each in item.variables} - markers)
    keys = tuple(values.variable(cell) for cell in cells)
    distinct = Item("groups", keys, (Arm(tuple(inside), arm.condition, cells),), keys)
    rest = Arm(tuple(item for item in arm.items if item not in inside), solver.diagrams.yes, arm.cells)
    outer = solver.substitution(dict(zip(cells, keys, strict=True))).arm(rest)
    return [replace(outer, items=(distinct, *outer.items))]


def _shows_distinct_rows(solver: Solver, item: Item) -> bool:
    """Whether it is made of DISTINCTs alone, and no two of its rows have the same values."""
    if not all(map(solver.values.types.is_plain, item.variables)):
        return False
    if item.kind != "optional" or len(item.arms) != 1:
        return item.is_distinct
    (arm,) = item.arms
    return all(_shows_distinct_rows(solver, each) for each in arm.sources) and has_one_row_for(solver, arm, arm.cells)

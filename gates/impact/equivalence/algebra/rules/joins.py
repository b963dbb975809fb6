"""Outer joins that pad nothing, and joins that only ask whether there is a match."""

from dataclasses import replace

from gates.impact.equivalence.algebra.facts import has_one_row_for, known_of
from gates.impact.equivalence.algebra.plan import Arm, Item, Mode
from gates.impact.equivalence.algebra.rules.unions import replaced, spliced
from gates.impact.equivalence.algebra.solver import Solver
from gates.impact.equivalence.algebra.substitution import copied
from gates.impact.equivalence.algebra.values import Values
from gates.impact.equivalence.terms import NotUnderstood, Term


def optional(values: Values, arm: Arm) -> Item:
    marker = values.marker()
    variables = (marker, *(values.variable(cell, marker=marker) for cell in arm.cells))
    return Item("optional", variables, (replace(arm, cells=(values.present, *arm.cells)),), (marker,))


def exists(values: Values, *arms: Arm) -> Item:
    marker = values.marker()
    return Item("exists", (marker,), tuple(replace(arm, cells=(values.present,)) for arm in arms), (marker,))


def make_inner(solver: Solver, arm: Arm, mode: Mode) -> list[Arm] | None:
    """If no padded row passes the filter, the join is an inner one. In a set, so is an EXISTS that must hold."""
    kinds = ("optional", "exists") if mode is Mode.SET else ("optional",)
    candidates = [item for item in arm.items if item.kind in kinds]
    known = known_of(solver, arm) if candidates else []
    for item in candidates:
        if solver.implies(known, solver.values.is_there(item.variables[0])):
            return spliced(solver, arm, item)
    return None


def split_full(solver: Solver, arm: Arm, mode: Mode) -> list[Arm] | None:
    """A full join is a left join if one side must be there. Otherwise it is the matches, and each side's rest."""
    values, diagrams = solver.values, solver.diagrams
    item = next((each for each in arm.items if each.kind == "full"), None)
    if item is None:
        return None
    (both,), known = item.arms, known_of(solver, arm)
    sides = [(kept, other) for kept, other in (both.items, both.items[::-1])]
    for marker, (kept, other) in zip(item.keys, sides, strict=True):
        if solver.implies(known, values.is_there(marker)):
            padded = optional(values, Arm((other,), both.condition, other.variables))
            outside = dict(zip(other.variables, padded.variables[1:], strict=True))
            left = Arm((kept, padded), diagrams.yes, tuple(outside.get(cell, cell) for cell in both.cells))
            return spliced(solver, arm, item, [left])
    if mode is Mode.IN_ORDER:
        raise NotUnderstood("the order of a full join's rows shows")
    arms = [both]
    for kept, other in sides:
        match = exists(values, Arm((other,), both.condition))
        cells = tuple(cell if cell in kept.variables else values.retyped(values.null, cell) for cell in both.cells)
        arms.append(Arm((kept, match), values.where_null(match.variables[0]), cells))
    return spliced(solver, arm, item, [copied(values, solver.uses, each) for each in arms])


def drop_optional(solver: Solver, arm: Arm, mode: Mode) -> list[Arm] | None:
    """A left join that nothing reads can only repeat rows."""
    used = solver.uses.within(arm)
    for item in arm.items:
        if item.kind != "optional" or not used.isdisjoint(item.variables):
            continue
        if mode is Mode.SET or (len(item.arms) == 1 and has_one_row_for(solver, item.arms[0], ())):
            return [arm.swap(item)]
    return None


def match_without_rows(solver: Solver, arm: Arm, mode: Mode) -> list[Arm] | None:
    """An arm that reads no table has one row where its condition holds, and none elsewhere."""
    values = solver.values
    for item in arm.items:
        if item.kind in ("optional", "exists") and len(item.arms) == 1 and not item.arms[0].sources:
            (inner,) = item.arms
            cells = item.cells(inner) | {item.variables[0]: values.true}
            mapping = {variable: values.only_where(inner.condition, cell) for variable, cell in cells.items()}
            return replaced(solver, arm, item, inner.items, mapping)
    return None


def join_as_exists(solver: Solver, arm: Arm, mode: Mode) -> list[Arm] | None:
    """Of distinct rows, at most one has all its keys equal to given values."""
    values, diagrams = solver.values, solver.diagrams
    for item in arm.items if mode is Mode.BAG else ():
        if not item.is_distinct or not all(map(values.types.is_plain, item.keys)):
            continue
        later = _depending_on(solver, arm, item)
        found = [
            [each for each in solver.equals(arm.condition, key) if later.isdisjoint(solver.uses(each))]
            for key in item.keys
        ]
        if not all(found):
            continue
        mapping = {key: values.retyped(equal[0], key) for key, equal in zip(item.keys, found, strict=True)}
        arms = []
        for inner in item.arms:
            tests = (values.comparison("=", cell, mapping[key]) for key, cell in item.cells(inner).items())
            arms.append(replace(inner, condition=diagrams.all(inner.condition, *map(values.where_true, tests))))
        match = exists(values, *arms)
        (outer,) = replaced(solver, arm, item, (match,), mapping)
        # A match implies that the values are not NULL, so that need not be asked again.
        rest = solver.given(outer.condition, diagrams.all(*map(values.is_there, mapping.values())))
        return [replace(outer, condition=diagrams.all(rest, values.is_there(match.variables[0])))]
    return None


def _depending_on(solver: Solver, arm: Arm, item: Item) -> set[Term]:
    """Its variables, and those of the items that use them."""
    found: set[Term] = set()
    pending = [item]
    for each in pending:
        found.update(each.variables)
        pending += [other for other in arm.items if other not in pending and not found.isdisjoint(solver.uses(other))]
    return found

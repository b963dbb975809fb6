"""Aggregates in two stages, where that is exact.

An aggregate's cell is `fold(name, distinct, argument)`. A plain COUNT counts the rows in which its argument is true.
"""

from dataclasses import replace

from gates.impact.equivalence.algebra.facts import only_compares
from gates.impact.equivalence.algebra.plan import Arm, Item, Mode
from gates.impact.equivalence.algebra.rules.unions import for_no_rows, replaced, spliced
from gates.impact.equivalence.algebra.solver import Solver
from gates.impact.equivalence.constants import exact_value
from gates.impact.equivalence.terms import Term
from gates.sql.coercion import BIGINT

# Neither repeats nor stages change these.
IDEMPOTENT = ("MIN", "MAX", "BOOL_AND", "BOOL_OR", "BIT_AND", "BIT_OR")
# All skip NULL, and all but COUNT give NULL for no values.
FOLDS = (*IDEMPOTENT, "SUM", "COUNT", "AVG")


def ignores_repeats(fold: Term) -> bool:
    return bool(fold.args[0] in IDEMPOTENT or fold.args[1])


def merge_stages(solver: Solver, arm: Arm, mode: Mode) -> list[Arm] | None:
    """The least of the least values of groups is the least of their rows, and so for exact sums and counts."""
    for outer in arm.items:
        for between in outer.arms if outer.kind == "groups" and outer.ties is None else ():
            for inner in between.items:
                if (merged := _merged(solver, outer, between, inner)) is not None:
                    place = outer.arms.index(between)
                    return [arm.swap(outer, outer.having([*outer.arms[:place], *merged, *outer.arms[place + 1 :]]))]
    return None


def _merged(solver: Solver, outer: Item, between: Arm, inner: Item) -> list[Arm] | None:
    values = solver.values
    if inner.kind != "groups" or inner.ties is not None or (inner.sets and not inner.is_total):
        return None
    results = set(inner.variables) - set(inner.keys)
    # All the cells, and those that do not continue a result of `inner`.
    cells: list[Term] = []
    rest: list[Term] = []
    for cell in between.cells:
        if cell.kind == "fold" and (result := values.core(cell.args[2])) in results:
            if not _continues(solver, cell, result, inner):
                return None
            cells.append(cell)
            continue
        kept = cell if cell.kind != "fold" or ignores_repeats(cell) else _as_distinct(solver, outer, between, cell)
        if kept is None:
            return None
        cells.append(kept)
        rest.append(kept)
    others = replace(between.swap(inner), cells=tuple(rest))
    if not results.isdisjoint(solver.uses.within(others)) or not only_compares(solver, others, inner, inner.keys):
        return None
    rows = [
        replace(each, cells=tuple(_share(solver, *pair) for pair in inner.cells(each).items())) for each in inner.arms
    ]
    if inner.is_total:
        # It has a row even for no input, which adds nothing but keeps the outer group alive.
        rows.append(Arm((), solver.diagrams.yes, tuple(for_no_rows(solver, inner).values())))
    return spliced(solver, replace(between, cells=tuple(cells)), inner, rows)


def _continues(solver: Solver, fold: Term, result: Term, inner: Item) -> bool:
    name, first = fold.args[0], result.args[2]
    if name in IDEMPOTENT:
        return bool(name == first)
    stages = [inner.cells(arm)[result] for arm in inner.arms]
    if name != "SUM" or first not in ("SUM", "COUNT") or any(each.args[1] for each in (fold, *stages)):
        return False
    # Floats round at each step, so their sum depends on the stages.
    return first == "COUNT" or all(solver.values.types.domain(each.args[2]) == "exact" for each in stages)


def _share(solver: Solver, variable: Term, cell: Term) -> Term:
    """What one row adds to a result."""
    values = solver.values
    if cell.kind != "fold":
        return cell
    if cell.args[0] != "COUNT":
        return values.retyped(cell.args[2], variable)
    counted = values.where_true(cell.args[2])
    one, zero = (solver.terms.make("number", digit) for digit in "10")
    arms = ((counted, one), (solver.diagrams.negation(counted), zero))
    return values.retyped(values.types.give(solver.terms.make("case", arms, ()), one), variable)


def _as_distinct(solver: Solver, outer: Item, between: Arm, fold: Term) -> Term | None:
    """If the rows of a group differ in one key alone, an aggregate of that key sees each of its values once."""
    values, (name, _, argument, *_) = solver.values, fold.args
    if name is None or len(outer.arms) > 1 or len(between.items) > 1 or (outer.sets and not outer.is_total):
        return None
    (inner,), cells = between.items, outer.cells(between)
    free = set(inner.keys) - {cells[key] for key in outer.keys}
    for key in inner.keys:
        whole = values.two_valued(values.is_there(key)) if name == "COUNT" else key
        if free <= {key} and argument is whole:
            return solver.terms.make("fold", name, True, key)
    return None


def sum_as_count(solver: Solver, arm: Arm, mode: Mode) -> list[Arm] | None:
    """A sum of ones and zeros counts the ones, but is NULL for no rows."""
    values = solver.values
    for item in arm.items:
        for total in (each for each in item.variables if item.kind == "groups" and each.args[2] == "SUM"):
            ones = [_where_one(solver, item.cells(inner)[total]) for inner in item.arms]
            if not ones or None in ones:
                continue
            like = values.kinds.note(solver.terms.make("count"), BIGINT)
            count, rows = (values.variable(like, "COUNT") for _ in range(2))
            arms = []
            for inner, where in zip(item.arms, filter(None, ones), strict=True):
                added = (
                    solver.terms.make("fold", "COUNT", False, each) for each in (values.two_valued(where), values.true)
                )
                arms.append(replace(inner, cells=(*inner.cells, *added)))
            term = values.retyped(count, total)
            if frozenset() in item.sets and not any(_is_one_row(solver, inner) for inner in item.arms):
                some = values.comparison(">", rows, values.zero)
                term = values.only_where(values.where_true(some), term)
            counting = item.having(arms, variables=(*item.variables, count, rows)).without([total])
            return replaced(solver, arm, item, (counting,), {total: term})
    return None


def _where_one(solver: Solver, fold: Term) -> Term | None:
    values, diagrams = solver.values, solver.diagrams
    term = values.core(fold.args[2])
    arms = term.args[0] if term.kind == "case" else ((diagrams.yes, term),)
    numbers = [exact_value(values.core(value)) for _, value in arms]
    if (
        fold.args[1]
        or not values.types.is_whole(term)
        or not set(numbers) <= {0, 1}
        or values.where_null(term) is not diagrams.no
    ):
        return None
    return diagrams.any(*(guard for (guard, _), number in zip(arms, numbers, strict=True) if number))


def _is_one_row(solver: Solver, arm: Arm) -> bool:
    return not arm.sources and arm.condition is solver.diagrams.yes


def drop_idle_rows(solver: Solver, arm: Arm, mode: Mode) -> list[Arm] | None:
    """An aggregate without keys has its row in any case, so rows that add nothing to it need not be there."""
    values, diagrams = solver.values, solver.diagrams

    def adds(fold: Term) -> Term:
        name, distinct, argument = fold.args[:3]
        if name is None:
            return diagrams.yes
        return values.where_true(argument) if name == "COUNT" and not distinct else values.is_there(argument)

    for item in arm.items:
        if item.is_total and len(item.arms) > 1:
            busy = [inner for inner in item.arms if diagrams.any(*map(adds, inner.cells)) is not diagrams.no]
            if len(busy) < len(item.arms):
                return [arm.swap(item, item.having(busy))]
    return None

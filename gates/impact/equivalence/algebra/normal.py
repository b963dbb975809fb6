"""The normal form: arms to which no rule applies."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from gates.impact.equivalence.algebra.facts import only_compares
from gates.impact.equivalence.algebra.plan import Arm, Item, Mode
from gates.impact.equivalence.algebra.rules import aggregates, duplicates, filters, joins, unions
from gates.impact.equivalence.algebra.solver import Solver

Rule = Callable[[Solver, Arm, Mode], list[Arm] | None]


def normal(solver: Solver, arms: Iterable[Arm], mode: Mode) -> tuple[Arm, ...]:
    rules = _KEEPING_ORDER if mode is Mode.IN_ORDER else (*_KEEPING_ORDER, *_REORDERING)
    done: list[Arm] = []
    pending = list(arms)[::-1]
    while pending:
        arm = pending.pop()
        solver.terms.spend(len(rules) + len(arm.items) + len(arm.cells))
        for rule in rules:
            if (rewritten := rule(solver, arm, mode)) is not None:
                pending += reversed(rewritten)
                break
        else:
            done.append(arm)
    return tuple(done)


def _settle(solver: Solver, arm: Arm, mode: Mode) -> list[Arm] | None:
    """Brings the items' own arms into normal form."""
    settled = arm
    for item in arm.items:
        if item.arms and item.settled is not (wanted := _mode_under(solver, arm, item, mode)):
            settled = settled.swap(item, replace(item, arms=normal(solver, item.arms, wanted), settled=wanted))
    return None if settled is arm else [settled]


def _mode_under(solver: Solver, arm: Arm, item: Item, mode: Mode) -> Mode:
    if item.kind == "exists":
        return Mode.SET
    if item.ties is not None or (mode is Mode.IN_ORDER and item.kind != "subquery"):
        return Mode.IN_ORDER
    if item.kind == "groups":
        folds = (cell for inner in item.arms for cell in inner.cells if cell.kind == "fold")
        return Mode.SET if all(map(aggregates.ignores_repeats, folds)) else Mode.BAG
    if item.kind == "optional" and mode is Mode.SET and only_compares(solver, arm, item, item.variables):
        return Mode.SET
    return Mode.BAG


# The first that fits is applied. Those before `_settle` tell an item what is wanted of it.
_KEEPING_ORDER: tuple[Rule, ...] = (
    unions.flatten,
    unions.drop_unread,
    joins.make_inner,
    joins.split_full,
    filters.push_down,
    _settle,
    unions.drop_empty,
    joins.match_without_rows,
    unions.compute_outside,
)
_REORDERING: tuple[Rule, ...] = (
    joins.drop_optional,
    duplicates.drop_key,
    duplicates.drop_distinct,
    aggregates.merge_stages,
    aggregates.sum_as_count,
    aggregates.drop_idle_rows,
    joins.join_as_exists,
    duplicates.join_as_distinct,
)

"""Subqueries in FROM and UNION ALL, what nothing reads, and inputs with no rows."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from gates.impact.equivalence.algebra.facts import known_of
from gates.impact.equivalence.algebra.plan import Arm, Item, Mode
from gates.impact.equivalence.algebra.solver import Solver
from gates.impact.equivalence.terms import NotUnderstood, Term


def spliced(solver: Solver, arm: Arm, item: Item, inners: Iterable[Arm] | None = None) -> list[Arm]:
    """The arm once for each arm of the item, in the item's place: joins and filters distribute over UNION ALL."""
    arms = []
    for inner in item.arms if inners is None else inners:
        cells = {
            each: solver.values.true if cell is solver.values.present else cell
            for each, cell in item.cells(inner).items()
        }
        outer = solver.substitution(cells).arm(arm.swap(item, *inner.items))
        arms.append(replace(outer, condition=solver.diagrams.all(outer.condition, inner.condition)))
    return arms


def replaced(solver: Solver, arm: Arm, item: Item, others: tuple[Item, ...], mapping: Mapping[Term, Term]) -> list[Arm]:
    return [solver.substitution(mapping).arm(arm.swap(item, *others))]


def flatten(solver: Solver, arm: Arm, mode: Mode) -> list[Arm] | None:
    """Single arms first, so that the work on them is not repeated."""
    item = min((each for each in arm.items if each.kind == "union"), key=lambda each: len(each.arms), default=None)
    return spliced(solver, arm, item) if item else None


def drop_unread(solver: Solver, arm: Arm, mode: Mode) -> list[Arm] | None:
    """A value that nothing reads does not count, unless it is a key."""
    used, pruned = solver.uses.within(arm), arm
    for item in arm.items:
        unread = [each for each in item.variables if each not in used and each not in item.keys]
        if item.kind == "table":
            continue
        if (item.is_total or item.kind in ("exists", "subquery")) and used.isdisjoint(item.variables):
            # It has exactly one row.
            pruned = pruned.swap(item)
        elif unread:
            pruned = pruned.swap(item, _with_ties_that_show(item.without(unread)))
        elif item.kind == "window" and not any(cell.kind == "over" for each in item.arms for cell in each.cells):
            pruned = pruned.swap(item, replace(item, kind="union"))
    return None if pruned is arm else [pruned]


def _with_ties_that_show(item: Item) -> Item:
    """The order of the rows may have mattered only to a window or an aggregate that is gone."""
    calls = [cell for arm in item.arms for cell in arm.cells if cell.kind in ("over", "fold")]
    shows = item.kind not in ("window", "groups") or any(len(cell.args) > 3 and cell.args[-1] for cell in calls)
    return item if shows else replace(item, ties=None)


def for_no_rows(solver: Solver, item: Item) -> dict[Term, Term]:
    """The one row that it has even then. A count is 0 in it, and all else is NULL."""
    values = solver.values
    return {
        each: values.retyped(values.zero if each.args[2] == "COUNT" else values.null, each) for each in item.variables
    }


def drop_empty(solver: Solver, arm: Arm, mode: Mode) -> list[Arm] | None:
    """A product with no rows on one side has none, and nor has an arm whose condition cannot hold."""
    for item in arm.items:
        if item.arms or item.kind in ("table", "subquery"):
            continue
        if item.kind not in ("optional", "exists") and frozenset() not in item.sets:
            return []
        names = [each.args[2] for each in item.variables]
        if item.kind == "groups" and (not item.is_total or None in names):
            raise NotUnderstood("it is not known what an aggregate gives for no rows")
        return replaced(solver, arm, item, (), for_no_rows(solver, item))
    return None if solver.may_hold(known_of(solver, arm), arm.condition) else []


def compute_outside(solver: Solver, arm: Arm, mode: Mode) -> list[Arm] | None:
    """An item that hands its rows on hands on variables only. What is made of them is made outside it."""
    values = solver.values
    for item in arm.items:
        if item.kind not in ("optional", "window", "sorted", "limit") or len(item.arms) != 1:
            continue
        (inner,) = item.arms
        outside: dict[Term, Term] = {}
        computed: dict[Term, Term] = {}
        for variable, cell in item.cells(inner).items():
            if cell in inner.variables and cell not in outside:
                outside[cell] = variable
            elif variable not in item.keys and cell.kind != "over":
                computed[variable] = cell
        if not computed:
            continue
        marker = item.variables[0] if item.kind == "optional" else None
        needed = solver.uses(*computed.values()) & (inner.variables - outside.keys())
        added = {each: values.variable(each, marker=marker) for each in sorted(needed, key=lambda each: each.serial)}
        wider = item.having(
            [replace(inner, cells=(*inner.cells, *added))], variables=(*item.variables, *added.values())
        )
        moved = solver.substitution(outside | added)
        mapping = {variable: _padded(solver, moved(cell), marker) for variable, cell in computed.items()}
        return replaced(solver, arm, item, (replace(wider.without(computed), pushed=None),), mapping)
    return None


def _padded(solver: Solver, term: Term, marker: Term | None) -> Term:
    """Where nothing matches it must be NULL, as it may be of itself."""
    values = solver.values
    if marker is None or solver.implies([values.where_null(marker)], values.where_null(term)):
        return term
    return values.only_where(values.is_there(marker), term)

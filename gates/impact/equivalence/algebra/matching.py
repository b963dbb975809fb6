"""Pairs the rows of two plans, one to one, and finds the cells that are the same in each pair.

Two arms have the same rows if their items do, wherever the first arm's condition holds, and if each arm's rows pass
the other's condition. All is said in the variables of the old plan: a `Renaming` maps those of the new one to them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gates.impact.equivalence.algebra.facts import known_of
from gates.impact.equivalence.algebra.plan import Arm, Item, Mode
from gates.impact.equivalence.algebra.sameness import same
from gates.impact.equivalence.algebra.solver import Known, Solver
from gates.impact.equivalence.terms import Term

Renaming = dict[Term, Term]
# The places of an old cell and of a new one.
Pairs = list[tuple[int, int]]


class Matcher:
    def __init__(self, solver: Solver) -> None:
        self._solver = solver

    def arms(
        self, old: Sequence[Arm], new: Sequence[Arm], pairs: Pairs, around: Known, names: Renaming, in_order: bool
    ) -> Pairs | None:
        """Those of `pairs` that are the same. Each arm takes the partner that keeps most. None if the rows differ."""
        if len(old) != len(new):
            return None
        free = list(new)
        for arm in old:
            best: tuple[Pairs, Arm] | None = None
            candidates = free[:1] if in_order else free
            found = (
                (kept, each) for each in candidates for kept in self._arm(arm, each, pairs, around, names, in_order)
            )
            for kept, partner in found:
                if best is None or _breadth(kept) > _breadth(best[0]):
                    best = kept, partner
                if _breadth(kept) == _breadth(pairs):
                    break
            if best is None:
                return None
            pairs = best[0]
            free.remove(best[1])
        return pairs

    def _arm(self, old: Arm, new: Arm, pairs: Pairs, around: Known, names: Renaming, in_order: bool) -> Iterator[Pairs]:
        solver = self._solver
        solver.terms.spend()
        outlines = [[_outline(item) for item in arm.sources] for arm in (old, new)]
        if outlines[0] != outlines[1] if in_order else sorted(outlines[0]) != sorted(outlines[1]):
            return
        partners = dict(zip(new.sources, old.sources, strict=True)) if in_order else {}
        old_known, new_known = [*known_of(solver, old), *around], known_of(solver, new)
        for found in self._items(old.items, self._by_need(new), [old.condition, *around], names, partners):
            renamed = solver.substitution(found)
            if not solver.implies(old_known, renamed(new.condition)):
                continue
            if solver.implies([*map(renamed, new_known), *around], old.condition):
                yield self._cells(old.cells, [renamed(cell) for cell in new.cells], pairs, old_known)

    def _cells(self, old: Sequence[Term], new: Sequence[Term], pairs: Pairs, known: Known) -> Pairs:
        """Cells that are both found unchanged on the other side are not tried against one another."""
        solver = self._solver
        unchanged = {place for pair in pairs if old[pair[0]] is new[pair[1]] for place in (pair[0], ~pair[1])}
        tried = ((i, j) for i, j in pairs if old[i] is new[j] or not (i in unchanged and ~j in unchanged))
        return [(i, j) for i, j in tried if same(solver, known, old[i], new[j])]

    def _by_need(self, arm: Arm) -> list[Item]:
        """Each item after those whose variables it uses."""
        ordered: list[Item] = []
        pending, unknown = sorted(arm.items, key=lambda item: item.kind != "table"), set(arm.variables)
        while pending:
            item = next(each for each in pending if unknown.isdisjoint(self._solver.uses(each)))
            pending.remove(item)
            ordered.append(item)
            unknown -= set(item.variables)
        return ordered

    def _items(
        self, old: Sequence[Item], new: Sequence[Item], around: Known, names: Renaming, partners: dict[Item, Item]
    ) -> Iterator[Renaming]:
        if not new:
            yield names
            return
        item = new[0]
        candidates = [each for each in old if _outline(each) == _outline(item) and partners.get(item, each) is each]
        found = ((each, self._item(each, item, around, names)) for each in candidates)
        matches = ((each, more) for each, more in found if more is not None)
        if item.kind in ("exists", "subquery"):
            # It adds no rows, so it may have no partner, or share one. Those not yet taken come first.
            partner, more = next(matches, (item, {}))
            rest = sorted(old, key=lambda each: each is partner)
            yield from self._items(rest, new[1:], around, names | more, partners)
            return
        for partner, more in matches:
            yield from self._items(
                [each for each in old if each is not partner], new[1:], around, names | more, partners
            )

    def _item(self, old: Item, new: Item, around: Known, names: Renaming) -> Renaming | None:
        """What the new item's variables stand for, if the two have the same rows."""
        types = self._solver.values.types
        self._solver.terms.spend(len(new.variables))
        if old.kind == "table":
            columns = {variable.args[2]: variable for variable in old.variables}
            named = ((each, columns.get(each.args[2])) for each in new.variables)
            return {each: was for each, was in named if was and types.of(was) is types.of(each)}
        if (old.detail, old.ties, len(old.keys)) != (new.detail, new.ties, len(new.keys)):
            return None
        pairs = [
            (i, j)
            for i, one in enumerate(old.variables)
            for j, other in enumerate(new.variables)
            if (one in old.keys, one.args[2]) == (other in new.keys, other.args[2])
            and (old.arms or types.of(one) is types.of(other))
        ]
        self._solver.terms.spend(len(pairs) // 16)
        in_order = Mode.IN_ORDER in (old.settled, new.settled)
        for arms in (new.arms, *([self._swapped(new)] if new.kind == "intersect all" and not in_order else [])):
            kept = self.arms(old.arms, arms, pairs, around, names, in_order)
            if kept is not None and (found := self._variables(old, new, kept)) is not None:
                return found
        return None

    def _swapped(self, item: Item) -> tuple[Arm, ...]:
        make = self._solver.terms.make
        return tuple(
            replace(arm, cells=(make("operand", 1 - arm.cells[0].args[0]), *arm.cells[1:])) for arm in item.arms
        )

    def _variables(self, old: Item, new: Item, kept: Pairs) -> Renaming | None:
        """The keys must pair one to one, and so must the grouping sets."""
        found: Renaming = {}
        taken: set[Term] = set()
        for i, j in kept:
            one, other = old.variables[i], new.variables[j]
            if other not in found and one not in taken:
                # An exact sum may have the same value in another type.
                found[other] = self._solver.values.retyped(one, other)
                taken.update({one} & set(old.keys))
        if len(taken) < len(old.keys):
            return None
        sets = [frozenset(found[key] for key in keys) for keys in new.sets]
        return (
            found
            if len(sets) == len(old.sets) and all(sets.count(each) == old.sets.count(each) for each in sets)
            else None
        )


def _outline(item: Item) -> tuple[str, str]:
    return item.kind, str(item.detail) if item.kind == "table" else ""


def _breadth(pairs: Pairs) -> int:
    return len({i for i, _ in pairs}) + len({j for _, j in pairs})

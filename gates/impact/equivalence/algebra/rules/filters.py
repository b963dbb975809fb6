"""A filter that keeps or drops whole groups, or whole partitions, may as well come before them."""

from collections.abc import Collection
from dataclasses import replace

from gates.impact.equivalence.algebra.facts import facts_of, is_comparison_of
from gates.impact.equivalence.algebra.plan import Arm, Item, Mode
from gates.impact.equivalence.algebra.solver import Solver
from gates.impact.equivalence.algebra.substitution import Substitution, found_in
from gates.impact.equivalence.terms import Term

_PERMEABLE = ("groups", "window", "sorted", "except all", "intersect all")


def push_down(solver: Solver, arm: Arm, mode: Mode) -> list[Arm] | None:
    diagrams = solver.diagrams
    for item in arm.items if arm.condition is not diagrams.yes else ():
        if item.kind not in _PERMEABLE or not item.arms:
            continue
        insides = [solver.substitution(item.cells(inner)) for inner in item.arms]
        wanted = _wanted(solver, arm, item, insides)
        pushed = item.pushed or diagrams.yes
        if diagrams.all(pushed, wanted) is pushed:
            continue
        arms = (
            replace(inner, condition=diagrams.all(inner.condition, inside(wanted)))
            for inner, inside in zip(item.arms, insides, strict=True)
        )
        outer = arm.swap(item, item.having(arms, pushed=diagrams.all(pushed, wanted)))
        return [replace(outer, condition=solver.given(arm.condition, wanted))]
    return None


def _wanted(solver: Solver, arm: Arm, item: Item, insides: list[Substitution]) -> Term:
    """What the arm asks of the item's rows, also through what they are equal to, as far as it can be asked inside."""
    values, own = solver.values, set(item.variables)
    carried = {
        each: values.retyped(variable, each)
        for variable in filter(values.types.is_plain, item.variables)
        for each in solver.equals(arm.condition, variable)
        if values.types.is_plain(each) and solver.uses(each) and own.isdisjoint(solver.uses(each))
    }
    subjects = solver.uses(*carried)
    others = [each for each in arm.items if each is not item and not subjects.isdisjoint(each.variables)]
    facts = [fact for each in others for fact in facts_of(solver, each)]
    facts = [solver.about(fact, lambda atom: solver.uses(atom) <= subjects) for fact in facts]
    asked = solver.substitution(carried)(solver.diagrams.all(arm.condition, *facts))
    passing: dict[Term, bool] = {}

    def passes(atom: Term) -> bool:
        if atom not in passing:
            is_own = bool(solver.uses(atom)) and solver.uses(atom) <= own
            passing[atom] = is_own and _passes(solver, item, atom, insides)
        return passing[atom]

    return solver.about(asked, passes)


def _passes(solver: Solver, item: Item, atom: Term, insides: list[Substitution]) -> bool:
    if item.kind == "sorted":
        return True
    if item.kind != "window":
        # A key that some grouping set lacks is NULL in that set's rows, whatever it was before.
        return _follows_from(solver, atom, set(item.keys).intersection(*item.sets))
    # One partition may have rows of several arms, in each of which the atom asks something else.
    if len(item.arms) > 1 or any(item.cells(item.arms[0])[each].kind == "over" for each in solver.uses(atom)):
        return False
    shared = frozenset.intersection(*(cell.args[1] for cell in item.arms[0].cells if cell.kind == "over"))
    test = insides[0](solver.diagrams.variable(atom.kind, *atom.args))
    atoms = found_in([test], lambda term: term.kind not in ("decision", "yes", "no"))
    return all(_follows_from(solver, each, shared) for each in atoms)


def _follows_from(solver: Solver, atom: Term, keys: Collection[Term]) -> bool:
    """Whether it is the same in all rows with equal keys."""
    leaves = found_in(
        [atom], lambda term: term.kind == "variable" or (term in keys and solver.values.types.is_plain(term))
    )
    return is_comparison_of(solver, atom, keys) or all(
        each in keys and solver.values.types.is_plain(each) for each in leaves
    )

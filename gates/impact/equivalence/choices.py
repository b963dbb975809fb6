"""CASE and its other spellings, as the set of its results with where each is chosen."""

from collections.abc import Sequence

from gates.impact.equivalence.logic import Logic
from gates.impact.equivalence.terms import Term

# A diagram of where the arm applies, and its value.
Arm = tuple[Term, Term]
# Telling the arms apart takes quadratic time, so a longer CASE keeps them in order.
_MOST_ARMS = 32


def case(logic: Logic, arms: Sequence[Arm], otherwise: Term | None = None) -> Term:
    """The first arm that applies gives the value."""
    diagrams, kinds = logic.diagrams, logic.kinds
    if len(arms) > _MOST_ARMS:
        term = logic.terms.make("long case", tuple(arms), otherwise or logic.null)
        return kinds.note(term, None, any(kinds.maybe_row(value) for _, value in arms))
    flat, left = [], diagrams.yes
    for applies, value in (*arms, (diagrams.yes, otherwise or logic.null)):
        flat.append((diagrams.all(left, applies), value))
        left = diagrams.all(left, diagrams.negation(applies))
    if kinds.alike([value for _, value in _unnested(logic, flat)]):
        flat = _unnested(logic, flat)
    # An arm that is never chosen stays, because it has a say in the result's type.
    guards: dict[Term, Term] = {}
    for guard, value in flat:
        if value is not logic.null:
            guard = diagrams.all(guard, diagrams.negation(logic.where_null(value)))
            guards[value] = diagrams.any(guards.get(value, diagrams.no), guard)
    values = tuple(guards)
    if kinds.among(values) == {"boolean"}:
        true, false = (
            diagrams.any(*(diagrams.all(guard, logic.table(value)[side]) for value, guard in guards.items()))
            for side in (0, 1)
        )
        return logic.predicate(true, false)
    # An engine may look at ELSE first when it chooses the type.
    first = otherwise if not kinds.semantics.case_types_in_order and otherwise in guards else None
    order = () if kinds.agree_in_any_order(values) else (first, *values)
    chosen = sorted(((guard, value) for value, guard in guards.items()), key=lambda arm: arm[1].serial)
    term = logic.terms.make("case", tuple(chosen), order)
    return kinds.note(term, None, any(map(kinds.maybe_row, values)))


def coalesce(logic: Logic, values: Sequence[Term]) -> Term:
    return case(logic, [(logic.diagrams.negation(logic.where_null(value)), value) for value in values])


def null_if(logic: Logic, value: Term, unless: Term) -> Term:
    equal = logic.where_true(logic.comparison("=", value, unless))
    return case(logic, [(equal, logic.null)], value)


def _unnested(logic: Logic, arms: Sequence[Arm]) -> list[Arm]:
    flat: list[Arm] = []
    for guard, value in arms:
        if value.kind == "case":
            flat += [(logic.diagrams.all(guard, inner), result) for inner, result in value.args[0]]
        else:
            flat.append((guard, value))
    return flat

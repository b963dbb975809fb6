"""Whether two terms have the same type, and the same value wherever some conditions hold."""

from collections.abc import Hashable
from itertools import product

from gates.impact.equivalence.algebra.solver import Known, Solver
from gates.impact.equivalence.synonyms import as_text
from gates.impact.equivalence.terms import Term, unordered

_DIAGRAMS = ("decision", "yes", "no")


def same(solver: Solver, known: Known, one: Term, other: Term) -> bool:
    values, diagrams = solver.values, solver.diagrams
    if one is other:
        return True
    solver.terms.spend()
    if one.kind in _DIAGRAMS and other.kind in _DIAGRAMS:
        return solver.implies(known, diagrams.choice(one, other, diagrams.negation(other)))
    if one.kind == other.kind == "fold":
        return _same_fold(solver, known, one, other)
    if one.kind == other.kind and one.kind in ("over", "order", "sort key"):
        return _same_args(solver, known, one.args, other.args)
    if values.types.of(one) is not values.types.of(other):
        return False
    if values.core(one) is values.core(other):
        return True
    if values.kinds.of(one) == "boolean" == values.kinds.of(other):
        sides = zip(values.table(values.core(one)), values.table(values.core(other)), strict=True)
        if all(same(solver, known, *pair) for pair in sides):
            return True
    elif values.types.is_plain(one) and values.types.is_plain(other) and _equal(solver, known, one, other):
        return True
    if one.kind == other.kind != "variable" and _same_args(solver, known, one.args, other.args):
        return True
    if one.kind == other.kind == "case" and _same_choices(solver, known, one, other):
        return True
    if "case" in (one.kind, other.kind):
        case, rest = (one, other) if one.kind == "case" else (other, one)
        return _same_by_arm(solver, known, case, rest)
    return solver.implies(known, diagrams.all(values.where_null(one), values.where_null(other)))


def _equal(solver: Solver, known: Known, one: Term, other: Term) -> bool:
    return solver.implies(known, solver.values.where_true(solver.values.not_distinct(one, other)))


def _same_fold(solver: Solver, known: Known, one: Term, other: Term) -> bool:
    """Of an exact sum only the value is compared, and not the type."""
    values = solver.values
    if one.args[:2] == other.args[:2] and one.args[0] == "SUM":
        left, right = (values.core(each.args[2]) for each in (one, other))
        if values.types.is_whole(left) and values.types.is_whole(right):
            return _equal(solver, known, left, right) or same(solver, known, left, right)
        if values.types.domain(one.args[2]) == values.types.domain(other.args[2]) == "exact" and same(
            solver, known, left, right
        ):
            return True
    return _same_args(solver, known, one.args, other.args)


def _same_choices(solver: Solver, known: Known, one: Term, other: Term) -> bool:
    """Any two results that can be chosen at once are the same, and both are cast to one type."""
    values = solver.values
    for (first, left), (second, right) in product(one.args[0], other.args[0]):
        both = solver.diagrams.all(first, second)
        if left is not right and solver.may_hold(known, both) and not same(solver, [both, *known], left, right):
            return False
    return same(solver, known, values.where_null(one), values.where_null(other))


def _same_by_arm(solver: Solver, known: Known, case: Term, other: Term) -> bool:
    """Each result is compared where it is chosen. It has the type of the whole, or else is cast to it."""
    values = solver.values
    for guard, value in case.args[0]:
        if not solver.may_hold(known, guard):
            continue
        result = as_text(values, value) if values.kinds.of(case) == "text" else value
        if values.kinds.among((case, result)) == {"text"}:
            result = values.retyped(result, case)
        if not same(solver, [guard, *known], result, other):
            return False
    return solver.implies([values.where_null(case), *known], values.where_null(other))


def _same_args(solver: Solver, known: Known, one: Hashable, other: Hashable) -> bool:
    if isinstance(one, Term) and isinstance(other, Term):
        # The value of a literal may decide the type of what is made of it.
        literals = {one.kind, other.kind} & {"string", "null", "type"}
        return one is other if literals else same(solver, known, one, other)
    if isinstance(one, tuple) and isinstance(other, tuple):
        return len(one) == len(other) and all(_same_args(solver, known, *pair) for pair in zip(one, other, strict=True))
    if isinstance(one, frozenset) and isinstance(other, frozenset):
        sides = [(unordered(own - rest), unordered(rest)) for own, rest in ((one, other), (other, one))]
        return all(any(_same_args(solver, known, each, twin) for twin in rest) for own, rest in sides for each in own)
    return one == other

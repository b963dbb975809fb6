"""Two queries, compared as plans."""

from gates.impact.equivalence.algebra.failures import adds_a_risk
from gates.impact.equivalence.algebra.matching import Matcher, Pairs
from gates.impact.equivalence.algebra.normal import normal
from gates.impact.equivalence.algebra.plan import Arm, Mode
from gates.impact.equivalence.algebra.reading import Reader
from gates.impact.equivalence.algebra.solver import Solver
from gates.impact.equivalence.algebra.values import Values
from gates.impact.equivalence.query_use import Side


def same_outputs(values: Values, sides: tuple[Side, Side], wanted: Pairs) -> Pairs | None:
    """The wanted pairs of outputs that are the same, all under one pairing of the rows. None if the rows may differ."""
    if any("COLLATE" in side.spelling.words for side in sides):
        # One that is written out overrules a column's, but only within its own SELECT.
        return None
    solver = Solver(values)
    before, after = (Reader(solver, side).plan() for side in sides)
    old, new = (normal(solver, [plan], Mode.BAG) for plan in (before, after))
    if not old:
        # With no rows, a column still has a type.
        wanted = [(i, j) for i, j in wanted if values.types.of(before.cells[i]) is values.types.of(after.cells[j])]
    elif _ends_sorted(before) != _ends_sorted(after):
        return None
    found = Matcher(solver).arms(old, new, wanted, [], {}, in_order=False)
    return None if found is None or adds_a_risk(*sides) else found


def _ends_sorted(arm: Arm) -> bool:
    """A needless DISTINCT or join after a sort keeps the rows, but not their order."""
    if len(arm.sources) != 1:
        return False
    (item,) = arm.sources
    is_subquery = item.kind == "union" and len(item.arms) == 1
    return _ends_sorted(item.arms[0]) if is_subquery else item.kind in ("sorted", "limit")

"""What is true of every row of an arm, and which of its variables tell its rows apart."""

from collections.abc import Collection, Iterable

from gates.impact.equivalence.algebra.plan import Arm, Item
from gates.impact.equivalence.algebra.solver import Solver
from gates.impact.equivalence.algebra.substitution import SIGNS, found_in
from gates.impact.equivalence.terms import Term

_HANDING_ON = ("optional", "exists", "groups", "window", "sorted", "limit")


def known_of(solver: Solver, arm: Arm) -> list[Term]:
    return [arm.condition, *(fact for item in arm.items for fact in facts_of(solver, item))]


def facts_of(solver: Solver, item: Item) -> list[Term]:
    """Each row comes from a row of one of its arms, for which the variables under it stand here."""
    values, diagrams = solver.values, solver.diagrams
    facts = _of_counts(solver, item) if item.kind == "groups" else []
    if item.kind not in _HANDING_ON or item.sets or not item.arms:
        return facts
    by_arm = [_of_arm(solver, item, arm) for arm in item.arms]
    facts += by_arm[0] if len(by_arm) == 1 else [diagrams.any(*(diagrams.all(*each) for each in by_arm))]
    if item.kind in ("optional", "exists"):
        facts = [diagrams.any(values.where_null(item.variables[0]), fact) for fact in facts]
    return [fact for fact in facts if fact is not diagrams.yes]


def _of_arm(solver: Solver, item: Item, arm: Arm) -> list[Term]:
    values, facts = solver.values, []
    outside: dict[Term, Term] = {}
    for variable, cell in item.cells(arm).items():
        is_key = item.kind == "groups" and variable in item.keys
        # A key is only equal to its cell in each row of the group.
        is_same = item.kind != "groups" or (is_key and values.types.is_plain(cell))
        if is_same and cell in arm.variables and cell not in outside:
            outside[cell] = variable
        elif (is_same or is_key) and (values.types.is_plain(cell) or values.types.domain(cell)):
            facts.append(values.where_true(values.not_distinct(variable, cell)))
        elif is_key:
            facts.append(
                solver.diagrams.choice(values.where_null(variable), values.where_null(cell), values.is_there(cell))
            )
    return list(map(solver.substitution(outside), [*known_of(solver, arm), *facts]))


def _of_counts(solver: Solver, item: Item) -> list[Term]:
    values, facts = solver.values, []
    counts = [variable for variable in item.variables if variable.args[2] == "COUNT"]
    for count in counts:
        of_rows = all(item.cells(arm)[count].args[1:] == (False, values.true) for arm in item.arms)
        facts.append(
            values.where_true(values.comparison(">" if of_rows and not item.sets else ">=", count, values.zero))
        )
        if of_rows:
            facts += (values.where_true(values.comparison("<=", other, count)) for other in counts)
    return facts


def has_one_row_for(solver: Solver, arm: Arm, given: Iterable[Term]) -> bool:
    """Whether no two of its rows are equal in all the terms given. Variables from outside it are the same in all."""
    values, given = solver.values, set(map(solver.values.core, given))
    open_variables = set(arm.variables) - {each for each in given if values.types.is_plain(each)}
    pending = list(arm.items)

    def is_fixed(key: Term) -> bool:
        equal = solver.equals(arm.condition, key)
        return key in given or any(each in given or open_variables.isdisjoint(solver.uses(each)) for each in equal)

    def has_one(item: Item) -> bool:
        if not open_variables.isdisjoint(solver.uses(item)):
            return False
        if item.kind == "groups":
            return item.is_total or (not item.sets and all(map(is_fixed, item.keys)))
        if item.kind in ("optional", "window", "sorted", "limit") and len(item.arms) == 1:
            cells = item.cells(item.arms[0])
            return has_one_row_for(solver, item.arms[0], (cells[each] for each in cells if is_fixed(each)))
        return item.kind in ("exists", "subquery")

    while item := next(filter(has_one, pending), None):
        pending.remove(item)
        open_variables -= set(item.variables)
    return not pending


def only_compares(solver: Solver, arm: Arm, item: Item, variables: Iterable[Term]) -> bool:
    """Whether the arm, and a reader that compares its cells, do the same with any of two equal values of these."""
    loose = {each for each in variables if not solver.values.types.is_plain(each)}
    if not loose:
        return True
    cells = [cell.args[2] if cell.kind == "fold" else cell for cell in arm.cells]
    # The collation that a set operation gives to a text calls no fewer texts equal than its own.
    others = [cell for cell in cells if solver.values.uncollated(cell) not in loose and cell.kind != "truth"]
    diagrams = [arm.condition, *(cell for cell in cells if cell.kind == "truth")]
    atoms = found_in(diagrams, lambda term: term.kind not in ("decision", "truth", "yes", "no"))
    others += (atom for atom in atoms if not (is_comparison_of(solver, atom, loose) or _weighs(solver, atom, loose)))
    return loose.isdisjoint(solver.uses(*others, *(each for each in arm.items if each is not item)))


def _weighs(solver: Solver, atom: Term, loose: set[Term]) -> bool:
    """Whether it compares them with values of their own kind.

    Two texts meet under the collation of either, since an engine refuses two that conflict. If that is not the loose
    one's, it has only the default, under which equal texts are the same or which the other has too.
    """
    values = solver.values
    if atom.kind not in SIGNS:
        return False
    domains = {values.types.domain(each) for each in atom.args}
    is_alike = values.kinds.among(atom.args) == {"text"} or (len(domains) == 1 and None not in domains)
    return is_alike and all(
        values.uncollated(each) in loose or loose.isdisjoint(solver.uses(each)) for each in atom.args
    )


def is_comparison_of(solver: Solver, atom: Term, terms: Collection[Term]) -> bool:
    """Of one of them with a constant, which brings no collation of its own: so it gives the same for equal values."""
    if atom.kind not in (*SIGNS, "is null", "incomparable"):
        return False
    subjects = [each for each in atom.args if each in terms or solver.uses(each)]
    return len(subjects) == 1 and subjects[0] in terms

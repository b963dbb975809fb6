"""What a search knows before it starts: where the versions part, which values to try, and what the tests demand."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from sqlglot import exp

from gates.examples.calculator import Calculator
from gates.examples.formula import (
    COPIES,
    HERE,
    Absent,
    All,
    Cell,
    Condition,
    Formula,
    Slot,
    Term,
    as_term,
    leaves,
    term_of,
)
from gates.examples.inputs import InputTable, InputTest
from gates.examples.terms import CellNames
from gates.examples.unfold import Unfolded
from gates.examples.values import Pool, pool_for, pool_of_copies
from gates.impact.equivalence.compare import output_names
from gates.sql.binder.bound import Bound

# A table and a column of it.
Column = tuple[str, str]

_MOST_ARMS = 12
_PRESENCE = Pool((None, "1"), 2, frozenset())


@dataclass(frozen=True)
class Aim:
    """One way to a difference: rows that pass one version, with one of its conditions turned a given way."""

    version: Unfolded
    # The other version, if there is one.
    other: Unfolded | None = None
    focus: Condition | Absent | None = None
    holds: bool = True
    # A condition that only the other version has, to be turned the other way.
    counterpart: Condition | None = None
    # The branch that the focus lies in.
    branch: Formula | None = None
    # Each says that an output has another value in the other version.
    outputs: tuple[Condition, ...] = ()


class Plan:
    def __init__(
        self,
        versions: Sequence[Bound],
        inputs: Mapping[str, InputTable],
        tests: Sequence[InputTest],
        names: CellNames,
        calculator: Calculator,
    ) -> None:
        self.inputs, self._tests, self._names, self._calculator = inputs, tests, names, calculator
        first = [Unfolded(each, names) for each in versions]
        arms = range(1, min(max(each.most_arms for each in first), _MOST_ARMS))
        self._ways = [first, *([Unfolded(each, names, arm) for each in versions] for arm in arms)]
        self._samples = any(each.parsed.tree and each.parsed.tree.find(exp.TableSample) for each in versions)
        self._outputs = [output_names(each) for each in versions]
        aims = [aim for way in self._ways for aim in self._aims(way)]
        self.aims = sorted(aims, key=lambda aim: not (aim.focus or aim.outputs))
        self.rules = cache(self._rules)
        # From a child's column to its parent's.
        self.links = [link for test in tests if test.test.kind == "relationships" for link in self._links(test)]
        self.required = {column for table in inputs for column in self._required(table)}
        terms = self._terms()
        # By table, the columns that the statements read, and those that get values: a test may need more.
        self.read = self._columns_in(terms)
        terms += (rule.term for table in inputs for rule in self.rules(Slot(table, 0)))
        self.columns = self._columns_in(terms, [column for link in self.links for column in link])
        self._pools = self._make_pools(terms)
        needs = (term for way in self._ways for each in way for term in _terms_of(each.row.need))
        # Those that decide whether there is a row at all.
        self.needed = _columns(needs)

    @property
    def unsteady_outputs(self) -> set[str]:
        """Two runs on the same rows give them other values."""
        named = (
            zip(names, each.row.outputs, strict=False)
            for way in self._ways
            for names, each in zip(self._outputs, way, strict=True)
        )
        return {name for pairs in named for name, term in pairs if term.by_clock or term.by_chance}

    @property
    def chooses_rows_by_chance(self) -> bool:
        versions = [each for way in self._ways for each in way]
        deciding = (term for each in versions for term in (*_terms_of(each.row.need), *each.keys))
        return self._samples or any(term.by_chance for term in deciding)

    @property
    def edited_columns(self) -> set[Column]:
        """Those that a condition reads which only one version has."""
        foci = (aim.focus for aim in self.aims if aim.other and isinstance(aim.focus, Condition))
        return _columns(focus.term for focus in foci)

    @property
    def edited_inputs(self) -> set[Column]:
        """Those that an edited output is made of."""
        return _columns(output.term for aim in self.aims for output in aim.outputs)

    def pool(self, cell: Cell) -> Pool:
        return _PRESENCE if cell.column == HERE else self._pools[_column(cell)]

    def cells(self, slot: Slot) -> list[Cell]:
        return [Cell(slot, column) for column in (HERE, *self.columns[slot.table])]

    def _aims(self, way: Sequence[Unfolded]) -> Iterator[Aim]:
        if len(way) == 1:
            yield Aim(way[0])
            yield from (Aim(way[0], None, leaf, branch=branch) for leaf, branch in _choices(way[0]).items() if branch)
            return
        values = [
            dict(zip(names, each.row.outputs, strict=False)) for names, each in zip(self._outputs, way, strict=True)
        ]
        pairs = ((old, values[1][name]) for name, old in values[0].items() if name in values[1])
        outputs = tuple(
            Condition(term_of("({}) IS DISTINCT FROM ({})", *pair)) for pair in pairs if pair[0].sql != pair[1].sql
        )
        for version, other in (way[::-1], way):
            ours, theirs = _choices(version), _choices(other)
            rivals = [leaf for leaf in theirs if leaf not in ours and isinstance(leaf, Condition)]
            for leaf, branch in ours.items():
                if leaf in theirs:
                    continue
                if isinstance(leaf, Absent):
                    yield Aim(version, other, leaf, True, None, branch, outputs)
                    continue
                near = [rival for rival in rivals if (rival.term.cells & leaf.term.cells) - {COPIES}] or rivals
                for holds in (True, False):
                    counterparts: Sequence[Condition | None] = near[:3] or [None] * (branch is not None or not holds)
                    yield from (Aim(version, other, leaf, holds, each, branch, outputs) for each in counterparts)
                if near:
                    yield Aim(version, other, leaf, False, None, branch, outputs)
        yield from (Aim(version, other, outputs=outputs) for version, other in (way[::-1], way))

    def _rules(self, slot: Slot) -> list[Condition]:
        """For each test of one row of its table, when that row fails it."""
        tests = (test.bound for test in self._tests if test.test.model == slot.table)
        unfolded = (Unfolded(bound, self._names, first=slot) for bound in tests)
        failing = (as_term(each.row.need) for each in unfolded if each.slots == [slot])
        return [Condition(term) for term in dict.fromkeys(failing) if term.cells and COPIES not in term.cells]

    def _required(self, table: str) -> Iterator[Column]:
        for rule in self.rules(Slot(table, 0)):
            if len(cells := tuple(rule.term.cells)) == 1 and (
                self._calculator.truths(rule.term, cells, [(None,)]) or {}
            ).get((None,)):
                yield _column(cells[0])

    def _links(self, test: InputTest) -> Iterator[tuple[Column, Column]]:
        unfolded = Unfolded(test.bound, self._names)
        for leaf in leaves(unfolded.row.need):
            if isinstance(leaf, Condition) and leaf.equal:
                child, parent = sorted(leaf.equal, key=lambda cell: unfolded.slots.index(cell.slot))
                yield _column(child), _column(parent)

    def _terms(self) -> list[Term]:
        """The edited ones first, since a pool takes only so many constants."""
        terms = [aim.focus.term for aim in self.aims if isinstance(aim.focus, Condition)]
        terms += (output.term for aim in self.aims for output in aim.outputs)
        for each in (each for way in self._ways for each in way):
            terms += (*_terms_of(All((each.row.need, *each.branches))), *each.keys, *each.row.outputs, *each.terms)
        return list(dict.fromkeys(terms))

    def _columns_in(self, terms: Sequence[Term], more: Sequence[Column] = ()) -> dict[str, list[str]]:
        read = {*more, *_columns(terms)}
        return {name: [each for each in table.columns if (name, each) in read] for name, table in self.inputs.items()}

    def _make_pools(self, terms: Sequence[Term]) -> dict[Column, Pool]:
        """Columns that are compared with each other share their constants."""
        self._calculator.constants(constant for term in terms for constant in term.constants)
        constants: dict[Column, list[str]] = {}
        for term in terms:
            for cell in term.cells:
                constants.setdefault(_column(cell), []).extend(term.constants)
        needs = (leaf for way in self._ways for each in way for leaf in leaves(All((each.row.need, *each.branches))))
        compared = [sorted(map(_column, leaf.term.cells - {COPIES})) for leaf in needs if isinstance(leaf, Condition)]
        pairs = [*(each for each in compared if len(each) == 2), *self.links]
        for one, other in (*pairs, *pairs[::-1]):
            ours, theirs = constants.get(one, []), constants.get(other, [])
            constants[one], constants[other] = list(dict.fromkeys(ours + theirs)), list(dict.fromkeys(theirs + ours))
        values = {column: self._calculator.constants(written) for column, written in constants.items()}
        pools = {
            (name, column): pool_for(self.inputs[name].columns[column].kind, values.get((name, column), ()))
            for name, columns in self.columns.items()
            for column in columns
        }
        return pools | {_column(COPIES): pool_of_copies(values.get(_column(COPIES), ()))}


def _choices(version: Unfolded) -> dict[Condition | Absent, Formula | None]:
    """Each with the branch that it lies in, if the row does not need it."""
    found: dict[Condition | Absent, Formula | None] = {}
    for branch in (None, *version.branches):
        for leaf in leaves(branch or version.row.need):
            if isinstance(leaf, Condition | Absent):
                found.setdefault(leaf, branch)
    return found


def _terms_of(formula: Formula) -> Iterator[Term]:
    return (leaf.term for leaf in leaves(formula) if isinstance(leaf, Condition))


def _columns(terms: Iterable[Term]) -> set[Column]:
    return {_column(cell) for term in terms for cell in term.cells if cell != COPIES and cell.column != HERE}


def _column(cell: Cell) -> Column:
    return cell.slot.table, cell.column

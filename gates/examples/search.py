"""The search itself: candidates are tried on real engines until two results differ, and that one is shrunk."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from sqlglot import exp

from gates.examples.bench import Bench
from gates.examples.calculator import Calculator
from gates.examples.candidates import Keys, candidates
from gates.examples.inputs import InputTest, Tables
from gates.examples.plan import Plan
from gates.examples.shrink import shrunk
from gates.impact.equivalence.compare import output_names
from gates.plane.compare.results import compare, movement
from gates.plane.engines.interface import Result
from gates.plane.failure import Failure
from gates.plane.run.tables import only, result_load, target_types
from gates.project.model import Column
from gates.sql.binder.bound import Bound

Outcome = Result | Failure

_MOST_SHRINKS = 3
_PLAIN_AGGREGATES = (exp.Count, exp.Sum, exp.Avg, exp.Min, exp.Max)
_STAGING = ("redline_staging", "result")


@dataclass(frozen=True)
class Side:
    """A statement on an engine."""

    bench: Bench
    bound: Bound
    # Its model's declared columns, whose types the result takes.
    declared: Sequence[Column] | None = None

    def run(self, tables: Tables) -> Outcome:
        self.bench.put(tables)
        result = self.bench.run(self.bound.parsed.text, () if self.bound.open else output_names(self.bound))
        return self._stored(result) if isinstance(result, Result) and result.rows.num_rows else result

    def _stored(self, result: Result) -> Outcome:
        engine, targets = self.bench.engine, target_types(result, self.declared, self.bound.parsed.dialect)
        if all(targets.get(each.name, each.common_type) == each.common_type for each in result.columns):
            return result
        names = {each.name: engine.quoted(each.name) for each in result.columns}
        casts = (
            f"cast({sql} as {engine.own_type(targets[name])})" if name in targets else sql
            for name, sql in names.items()
        )
        engine.load(result_load(_STAGING, result, result.columns, None, self.bench.name))
        try:
            return self.bench.run(f"select {', '.join(casts)} from {engine.quoted(*_STAGING)}", list(names))
        finally:
            engine.drop(_STAGING)


class Search:
    """The sides are two versions on one engine, or one version on several."""

    def __init__(
        self, sides: Sequence[Side], plan: Plan, keys: Keys, tests: Sequence[InputTest], calculator: Calculator
    ) -> None:
        self._sides, self._plan, self._keys, self._calculator = sides, plan, keys, calculator
        self._of_engines = sides[0].bench is not sides[1].bench
        self._unsteady = plan.unsteady_outputs
        self._bench = sides[0].bench
        self._bench.put({})
        # One that fails on no rows asks for a whole table's worth, or does not run here.
        queries = [each.test.statement.text for each in tests]
        self._tests = (
            queries
            if self._bench.gives_no_row(queries)
            else [each for each in queries if self._bench.gives_no_row([each])]
        )
        self._heeds_order = not self._of_engines and any(_heeds_order(side.bound) for side in sides)
        self._known: dict[str, Collection[str] | None] = {}

    def find(self, tries: int) -> Tables | None:
        found = (
            each
            for each in islice(candidates(self._plan, self._keys, self._calculator), tries)
            if self.differing(each) is not None
        )
        smallest = (shrunk(each, self._plan, self.differing) for each in islice(found, _MOST_SHRINKS))
        return next((each for each in smallest if self._of_engines or self._is_steady(each, self.outcomes(each))), None)

    def outcomes(self, tables: Tables) -> list[Outcome]:
        outcomes = (side.run(tables) for side in self._sides)
        return [only(each, self._steady_columns(each)) if isinstance(each, Result) else each for each in outcomes]

    def differing(self, tables: Tables) -> Collection[str] | None:
        """The outputs that differ: none where only the rows do. None unless these tables are an example."""
        if (key := repr(tables)) not in self._known:
            self._known[key] = self._differing(tables)
        return self._known[key]

    def _differing(self, tables: Tables) -> Collection[str] | None:
        if not _has_its_keys(tables, self._keys, self._plan.required):
            return None
        first, *others = outcomes = self.outcomes(tables)
        failures = sum(isinstance(each, Failure) for each in outcomes)
        if failures:
            # An error is a difference between engines. Between versions it is the dry run's business.
            columns: Collection[str] | None = () if self._of_engines and failures < len(outcomes) else None
        else:
            columns = next((found for other in others if (found := _difference(first, other)) is not None), None)
        if columns is None or not self._bench.gives_no_row(self._tests):
            return None
        return columns if not self._heeds_order or self._is_steady(tables, outcomes) else None

    def _is_steady(self, tables: Tables, outcomes: Sequence[Outcome]) -> bool:
        """A difference that goes with the order of the rows is a tie broken two ways, and shows nothing."""
        turned = self.outcomes({name: rows[::-1] for name, rows in tables.items()})
        return all(
            isinstance(two, Result) and _difference(one, two) is None for one, two in zip(outcomes, turned, strict=True)
        )

    def _steady_columns(self, result: Result) -> list[str]:
        return [each.name for each in result.columns if each.name not in self._unsteady]


def _difference(one: Outcome, other: Outcome) -> Collection[str] | None:
    """On the columns that both have: that one came or went needs no example."""
    assert isinstance(one, Result) and isinstance(other, Result)
    if one.rows.num_rows != other.rows.num_rows:
        return ()
    shared = [name for name in other.rows.column_names if name in one.rows.column_names]
    one, other = only(one, shared), only(other, shared)
    if not shared or not one.rows.num_rows or (one.columns == other.columns and one.rows.equals(other.rows)):
        return None
    compared = compare(one, other, b"")
    return None if compared.matched else compared.differing_columns


def differing_columns(one: Outcome, other: Outcome) -> tuple[str, ...]:
    if isinstance(one, Failure) or isinstance(other, Failure):
        return ()
    shared = [name for name in other.rows.column_names if name in one.rows.column_names]
    return movement(only(one, shared), only(other, shared))[2] if shared else ()


def _has_its_keys(
    tables: Tables, keys: Mapping[str, Sequence[tuple[str, ...]]], required: Collection[tuple[str, str]]
) -> bool:
    """dbt's `unique_key` has no test behind it, and the rest is quicker to see here than on the engine."""
    for name, rows in tables.items():
        for key in keys[name]:
            values = [each for row in rows if None not in (each := tuple(row.get(column) for column in key))]
            if len(set(values)) < len(values):
                return False
    return all(row.get(column) is not None for name, column in required for row in tables[name])


def _heeds_order(bound: Bound) -> bool:
    picking = (
        bound.parsed.tree.find_all(exp.Window, exp.Limit, exp.Fetch, exp.AggFunc, exp.Distinct)
        if bound.parsed.tree
        else ()
    )
    return any(
        bool(node.args.get("on")) if isinstance(node, exp.Distinct) else not isinstance(node, _PLAIN_AGGREGATES)
        for node in picking
    )

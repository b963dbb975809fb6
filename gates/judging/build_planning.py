"""The build for the plane: the edited models, the readers that their changes reach, and the tests of both."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from gates.judging.column_use import names_its_columns
from gates.judging.missing_rows import MissingRows, only_loses_rows
from gates.judging.planning import edited_seeds, is_sound, planned_models
from gates.plane.job import Build, PlaneJob, PlannedModel, PlannedTest
from gates.project.model import DataTest, Model, Table
from gates.project.proposal import Proposal
from gates.project.statement import Statement
from gates.report.impact import SKIPPED, Impact
from gates.report.reach import Reach
from gates.sql.binder.bound import Bound, Output
from gates.sql.mentions import words_of
from gates.sql.schema import Schema

# The target branch's version of a table that the change edits goes to the plane under a name of its own.
_AS_IT_WAS = "{name} (before the change)"
_SEARCHED_TESTS = 6


def plan_build(proposal: Proposal, impact: Impact | None, head: Schema, base: Schema, whole: bool) -> Build:
    readers = _readers(proposal, impact)
    seeds, models = edited_seeds(proposal), [*proposal.judged, *readers]
    olds = [name for name in models if name in base.project.models and (name in readers or is_sound(base, name))]
    missing_rows = MissingRows(head)
    tests = list(_tests(proposal, head, {*models, *seeds}, missing_rows))
    steering = _likeliest_to_fail(tests, proposal.judged)
    new_tests = [each for test in tests for each in _as_models(test.test, head, steering)]
    old_tests = [
        each
        for test in tests
        if not test.is_dropped and (old := proposal.base.data_tests.get(test.test.name))
        for each in _as_models(old, base, ())
    ]
    # A test's findings give its old count too, so they take a grant on what it read before.
    old_reads = {each.model.name: each.reads for each in old_tests}
    tests = [
        replace(each, reads=tuple(dict.fromkeys((*each.reads, *old_reads.get(each.counter, ()))))) for each in tests
    ]
    after = (*planned_models(head, models, (read for each in new_tests for read in each.reads)), *new_tests)
    before = (*planned_models(base, olds, (read for each in old_tests for read in each.reads)), *old_tests)
    were = {name: _AS_IT_WAS.format(name=name) for name in _redeclared(proposal)}
    before = tuple(replace(each, reads=tuple(were.get(name, name) for name in each.reads)) for each in before)
    declared = {**proposal.base.tables, **proposal.head.tables}
    declared |= {alias: replace(proposal.base.tables[name], name=alias) for name, alias in were.items()}
    read = dict.fromkeys([*seeds, *(name for each in (*after, *before) for name in each.reads)])
    hidden = {name for name in (*read, *readers, *were) if not proposal.grants.allows(name)} - set(proposal.judged)
    job = PlaneJob(
        head.settings,
        tuple(declared[name] for name in read if name in declared),
        after,
        before,
        frozenset(hidden | {alias for name, alias in were.items() if name in hidden}),
        frozenset({*were, *were.values()}),
        partial=True,
    )
    return Build(
        job,
        proposal.judged,
        readers,
        tuple(tests),
        {name: key for name in olds if (key := _key(name, proposal, head))},
        {name: tuple(sorted(missing_rows.of_model(name))) for name in models},
        frozenset(name for name in olds if _joins(head.as_built(name)) - _joins(base.as_built(name))),
        whole,
        impact is not None,
        {name: seed for name in seeds if (seed := proposal.base.tables[name].seed)},
    )


def _readers(proposal: Proposal, impact: Impact | None) -> dict[str, tuple[str, ...]]:
    paths: dict[str, tuple[str, ...]] = {}
    unedited = proposal.head.models.keys() - proposal.judged
    for reach in (change.reach for change in impact.changes) if impact else ():
        if isinstance(reach, Reach):
            hops = [hop for hop in reach.hops if hop.name in unedited and hop.reached and hop.reached.kind == "model"]
            for hop, steps in zip(hops, reach.paths_to(hops), strict=True):
                path = tuple(dict.fromkeys(step.name for step in steps if step is not SKIPPED))
                paths[hop.name] = min(paths.get(hop.name, path), path, key=len)
    return paths


def _redeclared(proposal: Proposal) -> Iterator[str]:
    for item in proposal.items:
        old, new = proposal.base.tables.get(item.name), proposal.head.tables.get(item.name)
        if old and new and _rows_of(old) != _rows_of(new):
            yield item.name


def _rows_of(table: Table) -> object:
    return table.relation, table.seed, [(column.name, column.type) for column in table.columns or ()]


def _tests(
    proposal: Proposal, head: Schema, moving: Collection[str], missing_rows: MissingRows
) -> Iterator[PlannedTest]:
    now, before, edited = proposal.head.data_tests, proposal.base.data_tests, set(proposal.judged_tests)
    relations = [head.table(name).relation for name in moving if head.has(name)]
    words = {word for relation in relations if relation for word in words_of(relation[-1])}
    for test in {**before, **now}.values():
        is_dropped = test.name not in now
        # Most tests are of other models, and need not be parsed.
        if test.name not in edited and test.model not in moving and words.isdisjoint(words_of(test.statement.text)):
            continue
        bound = head.bind(test.statement.text, hidden_too=True)
        if (is_dropped and not bound.resolved) or not (test.name in edited or set(bound.tables) & set(moving)):
            continue
        if head.has(test.model):
            for name in bound.tables:
                missing_rows.of_model(name)
            # A value that comes twice in some of the rows comes twice in all of them.
            only_loses = test.threshold is None and (test.kind == "unique" or only_loses_rows(bound))
            needs = () if test.kind in ("unit", "shape") else sorted(missing_rows.of_query(bound.tables, only_loses))
            counter, judge = _names(test)
            was_warning = test.name in before and before[test.name].severity == "warn"
            judged = judge if test.threshold else None
            yield PlannedTest(
                test, counter, judged, test.name in edited, is_dropped, tuple(needs), bound.tables, was_warning
            )


def _names(test: DataTest) -> tuple[str, str]:
    return f"the test {test.name}", f"the threshold of {test.name}"


def _likeliest_to_fail(tests: Iterable[PlannedTest], edited: Collection[str]) -> list[str]:
    """A search for the failing rows of a test that holds is all in vain, and a project may have thousands."""
    on_rows = (each for each in tests if each.test.kind not in ("unit", "shape"))
    ranked = sorted(
        on_rows, key=lambda each: (not each.is_edited, each.test.model not in edited, not each.test.columns)
    )
    return [each.counter for each in ranked[:_SEARCHED_TESTS]]


def _as_models(test: DataTest, schema: Schema, steering: Collection[str]) -> Iterator[PlannedModel]:
    tested = schema.project.models.get(test.model)
    counting = f"select count(*) as failing_rows from (\n{test.statement.text}\n) as failures"
    for name, text in zip(_names(test), (counting, test.threshold_sql), strict=True):
        if text:
            bound = schema.bind(text, hidden_too=True)
            model = Model(name, (), Statement(text, test.file), engines=tested.engines if tested else None)
            yield PlannedModel(
                model, bound.tables, Table(name, (), None), True, names_its_columns(bound), steers=name in steering
            )


def _key(name: str, proposal: Proposal, head: Schema) -> tuple[str, ...]:
    """The declared key, else the columns of a unique test, else those that it groups by."""
    for project in (proposal.head, proposal.base):
        tested = (test.columns for test in project.data_tests.values() if test.model == name and test.kind == "unique")
        if key := project.models[name].key or min(filter(None, tested), key=len, default=()):
            return key
    return _grouping(head.as_built(name))


def _grouping(bound: Bound) -> tuple[str, ...]:
    query = bound.query
    group = query.node.args.get("group") if query and query.kind == "select" else None
    if group is None or any(value for key, value in group.args.items() if key not in ("expressions", "all")):
        return ()
    if group.args.get("all"):
        return _named([each for each in bound.outputs if not (each.expression and each.expression.find(exp.AggFunc))])
    return _named([_output_for(key, bound) for key in group.expressions])


def _output_for(key: exp.Expr, bound: Bound) -> Output | None:
    referent = bound.referent(key)
    for output in bound.outputs:
        value = output.expression
        same_column = referent is not None and referent is (output.referent or (value and bound.referent(value)))
        if referent is output or same_column or value == key:
            return output
    return None


def _named(outputs: Sequence[Output | None]) -> tuple[str, ...]:
    names = [each.name for each in outputs if each and each.name]
    return tuple(dict.fromkeys(names)) if len(names) == len(outputs) else ()


def _joins(bound: Bound) -> set[object]:
    joins: Iterable[exp.Join] = bound.parsed.tree.find_all(exp.Join) if bound.parsed.tree else ()
    return set(joins)

"""What a change does to names: which models stop resolving, and which silently come to read something else."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from sqlglot import exp

from gates.catalog.check import faults_of, finding_of
from gates.impact.broken_tests import broken_data_tests
from gates.impact.contracts import contract_faults
from gates.impact.sides import Side
from gates.project.model import ColumnTest
from gates.report.finding import Finding
from gates.sql.binder.bound import Bound, Fault, Field, Merged, Output, Shape, Spread
from gates.sql.hints import typed
from gates.sql.names import dotted
from gates.sql.schema import Schema

BROKEN_NEEDS = {"test": "broken-test", "setting": "broken-setting", "semantic model": "broken-semantic-model"}


@dataclass(frozen=True)
class Break:
    finding: Finding
    model: str
    # The column or table that it is about, if it is about one.
    name: str


@dataclass
class Breakage:
    breaks: list[Break] = field(default_factory=list)
    # Models whose SQL is the same but for its layout, and pairs other columns or reads other tables than it did.
    rewired: list[str] = field(default_factory=list)
    # Tables and models whose columns differ, or that came or went.
    moved: set[str] = field(default_factory=set)


def find_breaks(changed: list[str], base: Side, head: Side) -> Breakage:
    """Goes downstream only as far as columns, their order or their types move."""
    breakage = Breakage()
    pending, seen = list(changed), set(changed)
    tests: dict[str, list[ColumnTest]] = {}
    for test in head.project.tests:
        tests.setdefault(test.model, []).append(test)
    for name in pending:
        if head.text(name) is not None:
            breakage.breaks += [*_breaks(name, base, head), *_taken_for_rows(name, base, head)]
            if base.text(name) is not None and _is_rewired(name, base, head):
                breakage.rewired.append(name)
        old, new = _shape(base, name), _shape(head, name)
        if old == new:
            continue
        breakage.moved.add(name)
        breakage.breaks += _broken_tests(tests.get(name, ()), old, new)
        readers = [each for side in (base, head) for each in side.schema.readers(name) if each not in seen]
        pending += dict.fromkeys(readers)
        seen.update(readers)
    told = {each.finding for each in breakage.breaks}
    breakage.breaks += [each for each in _never_met(base, head) if each.finding not in told]
    # dbt's tests of a column are told already, at their line of the properties file.
    known = {(each.model, each.name.lower()) for each in breakage.breaks if each.finding.rule == "broken-test"}
    for broken, missed, finding in broken_data_tests(breakage.moved, base, head):
        if broken.kind == "sql" or not any((each, missed.lower()) in known for each in breakage.moved):
            breakage.breaks.append(Break(finding, broken.model, missed))
    return breakage


def _shape(side: Side, name: str) -> Shape | None:
    return side.schema.shape(name) if side.schema.has(name) else None


def _breaks(name: str, base: Side, head: Side) -> list[Break]:
    model, bound = head.project.models[name], head.schema.as_built(name)
    if bound.query is None:
        return []
    contract = list(contract_faults(head.schema, model, bound))
    faults = [*faults_of(head.schema, model, bound), *contract]
    if not faults:
        return []
    if base.text(name) is None:
        # A new model is broken by the rest of the change only where it would have resolved without it.
        faults, before = [*bound.faults, *contract], base.schema.bind(bound.parsed.text).faults
    elif (old := base.schema.as_built(name)).query is None:
        return []
    else:
        was = base.project.models[name]
        before = [*faults_of(base.schema, was, old), *contract_faults(base.schema, was, old)]
    known = Counter((fault.rule, fault.name) for fault in before)
    new = []
    for fault in faults:
        known[fault.rule, fault.name] -= 1
        if known[fault.rule, fault.name] < 0 and _is_provable(fault, name, base, head):
            new.append(Break(finding_of(model, _explained(fault, bound, base, head)), name, fault.name))
    return new


def _taken_for_rows(name: str, base: Side, head: Side) -> list[Break]:
    """Where a column is gone that was called as its table is, the name still resolves: to the table's whole row."""
    bound = head.schema.as_built(name)
    rows = _bare_names(bound, Spread)
    if not rows or base.text(name) is None:
        return []
    old = base.schema.as_built(name)
    lost = _bare_names(old, Field).keys() - _bare_names(old, Spread).keys() - _bare_names(bound, Field).keys()
    breaks = []
    for column in sorted(lost & rows.keys()):
        message = f"There is no column {typed(column)} any more, so this now stands for a table's whole row."
        fault = Fault(*bound.parsed.span(rows[column]), "unknown-column", message, "Keep the column, or change this.")
        breaks.append(Break(finding_of(head.project.models[name], fault), name, column))
    return breaks


def _bare_names(bound: Bound, kind: type) -> dict[str, exp.Column]:
    columns = bound.parsed.tree.find_all(exp.Column) if bound.parsed.tree else ()
    return {each.name.lower(): each for each in columns if not each.table and isinstance(bound.referent(each), kind)}


def _explained(fault: Fault, bound: Bound, base: Side, head: Side) -> Fault:
    """Where an input lost the column, a near name would only mislead."""
    for table in bound.tables if fault.rule == "unknown-column" else ():
        old, new = _shape(base, table), head.schema.shape(table)
        if old and fault.name in dict(old.columns) and fault.name not in dict(new.columns):
            return replace(fault, instead=f"Keep {typed(fault.name)} in {table}, or change this model to do without.")
    return fault


def _is_provable(fault: Fault, name: str, base: Side, head: Side) -> bool:
    statement = head.project.models[name].statement
    if fault.rule != "unknown-table" or statement is None or not statement.compiled:
        return True
    # A warehouse has tables that dbt was never told of.
    return base.schema.find(tuple(fault.name.split("."))) is not None or base.text(name) == head.text(name)


def _broken_tests(tests: Iterable[ColumnTest], old: Shape | None, new: Shape | None) -> list[Break]:
    if old is None or (new is not None and new.open):
        return []
    had, has = dict(old.columns), dict(new.columns if new else ())
    gone = [test for test in tests if (test.column in had or (old.open and test.certain)) and test.column not in has]
    return [Break(_test_finding(test), test.model, test.column) for test in gone]


def _never_met(base: Side, head: Side) -> list[Break]:
    """Tests and settings that the change brings, on a column that is not there."""
    known = {(test.kind, test.name, test.model, test.column) for test in base.project.tests}
    brought = (test for test in head.project.tests if (test.kind, test.name, test.model, test.column) not in known)
    return unmet(brought, head.schema)


def unmet(tests: Iterable[ColumnTest], schema: Schema) -> list[Break]:
    breaks = []
    for test in tests:
        # A source may have columns that its catalog does not know yet.
        model = schema.project.models.get(test.model)
        if test.certain and model and model.statement:
            shape = schema.shape(test.model)
            if not shape.open and test.column.lower() not in {name.lower() for name, _ in shape.columns}:
                breaks.append(Break(_test_finding(test), test.model, test.column))
    return breaks


def _test_finding(test: ColumnTest) -> Finding:
    message = f"The {test.kind} {test.name} needs the column {test.column}, which {test.model} does not have."
    instead = f"Keep the column, or change or remove the {test.kind}."
    return Finding(test.file, test.line, 1, BROKEN_NEEDS[test.kind], test.column, message, instead, test.model)


def _is_rewired(name: str, base: Side, head: Side) -> bool:
    old, new = base.schema.as_built(name), head.schema.as_built(name)
    if old is new or not old.resolved or not new.resolved:
        return False
    if old.tables != new.tables:
        return _words(old) == _words(new)
    # dbt compiles one model to other table names for each target.
    if _words(old, tables=False) != _words(new, tables=False):
        return False
    before, after = _pairings(old), _pairings(new)
    return any(before[key] != after[key] for key in before.keys() & after.keys())


def _words(bound: Bound, tables: bool = True) -> list[str]:
    named = [] if tables else [source.node for source in bound.sources.values() if source.table]
    skipped = {part.meta_get("start") for node in named for part in dotted(node)}
    tokens = (token for token in bound.parsed.tokens if token.start not in skipped)
    return [token.text.lower() for token in tokens if token.text not in (";", ".")]


def _pairings(bound: Bound) -> dict[object, object]:
    """What the SQL takes by position: in a UNION of stars, a column alias list, or GROUP BY 1 over a star."""
    pairs: dict[object, object] = {}
    for index, query in enumerate(bound.queries):
        for output in query.outputs if query.kind == "set" else ():
            pairs[index, output.name] = [(arm.name, arm.node.index) for arm in output.arms]
    for index, source in enumerate(bound.sources.values()):
        pairs.update((("field", index, column.name), _original(column)) for column in source.fields)
    for index, referent in enumerate(bound.referents.values()):
        if isinstance(referent, Output | Field | Merged):
            pairs["name", index] = referent.name
    return pairs


def _original(column: Field) -> object:
    if column.kept and isinstance(kept := column.inputs[0], Field | Merged):
        return kept.name
    return column.output.name if column.output else column.column

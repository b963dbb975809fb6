"""Checks models against the catalog that their author may see."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from sqlglot import exp

from gates.catalog.cycles import cycle_faults
from gates.catalog.grouping import ungrouped_faults
from gates.catalog.target import target_faults, target_notes
from gates.project.model import Model
from gates.report.finding import Finding
from gates.sql.binder.bound import Bound, Fault
from gates.sql.hints import nearest, typed
from gates.sql.parse import opening
from gates.sql.schema import Schema

# Each search is over every visible table.
_HINTED_TABLES = 50


@dataclass(frozen=True)
class CatalogCheck:
    findings: tuple[Finding, ...]
    notes: tuple[Finding, ...]
    # The tables and models that were found, sorted.
    tables: tuple[str, ...]


def check_catalog(schema: Schema, names: Iterable[str]) -> CatalogCheck:
    findings: list[Finding] = []
    notes: list[Finding] = []
    tables: set[str] = set()
    near: dict[str, str | None] = {}
    for name in names:
        model = schema.project.models[name]
        if model.statement is None:
            continue
        bound = schema.bound(name)
        tables.update(bound.tables)
        for fault in faults_of(schema, model, bound):
            wants_hint = fault.rule == "unknown-table" and not fault.instead
            if wants_hint and fault.name not in near and len(near) < _HINTED_TABLES:
                near[fault.name] = _near_table(schema, fault.name, name)
            table = near.get(fault.name) if wants_hint else None
            findings.append(finding_of(model, _suggesting(schema, fault, table) if table else fault))
        notes += [finding_of(model, note) for note in (*target_notes(schema, model, bound), *_unchecked(bound))]
    return CatalogCheck(tuple(findings), tuple(notes), tuple(sorted(tables)))


def faults_of(schema: Schema, model: Model, bound: Bound) -> list[Fault]:
    """In the order written."""
    if bound.query is None:
        message = "The names in this statement could not be resolved: it is malformed, or too complex."
        return [Fault(*opening(bound.parsed.text), "unresolved", message, "Split it into smaller models.")]
    of_target = (replace(fault, mentions=(model.name,)) for fault in target_faults(schema, model, bound))
    faults = [*bound.faults, *cycle_faults(schema, model.name, bound), *of_target]
    faults += ungrouped_faults(bound) if schema.profile.strict_grouping else ()
    return sorted(faults, key=lambda fault: fault.start)


def finding_of(model: Model, fault: Fault, hint: str | None = None) -> Finding:
    assert model.statement is not None
    finding = model.statement.finding(
        fault.start, fault.end, fault.rule, fault.message, fault.instead or hint, model=model.name
    )
    return replace(finding, mentions=fault.mentions)


def with_table_hint(schema: Schema, fault: Fault) -> Fault:
    table = _near_table(schema, fault.name, "") if fault.rule == "unknown-table" and not fault.instead else None
    return _suggesting(schema, fault, table) if table else fault


def _suggesting(schema: Schema, fault: Fault, table: str) -> Fault:
    spelled = ".".join(map(typed, schema.visible()[table]))
    return replace(fault, instead=f"Did you mean {spelled}?", mentions=(table,))


def _near_table(schema: Schema, wanted: str, asking: str) -> str | None:
    visible = {name: relation for name, relation in schema.visible().items() if name != asking}
    relations = visible.values()
    names = {".".join(relation): name for name, relation in visible.items()}
    elsewhere = [".".join(relation) for relation in relations if relation[-1] == wanted.rpartition(".")[2]]
    near = nearest(wanted, elsewhere) or min(elsewhere, default=None)
    if near is None:
        # By the last part, or a long schema's name would make all its tables look alike.
        last = nearest(wanted.rpartition(".")[2], {relation[-1] for relation in relations})
        alike = [".".join(relation) for relation in relations if relation[-1] == last]
        near = nearest(wanted, alike) or min(alike, default=None)
    return names[near] if near else None


def _unchecked(bound: Bound) -> list[Fault]:
    trusted = {source.table: source for source in bound.sources.values() if source.table and source.assumed}
    notes = [
        Fault(
            *bound.parsed.span(source.node),
            "columns-unknown",
            f"The columns of {table} are not all known, so names from it were not checked.",
            mentions=(table,),
        )
        for table, source in trusted.items()
    ]
    message = "This reads through a string or a variable, so what it reads was not checked."
    instead = "Name the table or column directly."
    places = (bound.parsed.span(read.node) for read in bound.indirect_reads)
    return [*notes, *(Fault(*place, "indirect-read", message, instead) for place in places), *_open_pivots(bound)]


def _open_pivots(bound: Bound) -> list[Fault]:
    message = "The data decides which columns this PIVOT gives, so their names were not checked."
    instead = "List the values: ON status IN ('open', 'paid')."
    pivots = (source.node for source in bound.sources.values() if isinstance(source.node, exp.Pivot))
    keys = (key for pivot in pivots if not pivot.args.get("unpivot") for key in pivot.args.get("fields") or ())
    unlisted = (key.this.unnest() for key in keys if key.find(exp.PivotAny, exp.Query))
    return [Fault(*bound.parsed.span(key), "open-pivot", message, instead) for key in unlisted if key != exp.null()]

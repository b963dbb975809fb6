"""Checks models against the catalog that their author may see."""

from collections.abc import Iterable
from dataclasses import dataclass

from gates.catalog.cycles import cycle_faults
from gates.catalog.target import target_faults, target_notes
from gates.project.model import Model
from gates.report.finding import Finding
from gates.sql.bound import Bound, Fault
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
    hints: dict[str, str | None] = {}
    for name in names:
        model = schema.project.models[name]
        if model.statement is None:
            continue
        bound = schema.bound(name)
        tables.update(bound.tables)
        for fault in faults_of(schema, model, bound):
            if fault.rule == "unknown-table" and fault.name not in hints and len(hints) < _HINTED_TABLES:
                hints[fault.name] = _table_hint(schema, fault.name, name)
            findings.append(finding_of(model, fault, hints.get(fault.name) if fault.rule == "unknown-table" else None))
        notes += [finding_of(model, note) for note in (*target_notes(schema, model, bound), *_unchecked(bound))]
    return CatalogCheck(tuple(findings), tuple(notes), tuple(sorted(tables)))


def faults_of(schema: Schema, model: Model, bound: Bound) -> list[Fault]:
    """In the order written."""
    if bound.query is None:
        message = "The names in this statement could not be resolved: it is malformed, or too complex."
        return [Fault(*opening(bound.parsed.text), "unresolved", message, "Split it into smaller models.")]
    faults = [*bound.faults, *cycle_faults(schema, model.name, bound), *target_faults(schema, model, bound)]
    return sorted(faults, key=lambda fault: fault.start)


def finding_of(model: Model, fault: Fault, hint: str | None = None) -> Finding:
    assert model.statement is not None
    return model.statement.finding(
        fault.start, fault.end, fault.rule, fault.message, fault.instead or hint, model=model.name
    )


def _table_hint(schema: Schema, wanted: str, asking: str) -> str | None:
    relations = [relation for name, relation in schema.visible().items() if name != asking]
    spelled = {".".join(relation): ".".join(map(typed, relation)) for relation in relations}
    elsewhere = [".".join(relation) for relation in relations if relation[-1] == wanted.rpartition(".")[2]]
    near = nearest(wanted, elsewhere) or min(elsewhere, default=None)
    if near is None:
        # By the last part, or a long schema's name would make all its tables look alike.
        last = nearest(wanted.rpartition(".")[2], {relation[-1] for relation in relations})
        alike = [".".join(relation) for relation in relations if relation[-1] == last]
        near = nearest(wanted, alike) or min(alike, default=None)
    return f"Did you mean {spelled[near]}?" if near else None


def _unchecked(bound: Bound) -> list[Fault]:
    trusted = {source.table: source for source in bound.sources.values() if source.table and source.assumed}
    return [
        Fault(
            *bound.parsed.span(source.node),
            "columns-unknown",
            f"The columns of {table} are not all known, so names from it were not checked.",
        )
        for table, source in trusted.items()
    ]

"""The job for the plane: the judged models, and all that they stand on."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from gates.catalog.check import check_catalog
from gates.dialect.check import check_dialect
from gates.judging.column_use import names_its_columns
from gates.plane.job import PlaneJob, PlannedModel
from gates.project.model import Project
from gates.project.proposal import Proposal
from gates.sql.schema import Schema


def plan_job(proposal: Proposal, head: Schema, base: Schema | None = None) -> PlaneJob:
    """With `base`, the target's versions of the edited models go along, to be counted before and after."""
    models = planned_models(head, proposal.judged)
    edited = (name for name in proposal.judged if _text(proposal.base, name) not in (None, _text(proposal.head, name)))
    before = planned_models(base, [name for name in edited if is_sound(base, name)]) if base else ()
    read = dict.fromkeys(name for planned in (*models, *before) for name in planned.reads)
    declared = {**proposal.base.tables, **proposal.head.tables}
    hidden = frozenset(name for name in read if not proposal.grants.allows(name)) - frozenset(proposal.judged)
    tables = tuple(declared[name] for name in read if name in declared)
    return PlaneJob(head.settings, tables, models, before, hidden, frozenset(edited_seeds(proposal)))


def planned_models(schema: Schema, judged: Sequence[str], also: Iterable[str] = ()) -> tuple[PlannedModel, ...]:
    """These and all that they read, each after its inputs."""
    own, names = frozenset(judged), schema.in_order([*judged, *also])
    return tuple(_plan(schema, name, name in own) for name in names if name in schema.project.models)


def is_sound(schema: Schema, name: str) -> bool:
    """Old SQL runs only if this author could have proposed it: else its counts would tell of hidden tables."""
    model = schema.project.models[name]
    in_dialect = model.statement is not None and not check_dialect(model, schema.settings)
    return in_dialect and not check_catalog(schema, [name]).findings


def edited_seeds(proposal: Proposal) -> list[str]:
    sides = (proposal.base.tables, proposal.head.tables)
    versions = {item.name: [side.get(item.name) for side in sides] for item in proposal.items if item.kind == "table"}
    return [
        name
        for name, (old, new) in versions.items()
        if old and new and new.seed and (old.seed, old.columns) != (new.seed, new.columns)
    ]


def _text(project: Project, name: str) -> str | None:
    model = project.models.get(name)
    return model.statement.text if model and model.statement else None


def _plan(schema: Schema, name: str, judged: bool) -> PlannedModel:
    model = schema.project.models[name]
    planned = PlannedModel(
        model, schema.reads(name), schema.table(name), judged, names_its_columns(schema.as_built(name))
    )
    if model.statement and not model.statement.compiled and model.config.get("materialized") == "incremental":
        return replace(planned, later_build=model.statement.text)
    if model.first_build is None or model.statement is None:
        return planned
    # Findings show the SQL as it was compiled.
    later, first = model.statement.text, model.first_build
    statement = replace(model.statement, text=first, source=later, origins=tuple(range(len(first))))
    return replace(planned, model=replace(model, statement=statement, first_build=None), later_build=later)

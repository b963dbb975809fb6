"""The job for the plane: the judged models, and all that they stand on."""

from collections.abc import Sequence

from gates.catalog.check import check_catalog
from gates.dialect.check import check_dialect
from gates.plane.job import PlaneJob, PlannedModel
from gates.plane.naming import names_its_columns
from gates.project.proposal import Proposal
from gates.sql.schema import Schema


def plan_job(proposal: Proposal, head: Schema, base: Schema | None = None) -> PlaneJob:
    """With `base`, the target's versions of the edited models go along, to be counted before and after."""
    models = _planned(head, proposal.judged)
    before = _planned(base, _edited_and_sound(proposal, base)) if base else ()
    read = dict.fromkeys(name for planned in (*models, *before) for name in planned.reads)
    declared = {**proposal.base.tables, **proposal.head.tables}
    hidden = frozenset(name for name in read if not proposal.grants.allows(name)) - frozenset(proposal.judged)
    return PlaneJob(head.settings, tuple(declared[name] for name in read if name in declared), models, before, hidden)


def _planned(schema: Schema, judged: Sequence[str]) -> tuple[PlannedModel, ...]:
    models, own = schema.project.models, frozenset(judged)
    return tuple(
        PlannedModel(
            models[name], schema.reads(name), schema.table(name), name in own, names_its_columns(schema.as_built(name))
        )
        for name in schema.in_order(judged)
        if name in models
    )


def _edited_and_sound(proposal: Proposal, base: Schema) -> list[str]:
    """Old SQL runs only if this author could have proposed it: else its counts would tell of hidden tables."""
    names = []
    for name in proposal.judged:
        old, new = proposal.base.models.get(name), proposal.head.models[name]
        edited = old and old.statement and new.statement and old.statement.text != new.statement.text
        if old and edited and not check_dialect(old, base.settings) and not check_catalog(base, [name]).findings:
            names.append(name)
    return names

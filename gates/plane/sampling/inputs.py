"""Which tables a job needs rows of, and which of its unchanged models may be sampled rather than built."""

from collections.abc import Callable
from typing import TypeVar

from gates.plane.job import PlaneJob, PlannedModel
from gates.project.model import Table

T = TypeVar("T")


def gather(job: PlaneJob, table: Callable[[Table], T], held: Callable[[Table], T | None]) -> dict[str, T]:
    """Walks upstream from the judged models. `held` gives None for a model that the plane does not hold."""
    tables = {source.name: source for source in job.tables}
    moved = _moved(job)
    found: dict[str, T] = {}
    for side in (job.models, job.before):
        needed = {planned.model.name for planned in side if planned.judged}
        models = {planned.model.name for planned in side}
        for planned in reversed(side):
            name = planned.model.name
            if name not in needed or (name in found and name not in moved):
                continue
            if name not in moved and (rows := held(planned.shape)) is not None:
                found[name] = rows
                continue
            needed.update(planned.reads)
            for read in planned.reads:
                if read not in found and read not in models and read in tables:
                    found[read] = table(tables[read])
    return found


def _moved(job: PlaneJob) -> set[str]:
    """The changed models and all below them. What the plane holds of those was made by the old SQL."""
    moved = {planned.model.name for planned in (*job.models, *job.before) if planned.judged} | job.edited_seeds
    old = {planned.model.name: _text(planned) for planned in job.before}
    moved |= {name for planned in job.models if old.get(name := planned.model.name, text := _text(planned)) != text}
    for planned in (*job.models, *job.before):
        if moved.intersection(planned.reads):
            moved.add(planned.model.name)
    return moved


def _text(planned: PlannedModel) -> str | None:
    return planned.model.statement.text if planned.model.statement else None

"""Which models a job runs, on which engines, and in what order."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from gates.plane.engines.registry import plugins
from gates.plane.job import PlaneJob, PlannedModel
from gates.profiles import profile_of
from gates.project.model import Model, Settings


@dataclass(frozen=True, eq=False)
class Step:
    planned: PlannedModel
    # The first one's result is the one that is counted, and that readers get.
    engines: tuple[str, ...]
    # By name, the step that builds each input. None for one that is sampled.
    inputs: Mapping[str, Step | None]
    # Whether the change may be why it fails: it is judged, or reads something that is.
    touched: bool
    # It runs the target branch's SQL, and only for comparison with the change's.
    is_old: bool = False

    @property
    def model(self) -> Model:
        return self.planned.model

    @property
    def sql(self) -> str:
        return self.model.statement.text if self.model.statement else ""

    @property
    def reads_itself(self) -> bool:
        """An incremental model may read its own table."""
        statement, own = self.model.statement, ".".join(self.model.relation[-2:]).lower()
        known = bool(own and self.planned.shape.columns)
        may = statement is not None and (statement.compiled or self.model.config.get("materialized") == "incremental")
        return known and may and own in self.sql.replace('"', "").replace("`", "").lower()

    @property
    def built_inputs(self) -> list[Step]:
        return [step for step in self.inputs.values() if step]


@dataclass(frozen=True)
class Steps:
    # In the job's order.
    judged: tuple[Step, ...]
    # Each comes after its inputs, and soon after, so that few results are held at once.
    order: tuple[Step, ...]
    # For a judged step, the one that runs its SQL as it was.
    before: Mapping[Step, Step]
    # Those that the gates need. The rest are there for the counts.
    gated: frozenset[Step]


def has_engine(settings: Settings, deployed: Collection[str] | None = None) -> bool:
    """A plane need not have a cluster: SQL for one goes unchecked there, as that for a warehouse does."""
    engines = profile_of(settings.dialect).runs_on
    return any(deployed is None or name in deployed or not plugins()[name].is_cluster for name in engines)


def route(model: Model, settings: Settings, deployed: Sequence[str]) -> tuple[str, ...]:
    wanted = dict.fromkeys(deployed if model.engines is None else model.engines)
    return tuple(name for name in wanted if name in deployed and name in profile_of(settings.dialect).runs_on)


def plan(job: PlaneJob, sampled: Collection[str], deployed: Sequence[str]) -> Steps:
    routes = {each.model.name: route(each.model, job.settings, deployed) for each in job.models if each.judged}
    head = _steps(job.models, routes, job.settings, sampled, deployed, None)
    judged = tuple(head[name] for name in routes)
    # Old and new run on one engine, or the engines' differences would pass for the change's.
    counted = {each.model.name for each in job.before if each.judged}
    old_routes = {name: engines[:1] for name, engines in routes.items() if name in counted}
    base = _steps(job.before, old_routes, job.settings, sampled, deployed, head)
    before = {head[name]: base[name] for name in old_routes}
    read = {each for step in head.values() for each in step.built_inputs}
    order = _inputs_first([step for step in judged if step not in read], before)
    return Steps(judged, order, before, frozenset(head.values()))


def _steps(
    models: Sequence[PlannedModel],
    routes: Mapping[str, tuple[str, ...]],
    settings: Settings,
    sampled: Collection[str],
    deployed: Sequence[str],
    head: Mapping[str, Step] | None,
) -> dict[str, Step]:
    """`head` is given for the target branch's models, which share its steps where they do the same work."""
    engines = dict(routes)
    read_on: dict[str, set[str]] = {}
    for planned in reversed(models):
        name = planned.model.name
        if name not in routes and name in read_on and name not in sampled:
            # It runs on further engines only to learn what types its readers would meet there.
            own = route(planned.model, settings, deployed)
            engines[name] = own[:1] + tuple(engine for engine in own[1:] if engine in read_on[name])
        if name in engines:
            for read in planned.reads:
                read_on.setdefault(read, set()).update(engines[name])
    steps: dict[str, Step] = {}
    for planned in models:
        if (name := planned.model.name) in engines:
            inputs = {read: steps.get(read) for read in planned.reads}
            touched = name in routes or any(step.touched for step in inputs.values() if step)
            step = Step(planned, engines[name], inputs, touched, is_old=head is not None)
            steps[name] = head[name] if head and name in head and _same_work(step, head[name]) else step
    return steps


def _same_work(one: Step, other: Step) -> bool:
    def work(step: Step) -> object:
        return step.sql, step.model.relation, step.model.columns, step.engines[:1], step.inputs

    return work(one) == work(other)


def _inputs_first(ends: Iterable[Step], before: Mapping[Step, Step]) -> tuple[Step, ...]:
    done: dict[Step, None] = {}
    stack = list(ends)[::-1]
    while stack:
        step = stack[-1]
        if step in done:
            stack.pop()
        elif waiting := [each for each in step.built_inputs if each not in done]:
            stack += reversed(waiting)
        else:
            done[stack.pop()] = None
            if step in before:
                stack.append(before[step])
    return tuple(done)

"""The tables that each step reads: samples, and the results of the steps before it."""

from collections import Counter
from dataclasses import replace
from functools import partial

from gates.plane.engines.interface import Load, Relation, Result, ResultColumn
from gates.plane.engines.session import Input
from gates.plane.failure import Failure
from gates.plane.job import PlaneJob
from gates.plane.run import tables
from gates.plane.run.connection import EngineConnection
from gates.plane.run.result_store import ResultStore
from gates.plane.run.step_result import StepResult
from gates.plane.run.steps import Step, Steps
from gates.plane.sampling.sample import Sample


class StepInputs:
    def __init__(self, job: PlaneJob, steps: Steps, sample: Sample, shelf: ResultStore) -> None:
        self._job, self._sample, self._store = job, sample, shelf
        # An engine may still hold a table of the same name from an earlier part of the run, with other rows.
        self._own_rows = object()
        self._readers = Counter(each for step in steps.order for each in step.built_inputs)
        shapes = (*(each.shape for each in (*job.before, *job.models)), *job.tables)
        self._declared = {table.name: table.columns for table in shapes}
        # By step and engine, the columns whose types no target settles.
        self._own_columns: dict[Step, dict[str, tuple[ResultColumn, ...]]] = {}

    def missing(self, step: Step) -> str | None:
        """The name of an input that is not to be had."""
        for name, built in step.inputs.items():
            if not (built in self._store if built else name in self._sample.tables):
                return name
        return None

    def inputs(self, step: Step, engine: str, own_rows: Result | None = None) -> dict[Relation, Input]:
        """`own_rows` are what an incremental model's table holds before a later build."""
        inputs = {}
        if own_rows:
            load = partial(tables.result_load, step.model.relation, own_rows, own_rows.columns, None, engine)
            inputs[step.model.relation] = Input((step, "earlier"), False, load)
        elif step.reads_itself:
            inputs[step.model.relation] = Input((step, "itself"), False, partial(self._as_at_first, step, engine))
        for name, built in step.inputs.items():
            relation = built.model.relation if built else self._sample.tables[name].relation
            prepare = partial(self._built, built, engine) if built else partial(self._sampled, name, engine)
            inputs[relation] = Input(built or (name, self._own_rows), name in self._job.hidden, prepare)
        return inputs

    def keep(self, step: Step, outcome: StepResult, result: Result, lane: EngineConnection) -> StepResult:
        """Hold a result for its readers, in the types that its target declares."""
        if not self._readers[step]:
            return outcome
        targets = tables.target_types(result, step.model.columns, self._job.settings.dialect)
        present = {column.name: column.common_type for column in result.columns}
        if casts := {name: kind for name, kind in targets.items() if kind != present[name]}:
            try:
                table = tables.result_load(step.model.relation, result, result.columns, None, step.engines[0])
                result = tables.named(lane.session().convert(table, casts), step.planned, step.engines[0])
            except Failure as failure:
                if not failure.error_class.is_fault_of_sql:
                    return outcome  # and its readers find it missing
                outcome = replace(outcome, misfit=True)
                targets = {name: kind for name, kind in targets.items() if name not in casts}
        self._own_columns[step] = {
            attempt.engine: tuple(column for column in attempt.columns if column.name not in targets)
            for attempt in outcome.attempts
        }
        self._store.put(step, result)
        return outcome

    def done_with(self, step: Step) -> None:
        for built in step.built_inputs:
            self._readers[built] -= 1
            if not self._readers[built]:
                self._store.discard(built)

    def _sampled(self, name: str, engine: str) -> Load:
        return tables.sample_load(self._sample.tables[name], self._declared.get(name), engine)

    def _built(self, step: Step, engine: str) -> Load:
        own = self._own_columns[step].get(engine, ())
        return tables.result_load(step.model.relation, self._store.get(step), own, step.model.columns, engine)

    def _as_at_first(self, step: Step, engine: str) -> Load:
        return tables.empty_load(step.planned.shape, self._job.settings.dialect, engine)

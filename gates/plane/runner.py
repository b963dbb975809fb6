"""Runs a job's steps, each on its engines side by side. Rows stay here and in the engines."""

import re
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from gates.plane import before_after, tables
from gates.plane.background import in_background
from gates.plane.compare import results
from gates.plane.engines.interface import Load, Relation, Result, ResultColumn
from gates.plane.engines.session import Input
from gates.plane.failure import ErrorClass, Failure
from gates.plane.job import PlaneJob
from gates.plane.lane import Lane
from gates.plane.outcome import Attempt, Outcome
from gates.plane.sampling.sample import Sample
from gates.plane.shelf import Shelf
from gates.plane.sources.types import duckdb_type
from gates.plane.steps import Step, Steps
from gates.report.evidence import BeforeAfter

_CALL = re.compile(r'([\w."]+)\s*\(')


@dataclass
class Ran:
    outcomes: dict[Step, Outcome] = field(default_factory=dict)
    counts: dict[Step, BeforeAfter] = field(default_factory=dict)


class Runner:
    def __init__(self, job: PlaneJob, steps: Steps, sample: Sample, lanes: Mapping[str, Lane], seconds: float) -> None:
        self._job, self._steps, self._sample, self._lanes = job, steps, sample, lanes
        # The counts have time of their own, so that they never cost a gate its answer.
        self._seconds_left = {True: seconds, False: seconds}
        self._readers = Counter(each for step in steps.order for each in step.built_inputs)
        self._after = {old: new for new, old in steps.before.items()}
        shapes = (*(each.shape for each in (*job.before, *job.models)), *job.tables)
        self._declared = {table.name: table.columns for table in shapes}
        self._own_columns: dict[Step, dict[str, tuple[ResultColumn, ...]]] = {}
        self._unsteady: dict[Step, frozenset[str]] = {}
        self._shelf = Shelf()
        self._ran = Ran()

    def run(self, progress: Callable[[str], None]) -> Ran:
        judged, number = set(self._steps.judged), 0
        with self._shelf:
            for step in self._steps.order:
                if step in judged:
                    number += 1
                    progress(f"Running model {number} of {len(judged)}")
                started = time.monotonic()
                self._take(step)
                self._seconds_left[step in self._steps.gated] -= time.monotonic() - started
        return self._ran

    def _take(self, step: Step) -> None:
        outcome, result = self._not_runnable(step), None
        if outcome is None:
            outcome, result = self._execute(step)
        if result is not None and self._readers[step]:
            outcome = replace(outcome, misfit=not self._keep_for_readers(step, outcome, result))
        self._ran.outcomes[step] = outcome
        if result is not None and step in self._steps.before:
            self._shelf.put((step, "after"), result)
            if before_after.may_be_unsteady(step) and isinstance(again := self._on(step.engines[0], step), Result):
                self._unsteady[step] = frozenset(results.changed_columns(result, again))
        if (new := self._after.get(step)) and (new, "after") in self._shelf:
            after, unsteady = self._shelf.get((new, "after")), self._unsteady.get(new, frozenset())
            self._ran.counts[new] = before_after.count(step.model.name, outcome.failure or result, after, unsteady)
            self._shelf.discard((new, "after"))
        for each in step.built_inputs:
            self._readers[each] -= 1
            if not self._readers[each]:
                self._shelf.discard(each)

    def _not_runnable(self, step: Step) -> Outcome | None:
        if not step.engines:
            return Outcome(failure=Failure(ErrorClass.NO_ENGINE))
        if self._seconds_left[step in self._steps.gated] <= 0:
            return Outcome(failure=Failure(ErrorClass.RUN_DEADLINE))
        if step.model.statement is None:
            return Outcome(failure=Failure(ErrorClass.INPUT_UNAVAILABLE))
        for name, built in step.inputs.items():
            if built in self._shelf if built else name in self._sample.tables:
                continue
            cause = self._ran.outcomes[built].failure if built else None
            if cause and cause.error_class is ErrorClass.ENGINE_DOWN:
                return Outcome(failure=cause)
            of_change = built and built.touched and cause and cause.error_class.is_fault_of_sql
            error_class = ErrorClass.INPUT_FAILED if of_change else ErrorClass.INPUT_UNAVAILABLE
            return Outcome(failure=Failure(error_class), wanted=name)
        return None

    def _execute(self, step: Step) -> tuple[Outcome, Result | None]:
        first, *others = step.engines
        beside = [in_background(partial(self._on, engine, step)) for engine in others]
        answers = dict(zip(step.engines, (self._on(first, step), *(each.result() for each in beside)), strict=True))
        attempts = {engine: _attempt(engine, answer) for engine, answer in answers.items()}
        result, differing = answers[first], dict[str, None]()
        if isinstance(result, Failure):
            return Outcome(tuple(attempts.values()), result), None
        if step.planned.judged and others:
            key = results.fresh_key()
            for engine in others:
                if isinstance(other := answers[engine], Result):
                    compared = results.compare(result, other, key)
                    ours = attempts[first].digest or compared.digests[0]
                    attempts[first] = replace(attempts[first], digest=ours)
                    attempts[engine] = replace(
                        attempts[engine], digest=ours if compared.matched else compared.digests[1]
                    )
                    differing |= dict.fromkeys(compared.differing_columns)
            attempts[first] = replace(attempts[first], digest=attempts[first].digest or results.digest(result))
        nulls = {
            name: column.null_count for name, column in zip(result.rows.column_names, result.rows.columns, strict=True)
        }
        return Outcome(tuple(attempts.values()), None, nulls, tuple(differing)), result

    def _on(self, engine: str, step: Step) -> Result | Failure:
        inputs: dict[Relation, Input] = {}
        for name, built in step.inputs.items():
            relation = built.model.relation if built else self._sample.tables[name].relation
            inputs[relation] = Input(built or name, name in self._job.hidden, partial(self._load, name, built, engine))
        sql, lane = step.model.statement.text if step.model.statement else "", self._lanes[engine]
        try:
            return tables.named(lane.session().run(sql, self._job.settings.search_path, inputs), step.planned)
        except Failure as failure:
            if failure.error_class is ErrorClass.ENGINE_DOWN:
                lane.give_up(failure)
            if (function := self._declared_function(sql, failure)) and not lane.defines(function):
                return Failure(ErrorClass.FUNCTION_NOT_SET_UP, offset=failure.offset)
            return Failure(*failure.args)  # without its traceback, whose frames hold rows

    def _declared_function(self, sql: str, failure: Failure) -> str | None:
        unknown = failure.error_class in (ErrorClass.UNKNOWN_FUNCTION, ErrorClass.UNKNOWN_NAME)
        if not unknown or failure.offset is None or not (call := _CALL.match(sql, failure.offset)):
            return None
        whole = call[1].replace('"', "").lower()
        name = whole.rpartition(".")[2]
        return name if {whole, name} & set(self._job.settings.functions) else None

    def _load(self, name: str, built: Step | None, engine: str) -> Load:
        if built is None:
            return tables.sample_load(self._sample.tables[name], self._declared.get(name), engine)
        own = self._own_columns[built].get(engine, ())
        return tables.result_load(built.model.relation, self._shelf.get(built), own, built.model.columns, engine)

    def _keep_for_readers(self, step: Step, outcome: Outcome, result: Result) -> bool:
        """Readers meet the declared types. False if the values do not fit those."""
        first, fits = step.engines[0], True
        declared = {
            column.name: duckdb_type(column.type, self._job.settings.dialect)
            for column in step.model.columns or ()
            if column.type
        }
        targets = {column.name: kind for column in result.columns if (kind := declared.get(column.name))}
        own = {attempt.engine: attempt.columns for attempt in outcome.attempts}
        if casts := {
            each.name: targets[each.name]
            for each in result.columns
            if targets.get(each.name, each.common_type) != each.common_type
        }:
            try:
                table = tables.result_load(step.model.relation, result, result.columns, None, first)
                result = tables.named(self._lanes[first].session().convert(table, casts), step.planned)
            except Failure as failure:
                fits = not failure.error_class.is_fault_of_sql
                targets = {name: kind for name, kind in targets.items() if name not in casts}
        self._own_columns[step] = {
            engine: tuple(column for column in columns if column.name not in targets) for engine, columns in own.items()
        }
        self._shelf.put(step, result)
        return fits


def _attempt(engine: str, answer: Result | Failure) -> Attempt:
    if isinstance(answer, Failure):
        return Attempt(engine, answer)
    return Attempt(engine, None, answer.rows.num_rows, answer.columns)

"""Runs a job's steps, each on its engines side by side. Rows stay here and in the engines."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial

from gates.common.background import in_background
from gates.plane.compare.agreement import with_digests
from gates.plane.compare.comparer import Comparer
from gates.plane.engines.interface import Result
from gates.plane.failure import ErrorClass, Failure
from gates.plane.job import PlaneJob
from gates.plane.run import tables
from gates.plane.run.connection import EngineConnection
from gates.plane.run.hooks import Observer
from gates.plane.run.inputs import StepInputs
from gates.plane.run.later_build import earlier_rows
from gates.plane.run.step_result import Attempt, StepResult
from gates.plane.run.steps import Step, Steps
from gates.profiles import profile_of
from gates.project.model import Settings
from gates.sandbox.cancelling import cancelled_with_caller

_CALL = re.compile(r'([\w."`]+)\s*\(')
# A stand-in cannot tell a mistake from a function or a form that only the warehouse has.
_MAY_BE_ITS_OWN = (ErrorClass.SYNTAX, ErrorClass.UNKNOWN_FUNCTION, ErrorClass.NOT_SUPPORTED, ErrorClass.NOT_PERMITTED)


class Runner:
    def __init__(
        self,
        job: PlaneJob,
        lanes: Mapping[str, EngineConnection],
        feed: StepInputs,
        tally: Observer,
        comparer: Comparer,
        observers: Sequence[Observer] = (),
    ) -> None:
        self._job, self._connections, self._step_inputs, self._comparer = job, lanes, feed, comparer
        self._observers = (tally, *observers)
        self._outcomes: dict[Step, StepResult] = {}
        self._begun: dict[Step, Future[Result | Failure]] = {}
        # Spent waiting for engines after the first, and comparing.
        self.differential_seconds = 0.0

    def run(self, steps: Steps, seconds: float, progress: Callable[[str], None]) -> dict[Step, StepResult]:
        """The outcomes of the judged steps."""
        judged, number = set(steps.judged), 0
        # The counts have time of their own, so that they never cost a gate its answer.
        seconds_left = {True: seconds, False: seconds}
        for step in steps.order:
            if step in judged:
                number += 1
                progress(f"Running model {number:,} of {len(judged):,}")
            started, gated = time.monotonic(), step in steps.gated
            self.take(step, in_time=seconds_left[gated] > 0)
            seconds_left[gated] -= time.monotonic() - started
        return {step: self._outcomes[step] for step in steps.judged}

    def begin(self, step: Step) -> None:
        """Lets an old step that is taken next but one run meanwhile, if it has a session that the new ones do not."""
        if self._obstacle(step):
            return
        first = step.engines[0]
        if self._connection(first, step) is not self._connections[first]:
            self._begun[step] = in_background(cancelled_with_caller(partial(self._on, first, step)))

    def take(self, step: Step, in_time: bool) -> StepResult:
        """Runs one step, whose inputs have been taken."""
        in_time = in_time or step in self._begun
        answer: Result | Failure | None = self._obstacle(step) if in_time else Failure(ErrorClass.RUN_DEADLINE)
        if isinstance(answer, Failure):
            outcome = StepResult(failure=answer, wanted=self._step_inputs.missing(step))
        else:
            outcome, answer = self._execute(step)
        if isinstance(answer, Result):
            outcome = self._step_inputs.keep(step, outcome, answer, self._connections[step.engines[0]])
        self._outcomes[step] = outcome
        for observer in self._observers:
            observer.offer(step, answer, lambda: self._on(step.engines[0], step))
        self._step_inputs.done_with(step)
        return outcome

    def _obstacle(self, step: Step) -> Failure | None:
        if not step.engines:
            return Failure(ErrorClass.NO_ENGINE)
        if step.model.statement is None:
            return Failure(ErrorClass.INPUT_UNAVAILABLE)
        if (name := self._step_inputs.missing(step)) is None:
            return None
        return failure_for_want_of(step.inputs[name], self._outcomes)

    def _execute(self, step: Step) -> tuple[StepResult, Result | Failure]:
        first, *others = step.engines
        beside = {engine: in_background(cancelled_with_caller(partial(self._on, engine, step))) for engine in others}
        answer = begun.result() if (begun := self._begun.pop(step, None)) else self._on(first, step)
        if isinstance(answer, Result) and step.planned.judged:
            answer = tables.contract_failure(answer, step.model, self._job.settings.dialect) or answer
        if isinstance(answer, Result) and step.planned.judged and (later := step.planned.later_build):
            again = self._on(first, step, later, earlier_rows(answer, step.sql, later))
            answer = again if isinstance(again, Failure) else answer
        started = time.monotonic()
        answers = {engine: future.result() for engine, future in beside.items()}
        attempts = [_attempt(first, answer), *(_attempt(*each) for each in answers.items())]
        if isinstance(answer, Failure):
            return StepResult(tuple(attempts), answer), answer
        differing: tuple[str, ...] = ()
        if step.planned.judged:
            attempts, differing = with_digests(attempts, answer, list(answers.values()), self._comparer)
        self.differential_seconds += time.monotonic() - started
        nulls = {column.name: answer.rows[column.name].null_count for column in answer.columns}
        return StepResult(tuple(attempts), None, nulls, differing), answer

    def _connection(self, engine: str, step: Step) -> EngineConnection:
        """Old and new results have the same names, so one database would have to load them in turns."""
        connection = self._connections[engine]
        return connection.twin() if step.is_old and any(each.is_old for each in step.built_inputs) else connection

    def _on(self, engine: str, step: Step, sql: str = "", own_rows: Result | None = None) -> Result | Failure:
        connection, sql = self._connection(engine, step), sql or step.sql
        try:
            result = connection.session().run(
                sql, self._job.settings.search_path, self._step_inputs.inputs(step, engine, own_rows)
            )
        except Failure as failure:
            return as_judged(failure, self._job.settings, connection, sql)
        return tables.named(result, step.planned, engine)


def failure_for_want_of(built: Step | None, outcomes: Mapping[Step, StepResult]) -> Failure:
    """Of a step that lacks an input. `built` is the step that was to build it, if there is one."""
    cause = outcomes[built].failure if built else None
    if cause and cause.error_class is ErrorClass.ENGINE_DOWN:
        return cause
    if cause and cause.error_class is ErrorClass.BEYOND_ENGINE:
        return Failure(ErrorClass.BEYOND_ENGINE)
    of_change = built and built.touched and cause and cause.error_class.is_fault_of_sql
    return Failure(ErrorClass.INPUT_FAILED if of_change else ErrorClass.INPUT_UNAVAILABLE)


def as_judged(failure: Failure, settings: Settings, connection: EngineConnection, sql: str) -> Failure:
    """With the blame taken off SQL that only lacks something on this engine."""
    if failure.error_class is ErrorClass.ENGINE_DOWN:
        return connection.give_up(failure)
    if failure.error_class in _MAY_BE_ITS_OWN and profile_of(settings.dialect).runs_on_stand_in:
        return Failure(ErrorClass.BEYOND_ENGINE, failure.detail, failure.offset)
    if (function := _declared_function(sql, failure, settings)) and not connection.defines(function):
        return Failure(ErrorClass.FUNCTION_NOT_SET_UP, offset=failure.offset)
    return Failure(*failure.args)  # without its traceback, whose frames hold rows


def _declared_function(sql: str, failure: Failure, settings: Settings) -> str | None:
    unknown = failure.error_class in (ErrorClass.UNKNOWN_FUNCTION, ErrorClass.UNKNOWN_NAME)
    if not unknown or failure.offset is None or not (call := _CALL.match(sql, failure.offset)):
        return None
    whole = re.sub('["`]', "", call[1]).lower()
    name = whole.rpartition(".")[2]
    return name if {whole, name} & set(settings.functions) else None


def _attempt(engine: str, answer: Result | Failure) -> Attempt:
    if isinstance(answer, Failure):
        return Attempt(engine, answer)
    return Attempt(engine, None, answer.rows.num_rows, answer.columns)

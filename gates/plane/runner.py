"""Runs a job's steps, each on its engines side by side. Rows stay here and in the engines."""

import re
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from gates.plane import tables
from gates.plane.background import in_background
from gates.plane.before_after import Tally
from gates.plane.compare import results
from gates.plane.compare.comparer import Comparer
from gates.plane.engines.interface import Result
from gates.plane.failure import ErrorClass, Failure
from gates.plane.feed import Feed
from gates.plane.job import PlaneJob
from gates.plane.lane import Lane
from gates.plane.outcome import Attempt, Outcome
from gates.plane.steps import Step, Steps

_CALL = re.compile(r'([\w."]+)\s*\(')


class Runner:
    def __init__(self, job: PlaneJob, lanes: Mapping[str, Lane], feed: Feed, tally: Tally, comparer: Comparer) -> None:
        self._job, self._lanes, self._feed, self._tally, self._comparer = job, lanes, feed, tally, comparer
        self._outcomes: dict[Step, Outcome] = {}
        # Spent waiting for engines after the first, and comparing.
        self.differential_seconds = 0.0

    def run(self, steps: Steps, seconds: float, progress: Callable[[str], None]) -> dict[Step, Outcome]:
        """The outcomes of the judged steps."""
        judged, number = set(steps.judged), 0
        # The counts have time of their own, so that they never cost a gate its answer.
        seconds_left = {True: seconds, False: seconds}
        for step in steps.order:
            if step in judged:
                number += 1
                progress(f"Running model {number:,} of {len(judged):,}")
            started, gated = time.monotonic(), step in steps.gated
            self._take(step, in_time=seconds_left[gated] > 0)
            seconds_left[gated] -= time.monotonic() - started
        return {step: self._outcomes[step] for step in steps.judged}

    def _take(self, step: Step, in_time: bool) -> None:
        answer: Result | Failure | None = self._obstacle(step) if in_time else Failure(ErrorClass.RUN_DEADLINE)
        if isinstance(answer, Failure):
            outcome = Outcome(failure=answer, wanted=self._feed.missing(step))
        else:
            outcome, answer = self._execute(step)
        if isinstance(answer, Result):
            outcome = self._feed.keep(step, outcome, answer, self._lanes[step.engines[0]])
        self._outcomes[step] = outcome
        self._tally.offer(step, answer, lambda: self._on(step.engines[0], step))
        self._feed.done_with(step)

    def _obstacle(self, step: Step) -> Failure | None:
        if not step.engines:
            return Failure(ErrorClass.NO_ENGINE)
        if step.model.statement is None:
            return Failure(ErrorClass.INPUT_UNAVAILABLE)
        if (name := self._feed.missing(step)) is None:
            return None
        built = step.inputs[name]
        cause = self._outcomes[built].failure if built else None
        if cause and cause.error_class is ErrorClass.ENGINE_DOWN:
            return cause
        of_change = built and built.touched and cause and cause.error_class.is_fault_of_sql
        return Failure(ErrorClass.INPUT_FAILED if of_change else ErrorClass.INPUT_UNAVAILABLE)

    def _execute(self, step: Step) -> tuple[Outcome, Result | Failure]:
        first, *others = step.engines
        beside = {engine: in_background(partial(self._on, engine, step)) for engine in others}
        answer = self._on(first, step)
        started = time.monotonic()
        answers = {engine: future.result() for engine, future in beside.items()}
        attempts = [_attempt(first, answer), *(_attempt(*each) for each in answers.items())]
        if isinstance(answer, Failure):
            return Outcome(tuple(attempts), answer), answer
        differing: dict[str, None] = {}
        compare = partial(results.compare, key=results.fresh_key())
        for place, other in enumerate(answers.values() if step.planned.judged else (), 1):
            # With nothing from the other engine, the first still gets its digest.
            compared = self._comparer.attempt(compare, answer, other if isinstance(other, Result) else answer)
            if isinstance(compared, Failure):
                attempts[place] = replace(attempts[place], failure=attempts[place].failure or compared)
                continue
            attempts[0] = replace(attempts[0], digest=attempts[0].digest or compared.digests[0])
            if isinstance(other, Result):
                digest = attempts[0].digest if compared.matched else compared.digests[1]
                attempts[place] = replace(attempts[place], digest=digest)
                differing |= dict.fromkeys(compared.differing_columns)
        self.differential_seconds += time.monotonic() - started
        nulls = {column.name: answer.rows[column.name].null_count for column in answer.columns}
        return Outcome(tuple(attempts), None, nulls, tuple(differing)), answer

    def _on(self, engine: str, step: Step) -> Result | Failure:
        lane = self._lanes[engine]
        try:
            result = lane.session().run(step.sql, self._job.settings.search_path, self._feed.inputs(step, engine))
        except Failure as failure:
            if failure.error_class is ErrorClass.ENGINE_DOWN:
                return lane.give_up(failure)
            if (function := self._declared_function(step.sql, failure)) and not lane.defines(function):
                return Failure(ErrorClass.FUNCTION_NOT_SET_UP, offset=failure.offset)
            return Failure(*failure.args)  # without its traceback, whose frames hold rows
        return tables.named(result, step.planned)

    def _declared_function(self, sql: str, failure: Failure) -> str | None:
        unknown = failure.error_class in (ErrorClass.UNKNOWN_FUNCTION, ErrorClass.UNKNOWN_NAME)
        if not unknown or failure.offset is None or not (call := _CALL.match(sql, failure.offset)):
            return None
        whole = call[1].replace('"', "").lower()
        name = whole.rpartition(".")[2]
        return name if {whole, name} & set(self._job.settings.functions) else None


def _attempt(engine: str, answer: Result | Failure) -> Attempt:
    if isinstance(answer, Failure):
        return Attempt(engine, answer)
    return Attempt(engine, None, answer.rows.num_rows, answer.columns)

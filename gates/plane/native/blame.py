"""Takes the blame off SQL that failed, or differed, on an engine which does not read the data as its source does."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from gates.plane.failure import ErrorClass, Failure
from gates.plane.job import PlaneJob
from gates.plane.native.adoption import on_equal_terms
from gates.plane.native.gaps import TYPE, Gaps
from gates.plane.run.step_result import StepResult
from gates.plane.run.steps import Step
from gates.plane.sampling.sample import Sample

Judged = Mapping[Step, StepResult]

_WHATEVER_THE_TYPES = {ErrorClass.SYNTAX, ErrorClass.NOT_A_QUERY, ErrorClass.NOT_PERMITTED, ErrorClass.GROUPING}
# A collation decides which rows get how far, and nothing in planning.
_ON_THE_ROWS = {
    ErrorClass.CONVERSION,
    ErrorClass.DIVISION_BY_ZERO,
    ErrorClass.OUT_OF_RANGE,
    ErrorClass.MANY_ROWS,
    ErrorClass.INVALID_VALUE,
}
_FOR_WANT_OF_AN_INPUT = {ErrorClass.INPUT_FAILED, ErrorClass.INPUT_UNAVAILABLE}


def without_false_failures(judged: Judged, gaps: Gaps) -> dict[Step, StepResult]:
    """Such a failure proves nothing either way, so it still keeps the dry run from passing."""
    outcomes: dict[Step, StepResult] = {}
    for step, outcome in judged.items():  # inputs first
        failure, wanted = outcome.failure, step.inputs.get(outcome.wanted or "")
        if failure and failure.error_class is ErrorClass.INPUT_FAILED:
            cause = outcomes[wanted].failure if wanted in outcomes else None
            if not (cause.error_class.is_fault_of_sql if cause else not gaps.of(step, step.engines[0])):
                outcome = replace(outcome, failure=Failure(ErrorClass.INPUT_UNAVAILABLE))
        elif failure and step.engines and may_be_false(failure, step, step.engines[0], gaps):
            outcome = replace(outcome, failure=_doubted(failure))
        outcomes[step] = outcome
    return outcomes


def without_false_differences(
    judged: Judged, gaps: Gaps, run: Callable[[PlaneJob, Sample], Judged]
) -> tuple[dict[Step, StepResult], list[Step]]:
    """And the steps that are excused.

    Where the engines had different types or collations and disagree, they run again with the same ones. A difference
    that stays is the SQL's.
    """
    outcomes = dict(judged)
    suspects = {
        step.model.name: step
        for step, outcome in judged.items()
        if _disagree(outcome) and (gaps.adoption.locale or any(gaps.of(step, engine) for engine in step.engines))
    }
    if not suspects or any(outcome.failure for outcome in judged.values()):
        return outcomes, []
    models = tuple(replace(each, judged=each.model.name in suspects) for each in gaps.job.models)
    excused, own = [], gaps.adoption.engine
    for twin, again in run(replace(gaps.job, models=models, before=()), on_equal_terms(gaps.sample)).items():
        step = suspects[twin.model.name]
        first, *others = judged[step].attempts
        failures = [each for each in (again.failure, *(attempt.failure for attempt in again.attempts)) if each]
        native = [each.failure for each in judged[step].attempts if each.engine == own and each.failure]
        if stopped := next(filter(_was_cut_short, failures), None):
            unsettled = (replace(each, failure=stopped, rows=None, digest=None) for each in others)
            outcomes[step] = replace(judged[step], attempts=(first, *unsettled), differing_columns=())
        elif again.failure is None and _disagree(again) and not (native and gaps.of(step, own)):
            outcomes[step] = replace(judged[step], attempts=again.attempts, differing_columns=again.differing_columns)
        else:
            outcomes[step] = replace(judged[step], attempts=(first,), differing_columns=())
            excused.append(step)
    return outcomes, excused


def may_be_false(failure: Failure, step: Step, engine: str, gaps: Gaps) -> bool:
    if not failure.error_class.is_fault_of_sql or failure.error_class in _WHATEVER_THE_TYPES:
        return False
    return any(gap.reason == TYPE or failure.error_class in _ON_THE_ROWS for gap in gaps.of(step, engine))


def _doubted(failure: Failure) -> Failure:
    said = ": ".join(filter(None, (failure.error_class.value.replace("_", " "), failure.detail)))
    return Failure(ErrorClass.UNLIKE_SOURCE, said, failure.offset)


def _disagree(outcome: StepResult) -> bool:
    failures = (attempt.failure for attempt in outcome.attempts[1:] if attempt.failure)
    return outcome.results_differ or any(failure.error_class.is_fault_of_sql for failure in failures)


def _was_cut_short(failure: Failure) -> bool:
    return not (failure.error_class.is_fault_of_sql or failure.error_class in _FOR_WANT_OF_AN_INPUT)

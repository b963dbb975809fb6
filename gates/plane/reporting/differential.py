"""The Differential gate: whether the engines agreed on each judged model."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from gates.common.words import counted, in_a_row
from gates.plane.causes.inquiry import Clues
from gates.plane.config import Limits
from gates.plane.engines.registry import engine_label
from gates.plane.reporting.findings import failure_findings, finding_at, why_not_run
from gates.plane.run.step_result import StepResult
from gates.plane.run.steps import Step
from gates.report.evidence import DifferentialEvidence, EngineResult, ModelCompared
from gates.report.finding import Finding
from gates.report.gate import Gate, GateResult, Reason, State

ONE_ENGINE = "Not compared: one engine is deployed, so there is nothing to compare against."
ROUTED_ALONE = "Not compared: the SQL is routed to one of the plane's engines, so there is nothing to compare against."
_UNLIKE_SOURCE = "Not compared: only one engine has the types and collations of the source."
_NO_MODEL = "Not compared: no model is added or edited."
_NO_CLUE = "Write it so that {all} engines mean the same by it, or route it to one with `engines:`."
_FOR_ALL_DIGITS = "If more digits matter, cast the operands to a float, or to a decimal with more places."
_MAX_COLUMNS_NAMED = 8


def differential(
    judged: Mapping[Step, StepResult],
    versions: Mapping[str, str],
    deployed: Sequence[str],
    limits: Limits,
    clues: Clues,
    duration_ms: int,
    excused: Collection[Step] = (),
) -> GateResult:
    """For a dry run that passed. `excused` are the steps that only one engine could read as their source does."""
    models = tuple(_compared(step, outcome, versions, deployed) for step, outcome in judged.items())
    findings = tuple(each for step, outcome in judged.items() for each in _findings(step, outcome, limits, clues))
    state, sentence = _conclusion(judged, models, deployed, len(excused))
    reason = Reason.ONE_ENGINE if state is State.NOT_RUN else None
    evidence = DifferentialEvidence(models)
    notes = tuple(each for step, outcome in judged.items() for each in _roundings(step, outcome))
    return GateResult(Gate.DIFFERENTIAL, state, sentence, reason, None, findings, notes, evidence, duration_ms)


def _roundings(step: Step, outcome: StepResult) -> Iterator[Finding]:
    for attempt in outcome.attempts:
        if attempt.rounded:
            pair = in_a_row(engine_label(each.engine) for each in (outcome.attempts[0], attempt))
            listed = in_a_row(f"`{name}` to {scale} places" for name, scale in attempt.rounded[:_MAX_COLUMNS_NAMED])
            message = f"{pair} agree on {listed}, where one of them rounds a quotient or an average."
            yield finding_at(step.model, None, "rounded-by-engine", message, _FOR_ALL_DIGITS)


def _compared(step: Step, outcome: StepResult, versions: Mapping[str, str], deployed: Sequence[str]) -> ModelCompared:
    attempts = outcome.attempts
    failures = [attempt.failure for attempt in attempts if attempt.failure]
    matched: bool | None = True
    if outcome.results_differ or any(failure.error_class.is_fault_of_sql for failure in failures):
        matched = False
    elif failures or len(attempts) < 2:
        matched = None
    engines = tuple(
        EngineResult(each.engine, versions[each.engine], each.rows, each.digest, each.error_class) for each in attempts
    )
    return ModelCompared(step.model.name, matched, outcome.differing_columns, engines, len(attempts) < len(deployed))


def _conclusion(
    judged: Mapping[Step, StepResult], models: Sequence[ModelCompared], deployed: Sequence[str], excused: int
) -> tuple[State, str]:
    total = counted(len(models), "model")
    if differing := sum(model.matched is False for model in models):
        return State.FAILED, f"The engines disagree on {differing:,} of {total}."
    stopped = [each.failure for outcome in judged.values() for each in outcome.attempts if each.failure]
    if stopped:
        causes = dict.fromkeys(map(why_not_run, stopped))
        count = sum(any(each.failure for each in outcome.attempts) for outcome in judged.values())
        return State.COULD_NOT_RUN, " ".join(filter(None, (f"{count:,} of {total} could not be compared.", *causes)))
    if not (matched := sum(model.matched is True for model in models)):
        if not models:
            return State.NOT_RUN, _NO_MODEL
        if excused:
            return State.NOT_RUN, _UNLIKE_SOURCE
        return State.NOT_RUN, ONE_ENGINE if len(deployed) == 1 else ROUTED_ALONE
    sentence = f"The engines agree on {counted(matched, 'model')}."
    if alone := len(models) - matched - excused:
        sentence += f" Routing to one engine left {alone:,} uncompared."
    if excused:
        sentence += f" Types or collations that only one engine has left {excused:,} uncompared."
    return State.PASSED, sentence


def _findings(step: Step, outcome: StepResult, limits: Limits, clues: Clues) -> Iterator[Finding]:
    model = step.model
    for attempt in outcome.attempts:
        if attempt.failure:
            yield from failure_findings(step, attempt.engine, attempt.failure, limits, clues)
    if not outcome.results_differ:
        return
    if not (model.statement and (likely := clues.get((step, None)))):
        instead = _NO_CLUE.format(all="both" if len(outcome.attempts) == 2 else "all the")
        yield finding_at(model, None, "results-differ", _difference(outcome), instead)
        return
    for number, clue in enumerate(likely):
        opening = "Another possible cause" if number else f"{_difference(outcome)} A likely cause"
        message = f"{opening}: {clue.why}."
        yield model.statement.finding(clue.start, clue.end, clue.rule, message, clue.instead, model=model.name)


def _difference(outcome: StepResult) -> str:
    if outcome.counts_differ:
        given = (each for each in outcome.attempts if each.rows is not None)
        counts = (f"{counted(each.rows or 0, 'row')} on {engine_label(each.engine)}" for each in given)
        return f"The engines disagree: it gives {in_a_row(counts)}."
    names = outcome.differing_columns
    more = f" and {len(names) - _MAX_COLUMNS_NAMED:,} more" if len(names) > _MAX_COLUMNS_NAMED else ""
    listed = ", ".join(f"`{name}`" for name in names[:_MAX_COLUMNS_NAMED])
    return f"The engines disagree on {listed}{more}{_sides(outcome)}."


def _sides(outcome: StepResult) -> str:
    """Which engines differ from which, where that is not plain."""
    if len(outcome.attempts) <= 2:
        return ""
    most, *others = (in_a_row(map(engine_label, group)) for group in outcome.groups)
    if len(others) > 1:
        return f": there is one result on {most}, " + ", ".join(f"another on {each}" for each in others)
    return f": the result on {others[0]} is not the one on {most}"

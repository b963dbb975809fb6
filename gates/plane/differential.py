"""The Differential gate: whether the engines agreed on each judged model."""

from collections.abc import Iterator, Mapping, Sequence

from gates.plane.causes.inquiry import Clues
from gates.plane.config import Limits
from gates.plane.engines.registry import engine_label
from gates.plane.findings import failure_findings, finding_at, why_not_run
from gates.plane.outcome import Outcome
from gates.plane.steps import Step
from gates.report.evidence import DifferentialEvidence, EngineResult, ModelCompared
from gates.report.finding import Finding
from gates.report.gate import Gate, GateResult, Reason, State
from gates.words import counted

ONE_ENGINE = "Not compared: one engine is deployed, so there is nothing to compare against."
ROUTED_ALONE = "Not compared: the SQL is routed to one of the plane's engines, so there is nothing to compare against."
_NO_CLUE = "Write it so that both engines mean the same by it, or route it to one with `engines:`."
_MAX_COLUMNS_NAMED = 8


def differential(
    judged: Mapping[Step, Outcome],
    versions: Mapping[str, str],
    deployed: Sequence[str],
    limits: Limits,
    clues: Clues,
    duration_ms: int,
) -> GateResult:
    """For a dry run that passed."""
    models = tuple(_compared(step, outcome, versions, deployed) for step, outcome in judged.items())
    findings = tuple(each for step, outcome in judged.items() for each in _findings(step, outcome, limits, clues))
    state, sentence = _conclusion(judged, models, deployed)
    reason = Reason.ONE_ENGINE if state is State.NOT_RUN else None
    evidence = DifferentialEvidence(models)
    return GateResult(Gate.DIFFERENTIAL, state, sentence, reason, None, findings, (), evidence, duration_ms)


def _compared(step: Step, outcome: Outcome, versions: Mapping[str, str], deployed: Sequence[str]) -> ModelCompared:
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
    judged: Mapping[Step, Outcome], models: Sequence[ModelCompared], deployed: Sequence[str]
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
        return State.NOT_RUN, ONE_ENGINE if len(deployed) == 1 else ROUTED_ALONE
    sentence = f"The engines agree on {counted(matched, 'model')}."
    if alone := len(models) - matched:
        sentence += f" Routing to one engine left {alone:,} uncompared."
    return State.PASSED, sentence


def _findings(step: Step, outcome: Outcome, limits: Limits, clues: Clues) -> Iterator[Finding]:
    model = step.model
    for attempt in outcome.attempts:
        if attempt.failure:
            yield from failure_findings(step, attempt.engine, attempt.failure, limits, clues)
    if not outcome.results_differ:
        return
    if not (model.statement and (likely := clues.get((step, None)))):
        yield finding_at(model, None, "results-differ", _difference(outcome), _NO_CLUE)
        return
    for number, clue in enumerate(likely):
        opening = "Another possible cause" if number else f"{_difference(outcome)} A likely cause"
        message = f"{opening}: {clue.why}."
        yield model.statement.finding(clue.start, clue.end, clue.rule, message, clue.instead, model=model.name)


def _difference(outcome: Outcome) -> str:
    if outcome.counts_differ:
        counts = (f"{counted(each.rows or 0, 'row')} on {engine_label(each.engine)}" for each in outcome.attempts)
        return f"The engines disagree: it gives {' and '.join(counts)}."
    names = outcome.differing_columns
    more = f" and {len(names) - _MAX_COLUMNS_NAMED:,} more" if len(names) > _MAX_COLUMNS_NAMED else ""
    return f"The engines disagree on {', '.join(f'`{name}`' for name in names[:_MAX_COLUMNS_NAMED])}{more}."

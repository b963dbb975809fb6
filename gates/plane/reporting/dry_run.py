"""The Dry run gate: what each judged model did on the first engine that it is routed to."""

from collections.abc import Mapping

from gates.common.words import counted
from gates.plane.causes.inquiry import Clues
from gates.plane.config import Limits
from gates.plane.job import PlaneJob
from gates.plane.reporting.findings import failure_findings, finding_at, why_not_run
from gates.plane.run.step_result import StepResult
from gates.plane.run.steps import Step, Steps
from gates.plane.sampling.sample import Gap, Sample
from gates.report.evidence import DryRunEvidence, InputRead, ModelRun
from gates.report.finding import Finding
from gates.report.gate import Gate, GateResult, Reason, State

_PLAIN = "The search for rows spent its work, so ordinary rows stood in for some that the SQL would have chosen."
_ERROR_MET = "The search for rows met an error that the sample does not show."
_UNFOLLOWED = "The search for rows could not follow all of this SQL, so the sample may lack rows that it would keep."
_MISFIT = "Some of its values on the sample do not fit its declared types, so its readers were given them as they are."


def dry_run(
    job: PlaneJob,
    steps: Steps,
    judged: Mapping[Step, StepResult],
    sample: Sample,
    versions: Mapping[str, str],
    limits: Limits,
    clues: Clues,
    duration_ms: int,
) -> GateResult:
    models = tuple(_model_run(step, outcome) for step, outcome in judged.items())
    read = {name for step in steps.gated for name, built in step.inputs.items() if built is None} - job.hidden
    inputs = tuple(
        InputRead(name, table.rows.num_rows, table.snapshot)
        for name, table in sorted(sample.tables.items())
        if name in read
    )
    engine = next((step.engines[0] for step in judged if step.engines), next(iter(versions), ""))
    evidence = DryRunEvidence(engine, versions.get(engine, ""), duration_ms, inputs, models, sample.plain)
    state, sentence = _conclusion(judged, sum(model.empty for model in models))
    findings, notes = _findings(job, judged, limits, clues)
    gaps = {step: sample.gaps.get(step.model.name) for step, outcome in judged.items() if not outcome.failure}
    sentence = f"{sentence} {_PLAIN}" if sample.plain else sentence
    sentence = f"{sentence} {_ERROR_MET}" if Gap.ERROR_MET in gaps.values() else sentence
    unfollowed = (step.model for step, gap in gaps.items() if gap is Gap.UNFOLLOWED)
    notes += tuple(finding_at(model, None, "search-unfollowed", _UNFOLLOWED, None) for model in unfollowed)
    reason = Reason.UNSUPPORTED if state is State.NOT_RUN else None
    return GateResult(Gate.DRY_RUN, state, sentence, reason, None, findings, notes, evidence, duration_ms)


def _model_run(step: Step, outcome: StepResult) -> ModelRun:
    engine = _engine_of(step) or None
    if outcome.failure:
        return ModelRun(step.model.name, error_class=outcome.failure.error_class.value, engine=engine)
    rows = outcome.attempts[0].rows
    empty = all(count == rows for count in outcome.nulls.values())
    return ModelRun(step.model.name, rows, dict(outcome.nulls), empty, None, engine)


def _conclusion(judged: Mapping[Step, StepResult], empty: int) -> tuple[State, str]:
    if beyond := sum(outcome.is_beyond_engine for outcome in judged.values()):
        rest = {step: outcome for step, outcome in judged.items() if not outcome.is_beyond_engine}
        state, sentence = _conclusion(rest, empty) if rest else (State.NOT_RUN, "Not run.")
        return state, f"{sentence} The engine cannot stand in for the warehouse on {counted(beyond, 'model')}."
    failures = {step: outcome.failure for step, outcome in judged.items() if outcome.failure}
    total = counted(len(judged), "model")
    if failed := sum(failure.error_class.is_fault_of_sql for failure in failures.values()):
        return State.FAILED, f"{failed:,} of {total} failed on the sample."
    if failures:
        causes = dict.fromkeys(map(why_not_run, failures.values()))
        return State.COULD_NOT_RUN, " ".join(filter(None, (f"{len(failures):,} of {total} could not be run.", *causes)))
    if not judged:
        return State.PASSED, "No model is added or edited."
    if empty:
        return State.PASSED, f"{total} ran on the sample; {empty:,} came out empty, which proves little."
    return State.PASSED, f"{total} ran on the sample."


def _findings(
    job: PlaneJob, judged: Mapping[Step, StepResult], limits: Limits, clues: Clues
) -> tuple[tuple[Finding, ...], tuple[Finding, ...]]:
    findings: list[Finding] = []
    notes: list[Finding] = []
    for step, outcome in judged.items():
        if outcome.misfit:
            notes.append(finding_at(step.model, None, "target-too-small", _MISFIT, "Widen the declared types."))
        if outcome.failure is None:
            continue
        wanted = "(hidden)" if outcome.wanted in job.hidden else outcome.wanted
        found = failure_findings(step, _engine_of(step), outcome.failure, limits, clues, wanted)
        # The fault is told once, at the judged model that has it.
        follows = step.engines and step.inputs.get(outcome.wanted or "") in judged
        (notes if follows or outcome.is_beyond_engine else findings).extend(found)
    return tuple(findings), tuple(notes)


def _engine_of(step: Step) -> str:
    return step.engines[0] if step.engines else ""

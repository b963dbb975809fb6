"""The Dry run gate: what each judged model did on the first engine that it is routed to."""

from collections.abc import Mapping

from gates.plane.causes.inquiry import Clues
from gates.plane.config import Limits
from gates.plane.findings import failure_findings, finding_at, why_not_run
from gates.plane.job import PlaneJob
from gates.plane.outcome import Outcome
from gates.plane.sampling.sample import Sample
from gates.plane.steps import Step, Steps
from gates.report.evidence import DryRunEvidence, InputRead, ModelRun
from gates.report.finding import Finding
from gates.report.gate import Gate, GateResult, State
from gates.words import counted

_PLAIN = "The time for drawing the sample ran out, so a plain one stood in."
_MISFIT = "Some of its values on the sample do not fit its declared types, so its readers were given them as they are."


def dry_run(
    job: PlaneJob,
    steps: Steps,
    judged: Mapping[Step, Outcome],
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
    sentence = f"{sentence} {_PLAIN}" if sample.plain else sentence
    return GateResult(Gate.DRY_RUN, state, sentence, None, None, findings, notes, evidence, duration_ms)


def _model_run(step: Step, outcome: Outcome) -> ModelRun:
    engine = _engine_of(step) or None
    if outcome.failure:
        return ModelRun(step.model.name, error_class=outcome.failure.error_class.value, engine=engine)
    rows = outcome.attempts[0].rows
    empty = all(count == rows for count in outcome.nulls.values())
    return ModelRun(step.model.name, rows, dict(outcome.nulls), empty, None, engine)


def _conclusion(judged: Mapping[Step, Outcome], empty: int) -> tuple[State, str]:
    failures = {step: outcome.failure for step, outcome in judged.items() if outcome.failure}
    total = counted(len(judged), "model")
    if failed := sum(failure.error_class.is_fault_of_sql for failure in failures.values()):
        return State.FAILED, f"{failed:,} of {total} failed on the sample."
    if failures:
        causes = dict.fromkeys(map(why_not_run, failures.values()))
        return State.COULD_NOT_RUN, " ".join(filter(None, (f"{len(failures):,} of {total} could not be run.", *causes)))
    if empty:
        return State.PASSED, f"{total} ran on the sample; {empty:,} came out empty, which proves little."
    return State.PASSED, f"{total} ran on the sample."


def _findings(
    job: PlaneJob, judged: Mapping[Step, Outcome], limits: Limits, clues: Clues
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
        (notes if follows else findings).extend(found)
    return tuple(findings), tuple(notes)


def _engine_of(step: Step) -> str:
    return step.engines[0] if step.engines else ""

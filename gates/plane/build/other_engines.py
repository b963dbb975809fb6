"""The Differential for readers: one on which the engines agreed before the change must still have them agree."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from gates.common.words import counted
from gates.plane.failure import OF_MISSING_ROWS
from gates.plane.job import PlaneOutcome, PlannedModel
from gates.plane.run.models import run_models
from gates.plane.run.steps import route
from gates.plane.sampling.sample import Sample
from gates.report.evidence import DifferentialEvidence, DryRunEvidence, ModelCompared
from gates.report.finding import Finding
from gates.report.gate import GateResult, State
from gates.report.unchecked import Unchecked

if TYPE_CHECKING:
    from gates.plane.build.stage import BuildStage

_UNCOMPARED = "This change reaches it, and the engines could not be compared on it with the rows of the sample."


def with_readers_compared(
    stage: BuildStage, outcome: PlaneOutcome, readers: Sequence[str], draw: Callable[[], Sample]
) -> PlaneOutcome:
    """`readers` are those that ran on their first engines."""
    job, own = stage.build.job, outcome.differential
    models = {each.model.name: each.model for each in job.models}
    names = [name for name in readers if len(route(models[name], job.settings, stage.deployed)) > 1]
    if not names or own is None or own.state not in (State.PASSED, State.NOT_RUN):
        return outcome
    sample = draw()
    now = _compared(stage, job.models, names, sample)
    if now.state is State.COULD_NOT_RUN:
        return replace(outcome, differential=replace(own, state=now.state, reason=None, sentence=now.sentence))
    rows = {each.model: each for each in _rows(now)}
    doubtful = {name for name, row in rows.items() if row.matched is False and _may_lack_rows(stage, row, sample)}
    differing = [name for name, row in rows.items() if row.matched is False and name not in doubtful]
    earlier = _compared(stage, job.before, differing, sample) if differing else now
    if earlier.state is State.COULD_NOT_RUN:
        return replace(outcome, differential=replace(own, state=earlier.state, reason=None, sentence=earlier.sentence))
    broken = {each.model for each in _rows(earlier) if each.matched} & set(differing)
    findings = [_told(stage, each, each.model in broken) for each in now.findings if each.model in differing]
    left = [
        Unchecked(model.statement.file, name, "reader_unsure", _UNCOMPARED)
        for name in names
        if (name in doubtful or name not in rows) and (model := models[name]).statement
    ]
    evidence = own.evidence if isinstance(own.evidence, DifferentialEvidence) else DifferentialEvidence(())
    result = replace(
        own,
        findings=(*own.findings, *(each for each in findings if each.model in broken)),
        notes=(*own.notes, *(each for each in findings if each.model not in broken)),
        evidence=replace(evidence, readers=tuple(rows.values())),
        duration_ms=(own.duration_ms or 0) + (now.duration_ms or 0),
    )
    if broken:
        sentence = f"With this change, the engines disagree on {counted(len(broken), 'reader')}."
        result = replace(result, state=State.FAILED, reason=None, sentence=sentence)
    elif agreed := sum(row.matched is True for row in rows.values()):
        sentence = f"The engines agree on {counted(agreed, 'reader')}."
        both = own.sentence.replace(".", f" and {counted(agreed, 'reader')}.", 1)
        both = both if own.state is State.PASSED else f"{own.sentence} {sentence}"
        alone = replace(result, state=State.PASSED, reason=None, sentence=sentence)
        result = replace(result, sentence=both) if evidence.models else alone
    return replace(outcome, differential=result, unchecked=(*outcome.unchecked, *left))


def _compared(stage: BuildStage, side: Sequence[PlannedModel], names: Collection[str], sample: Sample) -> GateResult:
    """The Differential of those of these models that run on the sample."""
    while True:
        models = tuple(replace(each, judged=each.model.name in names) for each in side)
        job = replace(stage.build.job, models=models, before=())
        started, progress = time.monotonic(), stage.progress
        ran = run_models(
            job, sample, stage.connections, stage.deployed, stage.limits, stage.sandboxes, started, progress
        )
        runs = ran.dry_run.evidence.models if isinstance(ran.dry_run.evidence, DryRunEvidence) else ()
        if ran.differential or ran.dry_run.state is not State.FAILED:
            return ran.differential or ran.dry_run
        names = {run.model for run in runs if run.error_class is None}


def _rows(result: GateResult) -> tuple[ModelCompared, ...]:
    return result.evidence.models if isinstance(result.evidence, DifferentialEvidence) else ()


def _may_lack_rows(stage: BuildStage, row: ModelCompared, sample: Sample) -> bool:
    needed = (sample.tables[name] for name in stage.build.needs_all_of.get(row.model, ()) if name in sample.tables)
    return any(each.error_class in OF_MISSING_ROWS for each in row.engines) and not all(t.is_whole for t in needed)


def _told(stage: BuildStage, finding: Finding, is_new: bool) -> Finding:
    if not is_new:
        return replace(finding, rule="failed-before", message=f"{finding.message} That was so before this change too.")
    path = stage.build.readers[finding.model or ""]
    message = f"{finding.message} They agreed before this change. The edit reaches it by {' → '.join(path)}."
    return replace(finding, message=message, mentions=path)

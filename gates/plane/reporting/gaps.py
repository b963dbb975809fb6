"""What the report says of a model that ran on a sample which may lack rows that matter to it, or on too few engines."""

from collections.abc import Iterator, Mapping, Sequence

from gates.common.words import in_a_row
from gates.plane.engines.registry import engine_label
from gates.plane.job import PlaneJob
from gates.plane.run.step_result import StepResult
from gates.plane.run.steps import Step
from gates.plane.sampling.sample import Gap, Sample
from gates.profiles import profile_of
from gates.report.evidence import DryRunEvidence
from gates.report.gate import GateResult
from gates.report.unchecked import Unchecked

_SENTENCES = {
    Gap.SPENT: "The search for rows that suit {name} spent its work, so ordinary rows stood in, and may miss a fault. "
    "The plane's operator can raise `sample.work` and `sample.seconds`.",
    Gap.ERROR_MET: "The search for rows saw {name} raise an error on more of the data, which the sample does not show. "
    "Look for a total that overflows, a divisor that can be zero or SQL that fails on rows which a join drops, "
    "or run it on all the data.",
}


def unchecked_for_gaps(job: PlaneJob, sample: Sample, dry_run: GateResult) -> Iterator[Unchecked]:
    """Of a model that failed there is no more to say."""
    runs = dry_run.evidence.models if isinstance(dry_run.evidence, DryRunEvidence) else ()
    ran = {run.model for run in runs if run.error_class is None}
    for model in (each.model for each in job.models):
        if model.name in ran and model.statement and (gap := sample.gaps.get(model.name)) in _SENTENCES:
            yield Unchecked(model.statement.file, model.name, gap.value, _SENTENCES[gap].format(name=model.name))


def unchecked_for_engines(
    job: PlaneJob, judged: Mapping[Step, StepResult], deployed: Sequence[str]
) -> Iterator[Unchecked]:
    profile = profile_of(job.settings.dialect)
    for step, outcome in judged.items():
        model, file = step.model, step.model.statement.file if step.model.statement else step.model.manifest
        named = (name for name in profile.runs_on if profile.based_on and name in (model.engines or profile.runs_on))
        if outcome.is_beyond_engine:
            lacking = engine_label(step.engines[0])
            sentence = f"{model.name} was not run: it or an input uses something that {lacking} lacks here."
            yield Unchecked(file, model.name, "beyond_engine", sentence)
        elif absent := [engine_label(name) for name in named if name not in deployed]:
            sentence = f"{model.name} was not run on {in_a_row(absent)}, which redline.yml names and the plane lacks."
            yield Unchecked(file, model.name, "engine_missing", sentence)

"""One job, from its sample to its outcome."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from gates.errors import PlainError
from gates.plane.causes.inquiry import inquire
from gates.plane.config import Limits
from gates.plane.differential import differential
from gates.plane.dry_run import dry_run
from gates.plane.job import PlaneJob, PlaneOutcome
from gates.plane.lane import Lane
from gates.plane.runner import Runner
from gates.plane.sampling.sample import Sample
from gates.plane.sampling.sampler import Sampler
from gates.plane.steps import plan
from gates.report.gate import State
from gates.sandbox.pool import SandboxPool


def draw(sampler: Sampler, job: PlaneJob) -> tuple[PlaneJob, Sample]:
    """A source that only the old SQL reads may be gone, and the change may be what mends that."""
    try:
        return job, sampler.draw(job)
    except PlainError:
        if not job.before:
            raise
    job = replace(job, before=())
    return job, sampler.draw(job)


def try_out(
    job: PlaneJob,
    sample: Sample,
    lanes: Mapping[str, Lane],
    deployed: tuple[str, ...],
    limits: Limits,
    sandboxes: SandboxPool,
    started: float,
    progress: Callable[[str], None],
) -> PlaneOutcome:
    steps = plan(job, sample.tables, deployed)
    ran = Runner(job, steps, sample, lanes, limits.run_seconds).run(progress)
    versions = {engine: lane.version for engine, lane in lanes.items()}
    judged = {step: ran.outcomes[step] for step in steps.judged}
    clues = inquire(job, judged, sandboxes)
    duration_ms = round((time.monotonic() - started) * 1000)
    first = dry_run(job, steps, ran.outcomes, sample, versions, limits, clues, duration_ms)
    counts = tuple(ran.counts[step] for step in steps.judged if step in ran.counts)
    if first.state is not State.PASSED:
        return PlaneOutcome(first, None, counts)
    return PlaneOutcome(first, differential(judged, versions, deployed, limits, clues, duration_ms), counts)

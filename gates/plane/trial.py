"""One job, from its sample to its outcome."""

import time
from collections.abc import Callable, Mapping

from gates.plane.before_after import Tally
from gates.plane.causes.inquiry import inquire
from gates.plane.compare.comparer import Comparer
from gates.plane.config import Limits
from gates.plane.differential import differential
from gates.plane.dry_run import dry_run
from gates.plane.feed import Feed
from gates.plane.job import PlaneJob, PlaneOutcome
from gates.plane.lane import Lane
from gates.plane.runner import Runner
from gates.plane.sampling.sample import Sample
from gates.plane.shelf import Shelf
from gates.plane.steps import plan
from gates.report.gate import State
from gates.sandbox.pool import SandboxPool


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
    comparer = Comparer(sandboxes)
    with Shelf() as shelf:
        tally = Tally(steps.before, shelf, comparer)
        runner = Runner(job, lanes, Feed(job, steps, sample, shelf), tally, comparer)
        judged = runner.run(steps, limits.run_seconds, progress)
    versions = {engine: lane.version for engine, lane in lanes.items()}
    differential_ms = round(runner.differential_seconds * 1000)
    dry_run_ms = round((time.monotonic() - started) * 1000) - differential_ms
    clues = inquire(job, judged, sandboxes)
    first = dry_run(job, steps, judged, sample, versions, limits, clues, dry_run_ms)
    counts = tuple(tally.counts[step] for step in steps.judged if step in tally.counts)
    if first.state is not State.PASSED:
        return PlaneOutcome(first, None, counts)
    return PlaneOutcome(first, differential(judged, versions, deployed, limits, clues, differential_ms), counts)

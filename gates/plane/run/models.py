"""One job, from its sample to its outcome."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from gates.plane.causes.inquiry import inquire
from gates.plane.compare.comparer import Comparer
from gates.plane.config import Limits
from gates.plane.job import PlaneJob, PlaneOutcome
from gates.plane.native.adoption import Adoption, adopt, native_first
from gates.plane.native.blame import without_false_differences, without_false_failures
from gates.plane.native.gaps import Gaps
from gates.plane.native.unchecked import unchecked
from gates.plane.reporting.differential import differential
from gates.plane.reporting.dry_run import dry_run
from gates.plane.reporting.gaps import unchecked_for_engines
from gates.plane.run.before_after import BeforeAfterCounter
from gates.plane.run.connection import EngineConnection
from gates.plane.run.hooks import Observer
from gates.plane.run.inputs import StepInputs
from gates.plane.run.result_store import ResultStore
from gates.plane.run.runner import Runner
from gates.plane.run.step_result import StepResult
from gates.plane.run.steps import Step, Steps, plan
from gates.plane.sampling.sample import Sample
from gates.report.gate import State
from gates.sandbox.pool import SandboxPool


class _Run(NamedTuple):
    steps: Steps
    judged: dict[Step, StepResult]
    tally: BeforeAfterCounter
    differential_seconds: float


def run_models(
    job: PlaneJob,
    sample: Sample,
    lanes: Mapping[str, EngineConnection],
    deployed: tuple[str, ...],
    limits: Limits,
    sandboxes: SandboxPool,
    started: float,
    progress: Callable[[str], None],
    observers: Sequence[Observer] = (),
) -> PlaneOutcome:
    comparer = Comparer(sandboxes)

    def run(job: PlaneJob, sample: Sample, adoption: Adoption, observers: Sequence[Observer] = ()) -> _Run:
        steps = plan(job, sample.tables, deployed)
        with ResultStore() as store:
            counter = BeforeAfterCounter(steps.before, store, comparer)
            runner = Runner(
                job, lanes, StepInputs(job, steps, adoption.fitted(sample), store), counter, comparer, observers
            )
            return _Run(steps, runner.run(steps, limits.run_seconds, progress), counter, runner.differential_seconds)

    def run_again(job: PlaneJob, sample: Sample) -> dict[Step, StepResult]:
        return run(job, sample, adopt(job, sample, lanes)).judged

    adoption = adopt(job, sample, lanes)
    job = native_first(job, sample, adoption, deployed)
    gaps = Gaps(job, sample, adoption)
    steps, judged, counter, differential_seconds = run(job, sample, adoption, observers)
    judged, again = without_false_failures(judged, gaps), time.monotonic()
    judged, excused = without_false_differences(judged, gaps, run_again)
    differential_seconds += time.monotonic() - again
    versions = {engine: connection.version for engine, connection in lanes.items()}
    differential_ms = round(differential_seconds * 1000)
    dry_run_ms = round((time.monotonic() - started) * 1000) - differential_ms
    clues = inquire(job, judged, sandboxes)
    first = dry_run(job, steps, judged, sample, versions, limits, clues, dry_run_ms)
    counts = tuple(counter.counts[step] for step in steps.judged if step in counter.counts)
    left = (*unchecked(judged, gaps, excused), *unchecked_for_engines(job, judged, deployed))
    if first.state is not State.PASSED:
        return PlaneOutcome(first, None, counts, left)
    ran = {step: outcome for step, outcome in judged.items() if not outcome.is_beyond_engine}
    second = differential(ran, versions, deployed, limits, clues, differential_ms, excused)
    return PlaneOutcome(first, second, counts, left)

"""The order of a job's work: its models on a sample, and then its build, on all the data where that fits."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from gates.common.background import in_background
from gates.errors import PlainError
from gates.plane.clusters.connection import ClusterSection
from gates.plane.config import PlaneFile
from gates.plane.failure import OF_MISSING_ROWS
from gates.plane.job import Build, PlaneJob, PlaneOutcome
from gates.plane.reporting.gaps import unchecked_for_gaps
from gates.plane.run.connection import EngineConnection
from gates.plane.run.hooks import Locator, Observer, RowProvider, WholeProvider
from gates.plane.run.steps import route
from gates.plane.sampling.located import InPlace
from gates.plane.sampling.sample import Gap, Sample
from gates.report.evidence import DifferentialEvidence, DryRunEvidence
from gates.report.gate import State
from gates.sandbox.cancelling import cancelled_with_caller
from gates.sandbox.pool import SandboxPool

_NO_OLD = "No sample could be drawn for the old SQL, so there are no counts of before and after."
_ALL_INSTEAD = "It raised an error for want of rows in the sample, so all the data stood in."


@dataclass(frozen=True)
class JobRun:
    rows: RowProvider
    connections: Mapping[str, EngineConnection]
    deployed: tuple[str, ...]
    plane: PlaneFile
    sandboxes: SandboxPool
    progress: Callable[[str], None]
    observers: Sequence[Observer]

    def outcome_of(self, job: PlaneJob) -> PlaneOutcome:
        """Raises `PlainError` where the rows cannot be had."""
        from gates.plane.build.stage import BuildStage  # with Arrow, which `Plane.preload` has imported

        started, build, job = time.monotonic(), job.build, replace(job, build=None)
        self.progress("Drawing the sample")
        drawing = in_background(cancelled_with_caller(lambda: _draw(self.rows, job, build)))
        if build and build.readers:
            for connection in self.connections.values():
                connection.twin()  # it opens meanwhile
        drawn, sample = drawing.result()
        outcome = self._try_out(drawn, sample, started, self.observers)
        if drawn is not job:
            outcome = _saying(outcome, _NO_OLD)
        outcome = replace(outcome, unchecked=(*outcome.unchecked, *unchecked_for_gaps(job, sample, outcome.dry_run)))
        if build is None:
            return outcome
        if _may_lack_rows(outcome, sample) and (everything := self._whole(job, build)):
            again = self._try_out(job, everything, started, ())
            outcome = _saying(again, _ALL_INSTEAD) if again.dry_run.state is State.PASSED else again
        if outcome.dry_run.state is not State.PASSED:
            return outcome
        has_more = build.readers or build.tests or build.job.before or build.old_seeds
        evidence = outcome.dry_run.evidence
        if (
            not has_more
            and all(each.is_whole for each in sample.tables.values())
            and isinstance(evidence, DryRunEvidence)
        ):
            return replace(outcome, dry_run=replace(outcome.dry_run, evidence=replace(evidence, whole=True)))
        self.progress("Reading the rows for readers and tests")
        stage = BuildStage(build, self.connections, self.deployed, self.plane.limits, self.sandboxes, self.progress)
        everything_there = self._in_place(build) or self._whole(build.job, build)
        built = stage.run(outcome, everything_there, cache(lambda: self.rows.draw(build.job)))
        evidence = built.dry_run.evidence
        if isinstance(evidence, DryRunEvidence) and evidence.whole and len(self.connections) == 1:
            # What the sample may have lacked has now been run. A second engine has seen only the sample.
            built = replace(built, unchecked=tuple(each for each in built.unchecked if each.reason not in tuple(Gap)))
        return built

    def _try_out(self, job: PlaneJob, sample: Sample, started: float, observers: Sequence[Observer]) -> PlaneOutcome:
        from gates.plane.run.models import run_models

        engines = self.connections, self.deployed
        return run_models(job, sample, *engines, self.plane.limits, self.sandboxes, started, self.progress, observers)

    def _in_place(self, build: Build) -> InPlace | None:
        job = build.job
        # The cluster has a seed, or a table that is declared anew, only as it was.
        if job.edited_seeds or not isinstance(self.rows, Locator):
            return None
        routes = [route(each.model, job.settings, self.deployed) for each in (*job.models, *job.before)]
        for engine, settings in self.plane.engines.items():
            is_allowed = isinstance(settings, ClusterSection) and settings.in_place and engine in self.connections
            if is_allowed and all(engine in each for each in routes):
                assert isinstance(settings, ClusterSection)
                if located := self.rows.locate(job, settings):
                    return InPlace(engine, located)
        return None

    def _whole(self, job: PlaneJob, build: Build) -> Sample | None:
        most = None if build.whole else self.plane.whole.rows
        return self.rows.draw_whole(job, most) if most != 0 and isinstance(self.rows, WholeProvider) else None


def _may_lack_rows(outcome: PlaneOutcome, sample: Sample) -> bool:
    """Whether all that failed raised errors that a sample can bring about, as with a sum that is zero on it alone."""
    first, second = outcome.dry_run.evidence, outcome.differential and outcome.differential.evidence
    errors = {run.error_class for run in first.models} if isinstance(first, DryRunEvidence) else set()
    for model in second.models if isinstance(second, DifferentialEvidence) else ():
        errors |= {each.error_class for each in model.engines if each.error_class} or (
            {"differs"} if model.matched is False else set()
        )
    errors -= {None, "input_failed"}
    is_cut = not all(table.is_whole for table in sample.tables.values())
    return is_cut and bool(errors) and errors <= OF_MISSING_ROWS


def _saying(outcome: PlaneOutcome, more: str) -> PlaneOutcome:
    return replace(outcome, dry_run=replace(outcome.dry_run, sentence=f"{outcome.dry_run.sentence} {more}"))


def _draw(rows: RowProvider, job: PlaneJob, build: Build | None) -> tuple[PlaneJob, Sample]:
    """A source that only the old SQL reads may be gone, and the change may be what mends that."""
    try:
        # The build's columns are copied too, so that its own draw finds them there.
        return job, rows.draw(replace(job, build=build))
    except PlainError:
        if not job.before:
            raise
    job = replace(job, before=())
    return job, rows.draw(replace(job, build=build))

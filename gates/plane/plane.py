"""The plane: a job goes in, and counts, digests and error classes come out."""

import hashlib
import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from gates.errors import PlainError, class_and_place
from gates.plane.background import in_background
from gates.plane.config import load_plane_file
from gates.plane.engines.interface import Bounds
from gates.plane.engines.pool import SessionPool
from gates.plane.engines.registry import PROVIDERS
from gates.plane.job import EngineInfo, PlaneInfo, PlaneJob, PlaneOutcome
from gates.plane.lane import Lane
from gates.plane.sampling.sample import Sample
from gates.plane.sampling.sampler import Sampler
from gates.plane.steps import has_engine, route
from gates.release import RELEASE
from gates.report.finding import Finding
from gates.report.gate import Gate, GateResult, Reason, State
from gates.sandbox.pool import SandboxPool

NO_ENGINES = "Not run: the plane has no engine, so the SQL went unchecked on data."
NO_ENGINE_FOR_DIALECT = "Not run: the plane has no engine for this dialect, so the SQL went unchecked on data."
NO_SAMPLE = "The sample could not be drawn. That says nothing about the SQL."
FAULT = "A fault on the plane stopped the run. That says nothing about the SQL, and asking again may clear it."
_MEGABYTE = 1024**2

log = logging.getLogger(__name__)


class Plane:
    """Safe to share between threads. It starts nothing until it is warmed or run."""

    def __init__(self, path: Path) -> None:
        self._name, self._file = path.name, load_plane_file(path)
        limits = self._file.limits
        bounds = Bounds(
            limits.model_seconds, limits.memory_mb * _MEGABYTE, limits.output_rows, limits.output_mb * _MEGABYTE
        )
        self._pools: dict[str, SessionPool] = {
            name: SessionPool(PROVIDERS[name](settings, bounds), bounds, settings.setup)
            for name, settings in self._file.engines.items()
        }
        self._sampler = Sampler(self._file)
        # For the search for causes, and for comparing large results.
        self._sandboxes = SandboxPool(memory=2 * bounds.memory_bytes + 2048 * _MEGABYTE, keep=1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def info(self) -> PlaneInfo:
        engines = tuple(EngineInfo(name, pool.provider.version()) for name, pool in self._pools.items())
        fingerprint = hashlib.sha256(f"{RELEASE} {self._file.digest}".encode()).hexdigest()[:32]
        return PlaneInfo(RELEASE, (Gate.DRY_RUN, Gate.DIFFERENTIAL), engines, fingerprint)

    def warm(self) -> None:
        """Start engines and sandboxes in the background. What does not start is reported by the run that needs it."""
        if not self._pools:
            return
        with suppress(OSError):
            self._sampler.warm()
            for pool in self._pools.values():
                pool.warm()

    def run(self, job: PlaneJob, progress: Callable[[str], None] | None = None) -> PlaneOutcome:
        """Never raises."""
        if not self._pools or not has_engine(job.settings):
            sentence = NO_ENGINE_FOR_DIALECT if self._pools else NO_ENGINES
            return PlaneOutcome(GateResult(Gate.DRY_RUN, State.NOT_RUN, sentence, Reason.UNSUPPORTED))
        try:
            return self._run(job, progress or (lambda _: None))
        except Exception as error:
            log.error("A run on the plane raised %s", class_and_place(error))
            return PlaneOutcome(GateResult(Gate.DRY_RUN, State.COULD_NOT_RUN, FAULT))

    def close(self) -> None:
        closers = (self._sampler.close, self._sandboxes.close, *(pool.close for pool in self._pools.values()))
        for closing in [in_background(close) for close in closers]:
            closing.result()

    def _run(self, job: PlaneJob, progress: Callable[[str], None]) -> PlaneOutcome:
        started, deployed = time.monotonic(), tuple(self._pools)
        models = [each.model for each in (*job.models, *job.before)]
        needed = {engine for model in models for engine in route(model, job.settings, deployed)}
        relations = [*(each.model.relation for each in job.models if each.judged), *(t.relation for t in job.tables)]
        database = next((relation[0] for relation in relations if len(relation) == 3), None)
        with ExitStack() as stack:
            lanes = {
                name: stack.enter_context(Lane(name, pool, database))
                for name, pool in self._pools.items()
                if name in needed
            }
            progress("Drawing the sample")
            drawing = in_background(lambda: self._draw(job))
            from gates.plane import trial  # with Arrow, while a sandbox draws

            try:
                job, sample = drawing.result()
            except PlainError as error:
                finding = Finding(self._name, 1, 1, "source-unavailable", "sources", str(error))
                return PlaneOutcome(GateResult(Gate.DRY_RUN, State.COULD_NOT_RUN, NO_SAMPLE, findings=(finding,)))
            return trial.try_out(job, sample, lanes, deployed, self._file.limits, self._sandboxes, started, progress)

    def _draw(self, job: PlaneJob) -> tuple[PlaneJob, Sample]:
        """A source that only the old SQL reads may be gone, and the change may be what mends that."""
        try:
            return job, self._sampler.draw(job)
        except PlainError:
            if not job.before:
                raise
        job = replace(job, before=())
        return job, self._sampler.draw(job)

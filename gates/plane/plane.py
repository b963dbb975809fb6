"""The plane: a job goes in, and counts, digests and error classes come out."""

import hashlib
import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path
from typing import Self

from gates.common.background import in_background
from gates.errors import PlainError, class_and_place
from gates.plane.config import load_plane_file
from gates.plane.engines.interface import Bounds
from gates.plane.engines.pool import SessionPool
from gates.plane.engines.registry import plugins
from gates.plane.job import EngineInfo, PlaneInfo, PlaneJob, PlaneOutcome
from gates.plane.run.connection import EngineConnection
from gates.plane.run.hooks import Observer, RowProvider
from gates.plane.run.job import JobRun
from gates.plane.run.steps import has_engine, route
from gates.plane.sampling.sample import SearchStopped
from gates.plane.sampling.sampler import Sampler
from gates.plane.sources.registry import source_class
from gates.release import RELEASE
from gates.report.finding import Finding
from gates.report.gate import Gate, GateResult, Reason, State
from gates.sandbox.pool import SandboxPool

NO_ENGINES = "Not run: the plane has no engine, so the SQL went unchecked on data."
NO_ENGINE_FOR_DIALECT = "Not run: the plane has no engine for this dialect, so the SQL went unchecked on data."
NO_SAMPLE = "The sample could not be drawn. That says nothing about the SQL."
FAULT = "A fault on the plane stopped the run. That says nothing about the SQL, and asking again may clear it."
_MEGABYTE = 1024**2
# Python hands a half-imported package to a thread that asks for one of its submodules.
_IMPORTING = threading.Lock()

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
            name: SessionPool(plugins()[name].provider(settings, bounds), bounds, settings.setup)
            for name, settings in self._file.engines.items()
        }
        self._sampler = Sampler(self._file)
        # For the search for causes, and for comparing large results.
        self._sandboxes = SandboxPool(memory=2 * bounds.memory_bytes + 2048 * _MEGABYTE, keep=1, forked=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def info(self) -> PlaneInfo:
        engines = tuple(EngineInfo(name, pool.provider.version()) for name, pool in self._pools.items())
        return PlaneInfo(RELEASE, (Gate.DRY_RUN, Gate.DIFFERENTIAL), engines, self.fingerprint())

    def fingerprint(self) -> str:
        """It moves while the plane runs if a `setup` file is edited. Take a result's before its run."""
        return hashlib.sha256(f"{RELEASE} {self._file.digest}{self._file.setup_digest()}".encode()).hexdigest()[:32]

    def warm(self) -> None:
        """Start engines and sandboxes in the background. What does not start is reported by the run that needs it."""
        if not self._pools:
            return
        with suppress(OSError):
            self._sampler.warm()
            for pool in self._pools.values():
                pool.warm()

    def preload(self) -> None:
        """Import what a run will need. A run does so before it starts threads, and an idle caller may do it sooner."""
        if not self._pools:
            return
        with _IMPORTING:
            import_module("gates.plane.build.stage")
            for settings in self._file.sources.values():
                with suppress(PlainError, ImportError):  # the run that reads it says so
                    source_class(settings)

    def run(
        self,
        job: PlaneJob,
        progress: Callable[[str], None] | None = None,
        rows: RowProvider | None = None,
        observers: Sequence[Observer] = (),
    ) -> PlaneOutcome:
        """Never raises, unless it is cancelled. With no `rows`, they are a sample of the plane's sources."""
        if not self._pools or not has_engine(job.settings, self._pools):
            sentence = NO_ENGINE_FOR_DIALECT if self._pools else NO_ENGINES
            return PlaneOutcome(GateResult(Gate.DRY_RUN, State.NOT_RUN, sentence, Reason.UNSUPPORTED))
        try:
            self.preload()
            return self._run(job, progress or (lambda _: None), rows or self._sampler, observers)
        except Exception as error:
            log.error("A run on the plane raised %s", class_and_place(error))
            return PlaneOutcome(GateResult(Gate.DRY_RUN, State.COULD_NOT_RUN, FAULT))

    def close(self) -> None:
        closers = (self._sampler.close, self._sandboxes.close, *(pool.close for pool in self._pools.values()))
        for closing in [in_background(close) for close in closers]:
            closing.result()

    def _run(
        self, job: PlaneJob, progress: Callable[[str], None], rows: RowProvider, observers: Sequence[Observer]
    ) -> PlaneOutcome:
        deployed = tuple(self._pools)
        jobs = (job, job.build.job) if job.build else (job,)
        models = [each.model for one in jobs for each in (*one.models, *one.before)]
        needed = {engine for model in models for engine in route(model, job.settings, deployed)}
        relations = [each.model.relation for one in jobs for each in one.models if each.judged]
        relations += [table.relation for one in jobs for table in one.tables]
        database = next((relation[0] for relation in relations if len(relation) == 3), None)
        with ExitStack() as stack:
            pools = {name: pool for name, pool in self._pools.items() if name in needed}
            connections = {
                name: stack.enter_context(EngineConnection(name, pool, database)) for name, pool in pools.items()
            }
            run = JobRun(rows, connections, deployed, self._file, self._sandboxes, progress, observers)
            try:
                return run.outcome_of(job)
            except SearchStopped as error:
                return PlaneOutcome(GateResult(Gate.DRY_RUN, State.COULD_NOT_RUN, str(error)))
            except PlainError as error:
                finding = Finding(self._name, 1, 1, "source-unavailable", "sources", str(error))
                return PlaneOutcome(GateResult(Gate.DRY_RUN, State.COULD_NOT_RUN, NO_SAMPLE, findings=(finding,)))

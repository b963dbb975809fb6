"""Draws the sample for a job."""

import hashlib
import logging
import threading
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from gates.cache import SizedCache
from gates.errors import PlainError
from gates.plane.config import PlaneFile
from gates.plane.job import PlaneJob
from gates.plane.sampling import steps
from gates.plane.sampling.named_columns import named_columns
from gates.plane.sampling.sample import Sample, SampledTable
from gates.plane.sampling.scratch import Scratch
from gates.plane.sampling.shelf import Guidance
from gates.plane.sampling.stock import Stocked, Stocking, faults_of
from gates.plane.sources.extract import OutOfTime
from gates.sandbox.pool import SandboxPool
from gates.sandbox.process import Sandbox, SandboxError

if TYPE_CHECKING:
    import pyarrow as pa

log = logging.getLogger(__name__)

# Seconds past the budget at which a search that does not stop when asked is killed.
_GRACE = 3
_MB = 2**20
# Address space that the libraries and the stack take before any row is read.
_RESERVED_MB = 1024
_SMALL_FILE_BYTES = 200_000


class Sampler:
    """Safe to share between threads."""

    def __init__(self, plane: PlaneFile) -> None:
        self._plane = plane
        # Importing the search doubles the sandbox's start, and small tables are taken whole without it.
        preload = steps.FOR_READING + (() if _looks_small(plane) else steps.FOR_SEARCHING)
        self._pool = SandboxPool(preload, (plane.limits.memory_mb + _RESERVED_MB) * _MB, keep=2)
        self._stocked: SizedCache[Stocked] = SizedCache(2048 * _MB)
        self._taken: SizedCache[pa.Table] = SizedCache(128 * _MB)
        self._guided: SizedCache[Guidance] = SizedCache(500_000)
        self._scratch: Scratch | None = None
        self._lock = threading.Lock()

    def warm(self) -> None:
        self._pool.warm()

    def draw(self, job: PlaneJob) -> Sample:
        """Raises `PlainError`, whose sentence holds no value and names no hidden table."""
        try:
            with self._pool.borrow() as sandbox:
                with closing(Stocking(self._plane, job, sandbox, self._own_scratch(), self._stocked)) as stocking:
                    stocking.read_first()
                    guidance = self._guide(stocking)
                tables = {}
                for name, stocked in stocking.stocked.items():
                    shelf = stocked.shelf
                    columns = named_columns(job, name, shelf.columns)
                    with faults_of(name, job):
                        rows = self._take(sandbox, stocked, guidance.wanted.get(name, ()), columns)
                    types = tuple(shelf.types[at] for at in columns)
                    tables[name] = SampledTable(stocked.relation, rows, types, shelf.extract.snapshot)
                return Sample(tables, guidance.late)
        except OutOfTime:
            raise PlainError("The sources could not be read within the plane's `limits.run_seconds`.") from None
        except SandboxError as error:
            raise PlainError(f"The sample could not be drawn: {error}.") from None
        except OSError as error:
            raise PlainError(f"The sample could not be drawn: {error.strerror or type(error).__name__}.") from None

    def close(self) -> None:
        self._pool.close()
        self._stocked.clear()
        self._taken.clear()
        self._guided.clear()
        with self._lock:
            if self._scratch:
                self._scratch.remove()
                self._scratch = None

    def _own_scratch(self) -> Scratch:
        with self._lock:
            # A cleaner of old temporary files may have been by.
            if self._scratch is None or not self._scratch.path.exists():
                self._scratch = Scratch()
            return self._scratch

    def _guide(self, stocking: Stocking) -> Guidance:
        """Searches; and where a source has rows that were not read, and the SQL found none, reads on."""
        deadline = time.monotonic() + self._plane.sample.seconds
        guidance = self._search(stocking, deadline)
        while not guidance.late and (cut := [name for name in guidance.lacking if stocking.has_more(name)]):
            before = dict(stocking.stocked)
            try:
                stocking.read_further(cut, deadline)
                further = self._search(stocking, deadline)
            except OutOfTime:
                further = Guidance(late=True)
            if further.late:
                stocking.stocked = before
                return replace(guidance, late=True)
            guidance = further
        return guidance

    def _search(self, stocking: Stocking, deadline: float) -> Guidance:
        job, stock, cap = stocking.job, stocking.stocked, self._plane.sample.rows
        if all(stocked.shelf.rows <= cap for stocked in stock.values()):
            return Guidance()
        # The date, because the SQL may ask for it.
        inputs = job, [stocked.folder.path for stocked in stock.values()], datetime.now(UTC).date()
        key = hashlib.sha256(repr(inputs).encode(errors="backslashreplace")).digest()
        if kept := self._guided.get(key):
            return kept
        shelves, spill = {name: stocked.shelf for name, stocked in stock.items()}, stocking.scratch.folder()
        left = max(0, deadline - time.monotonic())
        try:
            guidance = stocking.sandbox.call(steps.guide, job, shelves, cap, left, spill.path, seconds=left + _GRACE)
        except SandboxError as error:  # what the SQL does is for the dry run to say
            log.info("The search for rows was given up: %s", error)
            return Guidance(late=True)
        if not guidance.late:
            self._guided.put(key, guidance, size=1 + sum(map(len, guidance.wanted.values())))
        return guidance

    def _take(self, sandbox: Sandbox, stocked: Stocked, wanted: Sequence[int], columns: tuple[int, ...]) -> "pa.Table":
        # A folder holds one version of one table, and its name is never used again.
        key = stocked.folder.path, tuple(wanted), columns
        rows = self._taken.get(key)
        if rows is None:
            seconds = self._plane.limits.run_seconds
            rows = sandbox.call(steps.take, stocked.shelf, wanted, columns, self._plane.sample.rows, seconds=seconds)
            if stocked.lasting:
                self._taken.put(key, rows, rows.nbytes + 64 * len(wanted))
        return rows


def _looks_small(plane: PlaneFile) -> bool:
    """A guess, on which only speed depends."""
    try:
        folders = [plane.folder / source.files for source in plane.sources.values() if source.files]
        paths = (path for folder in folders for path in folder.iterdir())
        small = all(path.is_file() and path.stat().st_size < _SMALL_FILE_BYTES for path in paths)
    except OSError:
        return False
    return small and len(folders) == len(plane.sources)

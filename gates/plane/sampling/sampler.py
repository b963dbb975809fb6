"""Draws the sample for a job."""

import hashlib
import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from gates.common.cache import SizedCache
from gates.errors import PlainError
from gates.plane.clusters.connection import Connection
from gates.plane.config import PlaneFile
from gates.plane.engines.registry import plugins
from gates.plane.job import PlaneJob
from gates.plane.run.steps import route
from gates.plane.sampling import steps
from gates.plane.sampling.loader import Changed, LoadedTable, TableLoader
from gates.plane.sampling.located import Located, locate
from gates.plane.sampling.named_columns import named_columns
from gates.plane.sampling.sample import Sample, SampledTable, SearchStopped
from gates.plane.sampling.scratch import Scratch, sweep
from gates.plane.sampling.typed_extract import Guidance
from gates.plane.sampling.whole import stock_whole
from gates.plane.sources.extract import OutOfTime
from gates.sandbox.cancelling import left_if_cancelled
from gates.sandbox.pool import SandboxPool
from gates.sandbox.process import Sandbox, SandboxDied, SandboxError, SandboxTimeout

if TYPE_CHECKING:
    import pyarrow as pa

log = logging.getLogger(__name__)

T = TypeVar("T")

_TRIES = 3
# The search's seconds are the processor's. On the clock it gets so many times as long, with these for starting up.
_PATIENCE, _GRACE = 10, 3
_WAY_OUT = (
    "That says nothing about the SQL. Ask again; if it stays, look for a join that multiplies its rows, or have the "
    "plane's operator raise `sample.seconds` or lower `sample.work`, where 0 turns the search off."
)
_SLOW_SOURCES = (
    "The sources could not be read within the plane's `limits.run_seconds`. Raise it, or lower `sample.scan_rows`."
)
_MB = 2**20
# Address space that the libraries and the stack take before any row is read.
_RESERVED_MB = 1024
_SMALL_FILE_BYTES = 200_000
_TAKEN_BYTES = 128 * _MB


class _SearchDied(SandboxDied):
    pass


class Sampler:
    """Safe to share between threads."""

    def __init__(self, plane: PlaneFile) -> None:
        self._plane = plane
        # Importing the search doubles the sandbox's start, and small tables are taken whole without it.
        parsers = (module for plugin in plugins().values() for module in plugin.parser_modules)
        preload = steps.FOR_READING + (() if _looks_small(plane) else (*steps.FOR_SEARCHING, *parsers))
        self._pool = SandboxPool(preload, (plane.limits.memory_mb + _RESERVED_MB) * _MB, keep=2, forked=True)
        self._loaded: SizedCache[LoadedTable] = SizedCache(2048 * _MB)
        self._taken: SizedCache[pa.Table] = SizedCache(_TAKEN_BYTES)
        self._guided: SizedCache[Guidance] = SizedCache(1_000_000)
        self._counted: SizedCache[int] = SizedCache(10_000)
        self._scratch: Scratch | None = None
        self._lock = threading.Lock()
        self._closed = False

    def warm(self) -> None:
        self._pool.warm()
        sweep()

    def draw(self, job: PlaneJob) -> Sample:
        """Raises `PlainError`, whose sentence holds no value and names no hidden table."""
        return self._with_tries(job, self._some_rows)

    def draw_whole(self, job: PlaneJob, most: int | None) -> Sample | None:
        """All the rows of the job's tables, or None if they are more than `most` in all. Raises as `draw` does."""
        return None if most == 0 else self._with_tries(job, partial(self._all_rows, most))

    def locate(self, job: PlaneJob, cluster: Connection) -> Located | None:
        """A seed is read as dbt last loaded it there."""
        seeds = {table.name for table in job.tables if table.seed}
        job = replace(job, tables=tuple(replace(table, seed=None) for table in job.tables))
        located = self._with_tries(job, partial(locate, cluster))
        return located if located and seeds.isdisjoint(located.missing) else None

    def _with_tries(self, job: PlaneJob, read: Callable[[TableLoader], T]) -> T:
        return left_if_cancelled(partial(self._until_drawn, job, read))

    def _until_drawn(self, job: PlaneJob, read: Callable[[TableLoader], T]) -> T:
        try:
            for _ in range(_TRIES - 1):
                try:
                    return self._draw(job, read)
                except Changed:
                    self._forget()
                except SandboxDied as error:
                    log.warning("The sample is drawn again: %s", error)
            return self._draw(job, read)
        except Changed:
            self._forget()
            raise
        except _SearchDied:
            raise SearchStopped(f"The search for rows was killed each time. {_WAY_OUT}") from None
        except OutOfTime:
            raise PlainError(_SLOW_SOURCES) from None
        except SandboxError as error:
            raise PlainError(f"The sample could not be drawn: {error}.") from None
        except OSError as error:
            raise PlainError(f"The sample could not be drawn: {error.strerror or type(error).__name__}.") from None

    def close(self) -> None:
        """A draw that is under way ends with an error."""
        with self._lock:
            self._closed, scratch, self._scratch = True, self._scratch, None
        self._pool.close()
        self._forget()
        if scratch:
            scratch.remove()

    def _forget(self) -> None:
        self._loaded.clear()
        self._taken.clear()
        self._guided.clear()
        self._counted.clear()

    def _own_scratch(self) -> Scratch:
        with self._lock:
            if self._closed:
                raise PlainError("The plane is shutting down.")
            # A cleaner of old temporary files may have been by.
            if self._scratch is None or not self._scratch.path.exists():
                self._scratch = Scratch()
            return self._scratch

    def _draw(self, job: PlaneJob, read: Callable[[TableLoader], T]) -> T:
        scratch = self._own_scratch()
        with (
            self._pool.borrow() as sandbox,
            closing(TableLoader(self._plane, job, sandbox, scratch, self._loaded)) as loader,
        ):
            try:
                drawn = read(loader)
            except (PlainError, SandboxError, OSError):
                loader.check_unchanged()  # which would explain it
                raise
            loader.check_unchanged()
        return drawn

    def _some_rows(self, loader: TableLoader) -> Sample:
        loader.read_first()
        guidance = self._guide(loader)
        tables = self._tables(loader, guidance, self._plane.sample.rows)
        return Sample(tables, guidance.late, guidance.gaps, loader.missing)

    def _all_rows(self, most: int | None, loader: TableLoader) -> Sample | None:
        if not stock_whole(loader, most, self._counted):
            return None
        return Sample(self._tables(loader, Guidance(), None), missing=loader.missing)

    def _guide(self, loader: TableLoader) -> Guidance:
        """Searches; and where a source has rows that were not read, and the SQL found none, reads on."""
        deadline = time.monotonic() + self._plane.limits.run_seconds
        guidance = self._search(loader)
        while cut := loader.with_more(guidance.lacking):
            loader.read_further(cut, deadline)
            guidance = self._search(loader)
        return guidance

    def _search(self, loader: TableLoader) -> Guidance:
        job, loaded_tables, sample = replace(loader.job, build=None), loader.stocked, self._plane.sample
        if all(loaded.shelf.rows <= sample.rows for loaded in loaded_tables.values()):
            return Guidance()
        folders = {name: loaded.folder.path for name, loaded in loaded_tables.items()}
        # A build with no readers or tests asks for the same rows again. The date, because the SQL may ask for it.
        inputs = replace(job, partial=False), folders, datetime.now(UTC).date()
        key = hashlib.sha256(repr(inputs).encode(errors="backslashreplace")).digest()
        if kept := self._guided.get(key):
            return kept
        extracts, spill = {name: loaded.shelf for name, loaded in loaded_tables.items()}, loader.scratch.folder()
        longest = self._plane.limits.run_seconds
        seconds, wait = min(sample.seconds, longest), min(_PATIENCE * (sample.seconds + _GRACE), longest)
        deployed = tuple(self._plane.engines)
        routes = (route(each.model, job.settings, deployed) for each in job.models if each.judged)
        strict = [any(plugins()[name].strict_arithmetic for name in engines) for engines in routes]
        call, bounds = loader.sandbox.call, (sample.rows, seconds, spill.path, sample.search_work)
        try:
            guidance = call(steps.guide, job, extracts, *bounds, all(strict), deployed, seconds=wait)
            guidance = replace(guidance, lacking=loader.worth_reading(guidance.lacking))
            if sample.search_work and not loader.with_more(guidance.lacking):
                guidance = call(steps.close, job, extracts, guidance, *bounds, any(strict), seconds=wait)
        except SandboxDied as error:
            raise _SearchDied(error.returncode) from None
        except SearchStopped as error:
            raise SearchStopped(f"{error} {_WAY_OUT}") from None
        except SandboxTimeout:
            raise SearchStopped(f"The search for rows gave no answer in {wait:g} seconds. {_WAY_OUT}") from None
        except SandboxError as error:
            log.error("The search for rows raised %s", error)
            raise SearchStopped(f"The search for rows met a fault. {_WAY_OUT}") from None
        numbers = sum(map(len, (*guidance.wanted.values(), *guidance.settled.values())))
        return self._guided.put(key, guidance, size=1 + numbers)

    def _tables(self, loader: TableLoader, guidance: Guidance, cap: int | None) -> dict[str, SampledTable]:
        tables = {}
        for name, loaded in list(loader.stocked.items()):
            typed, native = loaded.shelf, loaded.shelf.extract.native
            columns = named_columns(replace(loader.job, build=None), name, typed.columns)
            with loader.excusing(name):
                is_settled, most = name in guidance.settled, min(cap or typed.rows, typed.rows)
                wanted = guidance.settled[name] if is_settled else guidance.wanted.get(name, [])
                rows = self._take(loader.sandbox, loaded, wanted, columns, most, is_settled)
                types = tuple(typed.types[at] for at in columns)
                is_part = rows.num_rows < typed.rows or typed.may_be_cut or bool(native and native.secured)
                tables[name] = SampledTable(loaded.relation, rows, types, typed.extract.snapshot, native, not is_part)
        return tables

    def _take(
        self,
        sandbox: Sandbox,
        loaded: LoadedTable,
        wanted: Sequence[int],
        columns: tuple[int, ...],
        cap: int,
        is_settled: bool,
    ) -> "pa.Table":
        # A folder holds one version of one table, and its name is never used again.
        key = loaded.folder.path, tuple(wanted), columns, cap, is_settled
        rows = self._taken.get(key)
        if rows is None:
            seconds = self._plane.limits.run_seconds
            rows = sandbox.call(steps.take, loaded.shelf, wanted, columns, cap, is_settled, seconds=seconds)
            # One huge table would push out all the others.
            if loaded.lasting and rows.nbytes <= _TAKEN_BYTES // 2:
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

"""Finds a job's tables in their sources and extracts them, or reuses the extracts of unchanged tables."""

import logging
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from gates.common.cache import SizedCache
from gates.errors import PlainError
from gates.plane.config import PlaneFile
from gates.plane.job import PlaneJob
from gates.plane.sampling import steps
from gates.plane.sampling.inputs import gather
from gates.plane.sampling.named_columns import named_columns
from gates.plane.sampling.pushdown import Pushed, Wish, push, wishes
from gates.plane.sampling.scratch import Folder, Scratch
from gates.plane.sampling.typed_extract import FURTHER, TypedExtract
from gates.plane.sources.base import Source, file_version
from gates.plane.sources.extract import DataFault, Demand, Interrupted, MissingColumn, pick
from gates.plane.sources.probe import Found, Probe
from gates.plane.sources.registry import open_source, schema_of
from gates.project.model import Column, Relation, Table
from gates.sandbox.process import Sandbox

log = logging.getLogger(__name__)

T = TypeVar("T")
_MISSING = object()


@dataclass(frozen=True, eq=False)
class LoadedTable:
    relation: Relation
    shelf: TypedExtract
    folder: Folder
    # False where the source cannot tell when the table changes.
    lasting: bool
    # The version of the extract's files before they were first read. Those of a Parquet table are the source's own.
    marks: str = ""


class Changed(PlainError):
    """A table's files changed while they were read, so the row numbers found in them mean nothing."""


class Unusable(PlainError):
    """One table cannot be had, and asking again would not help."""


@dataclass
class TableLoader:
    """For one draw. Each source is opened once, so its tables come from one snapshot."""

    plane: PlaneFile
    job: PlaneJob
    sandbox: Sandbox
    scratch: Scratch
    cache: SizedCache[LoadedTable]
    stocked: dict[str, LoadedTable] = field(default_factory=dict)
    _sources: dict[str, Source] = field(default_factory=dict)
    _origins: dict[str, tuple[Source, str, Table]] = field(default_factory=dict)
    # All that this draw has read, also what it then left out.
    _watched: dict[str, LoadedTable] = field(default_factory=dict)
    # For a partial job: why each of the other tables cannot be had.
    missing: dict[str, str] = field(default_factory=dict)
    _pushed: dict[str, Pushed] = field(default_factory=dict)
    _answers: dict[Probe, Found | None] = field(default_factory=dict)

    def read_first(self) -> None:
        """A long table waits until its source has been asked for the rows that the SQL names."""
        deadline = time.monotonic() + self.plane.limits.run_seconds

        def stock_or_wait(source: Source, stored: str, table: Table) -> LoadedTable | tuple[Column, ...]:
            if not (self.plane.sample.search_work and source.may_probe(stored, self.first_rows(source), deadline)):
                return self.stock(source, stored, table)
            columns = _columns(source, stored, table)
            pick([column.name for column in source.columns(stored)], columns, exact=True)
            self._origins[table.name] = source, stored, table
            return columns

        found = self.walk(stock_or_wait)
        wanted: dict[str, list[Wish]] = {}
        if not all(isinstance(each, LoadedTable) for each in found.values()):
            tables = {name: self._described(name, each) for name, each in found.items()}
            job, seconds = replace(self.job, build=None), self.plane.limits.run_seconds
            wanted = self.sandbox.call(wishes, job, tables, seconds=seconds)
        ask = partial(self._ask, deadline)
        for name, each in found.items():
            with self.excusing(name):
                if not isinstance(each, LoadedTable):
                    most = self.first_rows(self._origins[name][0])
                    self._pushed[name] = push(wanted[name], ask, self.plane.sample.rows, most)
                    each = self.stock(*self._origins[name])
                self.stocked[name] = each

    def _described(self, name: str, found: LoadedTable | tuple[Column, ...]) -> Table:
        return replace(self._origins[name][2], columns=found.shelf.columns if isinstance(found, LoadedTable) else found)

    def _ask(self, deadline: float, probe: Probe) -> Found | None:
        if probe not in self._answers:
            self._answers[probe] = self._probe(deadline, probe)
        return self._answers[probe]

    def _probe(self, deadline: float, probe: Probe) -> Found | None:
        source, stored, _ = self._origins[probe.table]
        joined = None
        if probe.partners:
            other = probe.partners.of
            with faults_of(other.table, self.job):
                if (rows := self._ask(deadline, other)) is None:
                    return None
            joined = *self._origins[other.table][:2], rows
        return source.probe(stored, probe, self.first_rows(source), deadline, joined)

    def worth_reading(self, names: Iterable[str]) -> tuple[str, ...]:
        """Those that may have further rows for a model that found none."""
        return tuple(name for name in names if not self._pushed.get(name, Pushed()).is_all)

    def walk(self, read: Callable[[Source, str, Table], T]) -> dict[str, T]:
        """What `read` makes of each table that the job needs, given its source and its stored name."""

        def or_missing(find: Callable[[Table, Callable[[Source, str, Table], T]], T | None], table: Table) -> Any:
            with self.excusing(table.name):
                return find(table, read)
            return _MISSING

        self.missing.clear()
        found = gather(self.job, partial(or_missing, self._table), partial(or_missing, self._held))
        return {name: each for name, each in found.items() if name not in self.missing}

    @contextmanager
    def excusing(self, name: str) -> Iterator[None]:
        """As `faults_of`, but a partial job goes on without a table that cannot be had."""
        try:
            with faults_of(name, self.job):
                yield
        except Unusable as fault:
            if not self.job.partial:
                raise
            self.check_unchanged()  # which would explain it
            self.missing[name] = str(fault)
            self.stocked.pop(name, None)

    def has_more(self, name: str) -> bool:
        """Whether its copy stopped at the rows that were asked for, and more may be asked for."""
        typed = self.stocked[name].shelf
        return typed.may_be_cut and typed.rows < self.plane.sample.scan_rows

    def with_more(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name in self.stocked and self.has_more(name)]

    def read_further(self, names: Iterable[str], deadline: float) -> None:
        """Raises `OutOfTime`."""
        for name in names:
            rows = min(self.stocked[name].shelf.rows * FURTHER, self.plane.sample.scan_rows)
            with self.excusing(name):
                self.stocked[name] = self.stock(*self._origins[name], rows, deadline)

    def check_unchanged(self) -> None:
        """Raises `Changed`."""
        for name, loaded in self._watched.items():
            if _marks(loaded.shelf.extract.files) != loaded.marks:
                raise self.changed(name)

    def close(self) -> None:
        for source in self._sources.values():
            source.close()

    def _table(self, table: Table, read: Callable[[Source, str, Table], T]) -> T:
        if table.seed and table.columns:
            from gates.plane.sources.seed import SeedSource  # with Arrow

            try:
                return read(SeedSource(table, table.seed), table.name, table)
            except DataFault:
                # The warehouse may read an unedited file in a way of its own, and the plane have what it made of it.
                if table.name in self.job.edited_seeds or self._source(table.relation) is None:
                    raise
        source = self._source(table.relation)
        if source is None:
            raise DataFault("has no source: add its schema under `sources` in the plane file")
        stored = source.find(table.relation[-1])
        if stored is None:
            raise DataFault(f"is not in its source, {source.schema}")
        return read(source, stored, table)

    def _held(self, model: Table, read: Callable[[Source, str, Table], T]) -> T | None:
        source = self._source(model.relation)
        stored = source.find(model.relation[-1]) if source else None
        try:
            return read(source, stored, model) if source and stored else None
        except MissingColumn:  # it was built before its SQL last changed
            return None

    def _source(self, relation: Relation) -> Source | None:
        schema = schema_of(self.plane, relation)
        if schema is None:
            return None
        if schema not in self._sources:
            source = open_source(self.plane, schema)
            for other in self._sources.values():
                source.share(other)
            self._sources[schema] = source
        return self._sources[schema]

    def first_rows(self, source: Source) -> int:
        # One more than the cap, to tell a table that fits from one that does not.
        return max(min(source.first_rows, self.plane.sample.scan_rows), self.plane.sample.rows + 1)

    def key(self, version: str | None, table: Table, rows: int) -> Hashable:
        declared = tuple((column.name, column.type) for column in table.columns or ())
        return table.relation, version, self.job.settings.dialect, declared, self._needed(table), rows

    def _needed(self, table: Table) -> frozenset[str] | None:
        """dbt loads all of a seed, whatever reads it."""
        if not table.columns or table.seed:
            return None
        return frozenset(table.columns[at].name for at in named_columns(self.job, table.name, table.columns))

    def stock(self, source: Source, stored: str, table: Table, rows: int = 0, deadline: float = 0) -> LoadedTable:
        """Copies `rows` rows at most, where that is more than a first reading takes."""
        sample, seconds, dialect = self.plane.sample, self.plane.limits.run_seconds, self.job.settings.dialect
        pushed, version = self._pushed.get(table.name, Pushed()), source.version(stored)
        rows = sample.rows + 1 if pushed.is_enough and not rows else max(rows, self.first_rows(source))
        key = self.key(version, table, rows)
        self._origins[table.name] = source, stored, table
        kept = self.cache.get(key) if version is not None else None
        if kept and _marks(kept.shelf.extract.files) == kept.marks:
            self._watched[table.name] = kept
            return kept
        folder = self.scratch.folder()
        columns = _columns(source, stored, table)
        demand = Demand(
            columns, rows, folder.path, deadline or time.monotonic() + seconds, self._needed(table), pushed.found
        )
        try:
            extract = source.extract(stored, demand)
            first_marks = _marks(extract.files)
        finally:
            # A database gives one snapshot. A file that is written while it is copied gives a part, or a mixture.
            if source.settings.kind == "files" and source.version(stored) != version:
                raise self.changed(table.name)
        try:
            typed = self.sandbox.call(steps.apply_types, extract, demand, dialect, sample.rows, seconds=seconds)
            marks = _marks(typed.extract.files)
        finally:
            if _marks(extract.files) != first_marks:
                raise self.changed(table.name)
        loaded = self._watched[table.name] = LoadedTable(table.relation, typed, folder, version is not None, marks)
        if loaded.lasting:
            self.cache.put(key, loaded, size=2**20 + sum(file.lstat().st_size for file in folder.path.rglob("*")))
        return loaded

    def changed(self, name: str) -> Changed:
        table = "A table further upstream" if name in self.job.hidden else name
        return Changed(f"{table} kept changing while it was read. Ask again once its files have been written.")


def _marks(files: Sequence[Path]) -> str:
    try:
        return file_version(files)
    except FileNotFoundError:
        return "gone"


@contextmanager
def faults_of(name: str, job: PlaneJob) -> Iterator[None]:
    """Turns what goes wrong with a table into a sentence that the job's author may read."""
    try:
        try:
            yield
        except DataFault as fault:
            raise (PlainError if isinstance(fault, Interrupted) else Unusable)(f"{name} {fault}.") from None
        except OSError as error:
            raise PlainError(f"{name} cannot be read: {error.strerror or type(error).__name__}.") from None
    except PlainError as error:
        if name not in job.hidden or isinstance(error, Changed):
            raise
        log.info("%s", error)
        kind = Unusable if isinstance(error, Unusable) else PlainError
        raise kind("A table further upstream cannot be read. The plane's log says which, and why.") from None


def _columns(source: Source, stored: str, table: Table) -> tuple[Column, ...]:
    """What the declaration leaves unknown is as the data has it."""
    declared = tuple(Column(column.name, column.type) for column in table.columns or ())
    if declared and all(column.type for column in declared):
        return declared
    own = source.columns(stored)
    names = [column.name for column in own]
    if not declared:
        return tuple(replace(column, name=name) for column, name in zip(own, source.typed_names(names), strict=True))
    return tuple(Column(c.name, c.type or own[at].type) for c, at in zip(declared, pick(names, declared), strict=True))

"""Finds a job's tables in their sources and puts them on shelves, or reuses the shelves of unchanged tables."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from gates.cache import SizedCache
from gates.errors import PlainError
from gates.plane.config import PlaneFile
from gates.plane.job import PlaneJob
from gates.plane.sampling import steps
from gates.plane.sampling.inputs import gather
from gates.plane.sampling.scratch import Folder, Scratch
from gates.plane.sampling.shelf import FURTHER, Shelf
from gates.plane.sources.base import Source
from gates.plane.sources.extract import DataFault, Demand, MissingColumn, pick
from gates.plane.sources.registry import open_source, schema_of
from gates.project.model import Column, Relation, Table
from gates.sandbox.process import Sandbox

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Stocked:
    relation: Relation
    shelf: Shelf
    folder: Folder
    # False where the source cannot tell when the table changes.
    lasting: bool


@dataclass
class Stocking:
    """For one draw. Each source is opened once, so its tables come from one snapshot."""

    plane: PlaneFile
    job: PlaneJob
    sandbox: Sandbox
    scratch: Scratch
    cache: SizedCache[Stocked]
    stocked: dict[str, Stocked] = field(default_factory=dict)
    _sources: dict[str, Source] = field(default_factory=dict)
    _origins: dict[str, tuple[Source, str, Table]] = field(default_factory=dict)

    def read_first(self) -> None:
        self.stocked = gather(self.job, self._table, self._held)

    def has_more(self, name: str) -> bool:
        """Whether its copy stopped at the rows that were asked for, and more may be asked for."""
        shelf = self.stocked[name].shelf
        return shelf.rows == shelf.checked < self.plane.sample.scan_rows

    def read_further(self, names: Iterable[str], deadline: float) -> None:
        """Raises `OutOfTime`."""
        for name in names:
            with faults_of(name, self.job):
                self.stocked[name] = self._stock(
                    *self._origins[name], self.stocked[name].shelf.rows * FURTHER, deadline
                )

    def close(self) -> None:
        for source in self._sources.values():
            source.close()

    def _table(self, table: Table) -> Stocked:
        with faults_of(table.name, self.job):
            source = self._source(table.relation)
            if source is None:
                raise DataFault("has no source: add its schema under `sources` in the plane file")
            stored = source.find(table.relation[-1])
            if stored is None:
                raise DataFault(f"is not in its source, {source.schema}")
            return self._stock(source, stored, table)

    def _held(self, model: Table) -> Stocked | None:
        with faults_of(model.name, self.job):
            source = self._source(model.relation)
            stored = source.find(model.relation[-1]) if source else None
            try:
                return self._stock(source, stored, model) if source and stored else None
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

    def _stock(self, source: Source, stored: str, table: Table, further: int = 0, deadline: float = 0) -> Stocked:
        sample, seconds, dialect = self.plane.sample, self.plane.limits.run_seconds, self.job.settings.dialect
        # One more than the cap, to tell a table that fits from one that does not.
        rows = max(min(further or source.first_rows, sample.scan_rows), sample.rows + 1)
        version, declared = source.version(stored), tuple((column.name, column.type) for column in table.columns or ())
        key = table.relation, version, dialect, declared, rows
        self._origins[table.name] = source, stored, table
        if version is not None and (kept := self.cache.get(key)) and kept.shelf.extract.files[0].exists():
            return kept
        folder = self.scratch.folder()
        demand = Demand(_columns(source, stored, table), rows, folder.path, deadline or time.monotonic() + seconds)
        extract = source.extract(stored, demand)
        shelf = self.sandbox.call(steps.shelve, extract, demand, dialect, sample.rows, seconds=seconds)
        stocked = Stocked(table.relation, shelf, folder, lasting=version is not None)
        if stocked.lasting:
            self.cache.put(key, stocked, size=2**20 + sum(file.lstat().st_size for file in folder.path.rglob("*")))
        return stocked


@contextmanager
def faults_of(name: str, job: PlaneJob) -> Iterator[None]:
    """Turns what goes wrong with a table into a sentence that the job's author may read."""
    try:
        try:
            yield
        except DataFault as fault:
            raise PlainError(f"{name} {fault}.") from None
        except OSError as error:
            raise PlainError(f"{name} cannot be read: {error.strerror or type(error).__name__}.") from None
    except PlainError as error:
        if name not in job.hidden:
            raise
        log.info("%s", error)
        raise PlainError("A table further upstream cannot be read. The plane's log says which, and why.") from None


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

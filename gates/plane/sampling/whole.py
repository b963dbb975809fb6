"""Stocks all the rows of a job's tables, once counting has shown that they are few enough."""

import time
from dataclasses import dataclass, field

from gates.common.cache import SizedCache
from gates.plane.sampling.loader import LoadedTable, TableLoader
from gates.plane.sources.base import Source
from gates.plane.sources.extract import pick
from gates.project.model import Table

# More rows than any table has, and a number that a source can still reckon with.
_NO_BOUND = 2**56


class _TooMany(Exception):
    pass


def stock_whole(loader: TableLoader, most: int | None, counted: SizedCache[int]) -> bool:
    """False if there are more than `most` rows in all. Nothing is copied before every table has been counted."""
    deadline = time.monotonic() + loader.plane.limits.run_seconds
    whole = _Whole(loader, _NO_BOUND if most is None else min(most, _NO_BOUND), counted, deadline)
    try:
        loader.walk(whole.count)
        loader.stocked = loader.walk(whole.stock)
    except _TooMany:
        return False
    return True


@dataclass
class _Whole:
    stocking: TableLoader
    most: int
    counted: SizedCache[int]
    deadline: float
    # By name, for the tables whose rows have been counted.
    _rows: dict[str, int] = field(default_factory=dict)

    def count(self, source: Source, stored: str, table: Table) -> bool:
        # A model that is held without one of its columns is built, so its inputs count and it does not.
        if table.columns and not table.seed and all(table.name != each.name for each in self.stocking.job.tables):
            pick([column.name for column in source.columns(stored)], table.columns)
        if (rows := self._counted(source, stored, table)) is not None:
            self._add(table, rows)
        return True

    def stock(self, source: Source, stored: str, table: Table) -> LoadedTable:
        expected = self._rows.pop(table.name, None)
        rows = self._left if expected is None else expected
        loaded = self.stocking.stock(source, stored, table, rows + 1, self.deadline)
        self._add(table, loaded.shelf.rows)
        if loaded.shelf.may_be_cut:
            raise self.stocking.changed(table.name)
        return loaded

    @property
    def _left(self) -> int:
        return self.most - sum(self._rows.values())

    def _add(self, table: Table, rows: int) -> None:
        if rows > self._left:
            raise _TooMany
        self._rows[table.name] = rows

    def _counted(self, source: Source, stored: str, table: Table) -> int | None:
        """Exact unless it is more than is left."""
        loader, most, version = self.stocking, self._left + 1, source.version(stored)
        if version is None:
            return source.count(stored, table.columns or (), most, self.deadline)
        kept = loader.cache.get(loader.key(version, table, loader.first_rows(source)))
        if kept and (kept.shelf.rows >= most or not kept.shelf.may_be_cut):
            return kept.shelf.rows
        key = loader.key(version, table, self.most)
        rows = self.counted.get(key)
        if rows is None and (rows := source.count(stored, table.columns or (), self.most + 1, self.deadline)):
            self.counted.put(key, rows)
        return rows

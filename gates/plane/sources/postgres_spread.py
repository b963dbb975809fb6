"""Which rows to copy of a PostgreSQL table that has more than are asked for: the same ones each time, from all over.

Nothing here rests on the planner's statistics, which move while the rows stay as they are.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from psycopg import sql

# The first rows of one table tend to join the first of another, so a run of them is kept. The last are the newest.
_HEAD_SHARE, _TAIL_SHARE = 0.25, 0.02
# A table up to this many times the rows asked for is scanned. Of a larger one, only some pages are read.
SCANNED_TIMES = 8
# A view or a foreign table has no pages to choose from, and is scanned this far.
VIEW_ROWS = 5_000_000
_FIRST_PERCENT = 0.001
# The sample's ordinary rows come from the front of a copy, and its search starts there.
_FRONT_ROWS, _FRONT_HEAD = 120_000, 15_000


@dataclass(frozen=True)
class Spread:
    # Together they give exactly the rows asked for.
    queries: tuple[sql.Composed, ...]
    cut_short: bool = False


@dataclass(frozen=True)
class Spreader:
    ask: Callable[[sql.Composed], list[Any]]
    table: sql.Identifier
    names: Sequence[str]
    # What to select, in terms of `names`.
    items: sql.Composed
    rows: int

    def count(self, most: int, source: sql.Composable | None = None) -> int:
        query = sql.SQL("SELECT count(*) FROM (SELECT FROM {} LIMIT {}) AS t").format(source or self.table, most)
        return int(self.ask(query)[0][0])

    def of_view(self) -> Spread | None:
        """None if it has no more rows than are asked for."""
        most = max(VIEW_ROWS, self.rows)
        if (total := self.count(most + 1)) <= self.rows:
            return None
        return Spread((self._thinned(self.table, min(total, most), self.rows, self._head),), total > most)

    def of_table(self, has_addresses: bool) -> Spread | None:
        """The same. `has_addresses`: the login may read `ctid`, which a grant on columns does not allow."""
        most = self.rows * SCANNED_TIMES
        if (total := self.count(most + 1)) <= self.rows:
            return None
        if total <= most:
            return Spread((self._thinned(self.table, total, self.rows, self._head),))
        head = self._head if has_addresses else 0
        rest, percent, wanted = self._after(head), _FIRST_PERCENT, self.rows - head
        while True:
            pages = sql.SQL("{} TABLESAMPLE SYSTEM ({}) REPEATABLE (0) WHERE {}").format(self.table, percent, rest)
            total = self.count(2**62, pages)
            if total >= wanted or percent >= 100:
                break
            percent = min(100, percent * min(30, 1.5 * wanted / max(total, 1)))
        first = sql.SQL("SELECT {} FROM {} LIMIT {}").format(self.items, self.table, head)
        return Spread((first, self._thinned(pages, total, wanted, 0)))

    @property
    def _head(self) -> int:
        return int(self.rows * _HEAD_SHARE)

    def _after(self, head: int) -> sql.Composable:
        """A condition for the rows past the first `head`, in whichever partitions those lie."""
        if not head:
            return sql.SQL("true")
        query = sql.SQL(
            "SELECT DISTINCT ON (part) part::bigint, address::text FROM (SELECT tableoid, ctid FROM {} LIMIT {}) "
            "AS t(part, address) ORDER BY part, t.address DESC"
        )
        past = sql.SQL("(tableoid <> {}::oid OR ctid > {}::tid)")
        return sql.SQL(" AND ").join(past.format(*last) for last in self.ask(query.format(self.table, head)))

    def _thinned(self, source: sql.Composable, total: int, wanted: int, head: int) -> sql.Composed:
        tail = int(wanted * _TAIL_SHARE)
        number = "n"
        while number in self.names:
            number += "_"
        # Of `among` rows in a run, exactly `picks` meet the last condition, at even steps.
        return sql.SQL(
            "SELECT {items} FROM (SELECT {names}, row_number() OVER () AS {n} FROM {source} LIMIT {total}) AS t "
            "WHERE {n} <= {head} OR {n} > {total} - {tail} OR mod(({n} - {head}) * {picks}, {among}) < {picks} "
            "LIMIT {wanted}"
        ).format(
            items=self.items,
            names=sql.SQL(", ").join(map(sql.Identifier, self.names)),
            n=sql.Identifier(number),
            source=source,
            total=total,
            head=head,
            tail=tail,
            picks=wanted - head - tail,
            among=max(1, total - head - tail),
            wanted=wanted,
        )


def bring_forward(file: Path) -> None:
    """Reorders a long copy so that its front holds rows from all of it. Its first and its last rows stay."""
    with pq.ParquetFile(file) as copy:
        total = copy.metadata.num_rows
        if total <= _FRONT_ROWS:
            return
        picks = _FRONT_ROWS - _FRONT_HEAD
        among = max(picks, int(total * (1 - _TAIL_SHARE)) - _FRONT_HEAD)
        in_front = bytearray(b"\1" * _FRONT_HEAD).ljust(total, b"\0")
        for pick in range(picks):
            in_front[_FRONT_HEAD + pick * among // picks] = 1
        front = pa.Array.from_buffers(pa.uint8(), total, [None, pa.py_buffer(in_front)]).cast(pa.bool_())
        with pq.ParquetWriter(reordered := file.with_suffix(".new"), copy.schema_arrow) as writer:
            for mask in (front, pc.invert(front)):
                start = 0
                for group in map(copy.read_row_group, range(copy.num_row_groups)):
                    if (kept := group.filter(mask.slice(start, group.num_rows))).num_rows:
                        writer.write_table(kept)
                    start += group.num_rows
    reordered.replace(file)

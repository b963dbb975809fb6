"""Mends groups that are too large to be whole, where a model divides by a total that is zero on the sample alone."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from gates.plane.sampling import queries
from gates.plane.sampling.blocks import Block, Piece, glued, joined
from gates.plane.sampling.closure import Closure
from gates.plane.sampling.lookups import RowProber
from gates.plane.sampling.search import Search
from gates.plane.sampling.work import WorkSpent

_DIVIDES = re.compile(r" (/|//|%) |\b(LN|LOG\w*)\(")
# A new row may join rows of the sample that had no partner, and so start another group.
_ROUNDS = 6
_MOST_GROUPS = 10_000


@dataclass(frozen=True)
class _Zero:
    block: Block
    total: Piece
    # True for a row that keeps the total from zero.
    counts: Piece
    # The table that holds the keys of the groups in which it is zero on the sample.
    groups: str


def divides_by_totals(root: Block) -> bool:
    """It may, as far as its text shows."""
    return bool(_totalling(root)) and any(_DIVIDES.search(block.query.sql) for block in root.with_all_below())


def tables_of(root: Block) -> set[str]:
    return {table for block in root.with_all_below() for table in block.numbers.values()}


def mend(prober: RowProber, views: Mapping[str, str], roots: Sequence[Block], closure: Closure) -> set[str]:
    """Adds rows to the closure. Returns the tables of the totals that stay zero, in models that still fail."""
    tables = sorted({table for root in roots for table in tables_of(root)})
    lacking: set[str] = set()
    with suppress(WorkSpent):
        for _ in range(_ROUNDS):
            prober.look_at_rows({views[table]: closure.rows[table] for table in tables})
            failing = (root for root in roots if _fails(prober, root))
            blocks = dict.fromkeys(block for root in failing for block in _totalling(root))
            zeros = [zero for block in blocks for zero in _zeros(prober, block)]
            prober.look_at(prober.horizon)
            lacking = {table for zero in zeros for table in tables_of(zero.block)}
            if not [zero for zero in zeros if _add(closure, _rows_that_count(prober, zero))]:
                break
    return lacking


def _totalling(root: Block) -> list[Block]:
    below = root.with_all_below()
    return [block for block in below if block.totals and block.froms and block.has_choice and not block.query.uses]


def _fails(prober: RowProber, root: Block) -> bool:
    outputs = ", ".join(f"o{at}" for at in range(root.width))
    return prober.raises(glued(f"SELECT max(hash({outputs})) FROM (", root.query, f") AS model({outputs})")) is True


def _zeros(prober: RowProber, block: Block) -> Iterator[_Zero]:
    for total, counts in block.totals:
        if groups := _groups(prober, block, glued(total, " = 0"), None):
            yield _Zero(block, total, counts, groups)


def _groups(prober: RowProber, block: Block, having: Piece, among: str | None) -> str | None:
    """A table of their keys, if there are any."""
    context = queries.keyed(among, block.keys) if among and block.keys else None
    if block.keys:
        kept = prober.keep(queries.groups(replace(block, having=having), context, _MOST_GROUPS))
    else:
        where = joined(" AND ", "true", *block.conditions)
        kept = prober.keep(glued("SELECT 0 AS rank FROM ", block.froms[-1], " WHERE ", where, " HAVING ", having))
    return kept[0] if kept and kept[1] else None


def _rows_that_count(prober: RowProber, zero: _Zero) -> dict[str, list[int]]:
    """A row or two of each group, with their partners. None of a group whose total is zero on all the data too."""
    block, search = zero.block, Search(prober, seeds=2 * len(zero.block.froms), most=_MOST_GROUPS)
    if groups := _groups(prober, block, glued(zero.total, " <> 0"), zero.groups):
        conditions = (*block.conditions, zero.counts)
        plain = replace(block, aggregates=False, branches=(), conditions=conditions, simple_conditions=conditions)
        search.visit_groups(plain, queries.keyed(groups, block.keys) if block.keys else None)
        prober.drop([groups, *search.tables])
    return search.rows()


def _add(closure: Closure, found: Mapping[str, list[int]]) -> bool:
    new = {table: [row for row in rows if row not in closure.rows[table]] for table, rows in found.items()}
    new = {table: rows[: closure.room(table)] for table, rows in new.items()}
    if not closure.add(new):
        for table, rows in new.items():
            closure.rows[table].update(rows)
    return any(new.values())

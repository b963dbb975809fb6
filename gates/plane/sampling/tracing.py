"""Traces a value of a query back to the table whose one row settles it, through CTEs, subqueries and built models."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from gates.plane.sampling.blocks import Block, Piece

_COLUMN = re.compile(r"\bs\d+_\d+\b")
# Each model of a chain may use a column of the last one twice.
_LONGEST = 2000
_MOST_ORIGINS = 8


@dataclass(frozen=True)
class Origin:
    """One use of a table in a FROM."""

    table: str
    alias: str


@dataclass(frozen=True)
class Traced:
    # Over the columns of the table's view.
    sql: str
    # The blocks that its rows pass on their way.
    through: tuple[Block, ...] = ()


class Tracer:
    def __init__(self, blocks: Iterable[Block]) -> None:
        self._traced: dict[str, dict[Origin, Traced]] = {}
        self._below: dict[str, tuple[Block, int]] = {}
        # The block in whose FROM each column is.
        self.owners: dict[str, Block] = {}
        for block in blocks:
            for name, (table, at) in block.columns.items():
                self._traced[name] = {Origin(table, name.partition("_")[0]): Traced(f"o{at}", (block,))}
                self.owners[name] = block
            for inlet in block.inlets:
                for piece, at in inlet.ties if inlet.in_from else ():
                    self._below[piece.sql], self.owners[piece.sql] = (inlet.block, at), block

    def value(self, piece: Piece) -> dict[Origin, Traced]:
        """One origin for each arm of a UNION. None for a constant, an aggregate, or a value of several tables."""
        if piece.reads or not piece.uses or "SELECT" in piece.sql:
            return {}
        columns = {name: self._column(name) for name in sorted(piece.uses)}
        found = {}
        for origin, first in next(iter(columns.values())).items():
            if all(origin in each for each in columns.values()):
                sql = _written_out(piece, {name: each[origin].sql for name, each in columns.items()})
                if len(sql) <= _LONGEST:
                    found[origin] = Traced(sql, first.through)
        return found

    def output(self, block: Block, at: int) -> dict[Origin, Traced]:
        if block.arms:
            return dict([each for arm in block.arms for each in self.output(arm, at).items()][:_MOST_ORIGINS])
        return self.value(block.row_outputs[at]) if at in block.row_outputs else {}

    def _column(self, name: str) -> dict[Origin, Traced]:
        if name not in self._traced:
            below = self.output(*self._below[name]) if name in self._below else {}
            self._traced[name] = {
                origin: Traced(each.sql, (*each.through, self.owners[name])) for origin, each in below.items()
            }
        return self._traced[name]


def _written_out(piece: Piece, columns: dict[str, str]) -> str:
    return columns.get(piece.sql) or f"({_COLUMN.sub(lambda name: columns.get(name[0], name[0]), piece.sql)})"

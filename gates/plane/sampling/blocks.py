"""A model's SQL taken apart into pieces of DuckDB SQL that a search can put together again.

Every column of every FROM item has a name of its own, such as `s3_1`. So a piece means the same wherever it is put,
and a table of rows found earlier can stand in for the query around a subquery.
"""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Piece:
    sql: str
    # The columns that it reads from outside itself.
    uses: frozenset[str] = frozenset()
    # The shared blocks that it reads by name.
    reads: frozenset[Block] = frozenset()


def joined(separator: str, *parts: Piece | str) -> Piece:
    pieces = [Piece(part) if isinstance(part, str) else part for part in parts]
    return Piece(
        separator.join(piece.sql for piece in pieces),
        frozenset().union(*(piece.uses for piece in pieces)),
        frozenset().union(*(piece.reads for piece in pieces)),
    )


def glued(*parts: Piece | str) -> Piece:
    return joined("", *parts)


@dataclass(frozen=True)
class Inlet:
    """A query that a block reads: in FROM, or in a condition or output."""

    block: Block
    # Values of the reader that equal outputs of the block, by position.
    ties: tuple[tuple[Piece, int], ...] = ()
    in_from: bool = False
    # The reader is given the numbers of the table rows behind each row, so the block need not be asked for them.
    is_numbered: bool = False


@dataclass(frozen=True)
class Match:
    """The condition of a join, or a WHERE."""

    equal: tuple[tuple[Piece, Piece], ...]
    others: tuple[Piece, ...] = ()
    # For an outer join, the columns that are NULL where a row has no partner.
    optional: frozenset[str] = frozenset()


@dataclass(eq=False)
class Block:
    """One SELECT or set operation. Its outputs are called `o0`, `o1` and so on."""

    name: str
    width: int
    # The whole query. It uses columns only if it is correlated.
    query: Piece = Piece("SELECT unsupported")
    inlets: list[Inlet] = field(default_factory=list)
    # Whether any table that it reads, however far upstream, is too large to be taken whole.
    has_choice: bool = False

    # A set operation:
    arms: tuple[Block, ...] = ()
    # INTERSECT or EXCEPT, whose arms decide together which rows there are.
    narrows: bool = False

    # A SELECT. FROM as written, after FROM with its outer joins made inner, if it has any:
    froms: tuple[Piece, ...] = ()
    conditions: tuple[Piece, ...] = ()
    # The conditions that call no function and hold no subquery, which any engine can run.
    simple_conditions: tuple[Piece, ...] = ()
    # Conditions of CASE and FILTER among its outputs.
    branches: tuple[Piece, ...] = ()
    # The column with the row's number, for each table that is too large to be taken whole.
    numbers: dict[str, str] = field(default_factory=dict)
    # The outputs that one row of FROM settles, by position.
    row_outputs: dict[int, Piece] = field(default_factory=dict)
    aggregates: bool = False
    keys: tuple[Piece, ...] = ()
    having: Piece | None = None
    # What its first window is partitioned by.
    partition: tuple[Piece, ...] = ()
    # Where each row is made of one row of each table: the same query, which also gives `numbers`.
    numbered: Block | None = None
    # It is no more than outputs computed over one other block.
    wraps: bool = False
    # What its outputs and keys compute from one row of FROM, be it inside an aggregate.
    row_values: tuple[Piece, ...] = ()
    # The columns of the tables in its FROM: the table, and the position there.
    columns: dict[str, tuple[str, int]] = field(default_factory=dict)
    matches: tuple[Match, ...] = ()
    # It reads more than one table or query.
    has_join: bool = False
    # For each item of a join, a query that applies the conditions on it alone, as an engine may before it joins.
    early_filters: tuple[Piece, ...] = ()
    # What each of its windows is partitioned by.
    partitions: tuple[tuple[Piece, ...], ...] = ()
    # Each aggregate, with a condition for the rows that keep it from being zero.
    totals: tuple[tuple[Piece, Piece], ...] = ()

    def with_all_below(self) -> list[Block]:
        blocks = {self: None}
        pending = [self]
        for block in pending:
            for below in (*block.arms, *(inlet.block for inlet in block.inlets)):
                if below not in blocks:
                    blocks[below] = None
                    pending.append(below)
        return pending

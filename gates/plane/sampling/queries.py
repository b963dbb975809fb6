"""The SQL of a search's steps. Each gives rows that start with their `rank`."""

from collections.abc import Sequence
from dataclasses import dataclass

from gates.plane.sampling.blocks import Block, Piece, glued, joined

# Rows for each row that is asked for, where they are not added up.
_MATCHES = 2
# A join that multiplies its rows is stopped here. Below this, the choice does not depend on the order they come in.
_SORTED_ROWS = 500_000


@dataclass(frozen=True)
class Context:
    """Rows found earlier, as an item of FROM and the conditions that join it."""

    item: Piece
    conditions: tuple[Piece, ...]


def keyed(table: str, keys: Sequence[Piece]) -> Context:
    return asked(table, [(Piece(f"key{at}"), key) for at, key in enumerate(keys)], frozenset())


def asked(table: str, ties: Sequence[tuple[Piece, Piece]], correlated: frozenset[str]) -> Context:
    values = [*sorted(correlated), *(f"{theirs.sql} AS tie{at}" for at, (theirs, _) in enumerate(ties))]
    distinct = f"SELECT min(rank) AS rank, {', '.join(values)} FROM {table} GROUP BY ALL ORDER BY ALL"
    item = Piece(f"(SELECT row_number() OVER () AS serial, * FROM ({distinct})) AS asked", correlated)
    equal = [glued(f"(asked.tie{at} IS NOT DISTINCT FROM (", ours, "))") for at, (_, ours) in enumerate(ties)]
    return Context(item, tuple(equal))


def _from_where(items: Sequence[Piece], conditions: Sequence[Piece]) -> Piece:
    return glued(" FROM ", joined(", ", *items), " WHERE ", joined(" AND ", "true", *conditions))


def ranked(
    item: Piece, conditions: Sequence[Piece], columns: list[Piece], context: Context | None, limit: int, whole: bool
) -> Piece:
    """`whole`: all rows for each that is asked for, and not just one or two."""
    order = _order([column.sql.rpartition(" AS ")[2] for column in columns])
    if context is None:
        return _first(
            glued("SELECT ", joined(", ", "0 AS rank", *columns), _from_where([item], conditions)), order, limit
        )
    source = _from_where([context.item, item], [*conditions, *context.conditions])
    rows = glued("SELECT ", joined(", ", "asked.rank", "asked.serial", *columns), source, f" LIMIT {_SORTED_ROWS}")
    few = "" if whole else f" QUALIFY row_number() OVER (PARTITION BY serial ORDER BY {order}) <= {_MATCHES}"
    return glued("SELECT * EXCLUDE (serial) FROM (", rows, f"){few} ORDER BY rank, serial, {order} LIMIT {limit}")


def groups(block: Block, context: Context | None, limit: int) -> Piece:
    """The keys of groups that pass HAVING."""
    items, conditions, by = [block.froms[-1]], [*block.conditions], [*block.keys]
    if context:
        items, conditions = [context.item, *items], [*conditions, *context.conditions]
        by += map(Piece, ["asked.rank", "asked.serial", *sorted(context.item.uses)])
    select = joined(", ", "SELECT asked.rank" if context else "SELECT 0 AS rank", *key_columns(block.keys))
    rows = glued(
        select, _from_where(items, conditions), " GROUP BY ", joined(", ", *by), " HAVING ", block.having or ""
    )
    if context:
        return glued("SELECT * FROM (", rows, f") ORDER BY ALL LIMIT {limit}")
    return _first(rows, _order([f"key{at}" for at in range(len(block.keys))]), limit)


def _first(rows: Piece, order: str, limit: int) -> Piece:
    """Each of the first rows gets a rank of its own."""
    first = glued("SELECT * FROM (", rows, f" LIMIT {_SORTED_ROWS}) ORDER BY {order} LIMIT {limit}")
    return glued(f"SELECT * REPLACE (row_number() OVER (ORDER BY {order}) AS rank) FROM (", first, ")")


def _order(names: Sequence[str]) -> str:
    """Even on one thread, a join gives its rows in another order now and then. The hash spreads the choice."""
    numbers = [name for name in names if "_n" in name]
    others = [name for name in names if name not in numbers]
    return ", ".join([f"hash({', '.join(numbers)})", *others] if numbers else others or ["rank"])


def key_columns(keys: Sequence[Piece]) -> list[Piece]:
    return [glued(key, f" AS key{at}") for at, key in enumerate(keys)]

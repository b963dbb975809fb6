"""Answers probes on PostgreSQL. A condition is our operators, the source's own names and quoted values.

It may let through more rows than an engine would, and never fewer.
"""

from collections.abc import Callable, Generator, Hashable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from psycopg import sql

from gates.plane.sources.names import Names
from gates.plane.sources.native import NativeColumn
from gates.plane.sources.postgres_spread import SCANNED_TIMES, VIEW_ROWS
from gates.plane.sources.probe import Comparison, Found, Key, Kind, Probe, kind_of
from gates.sql.types import parse_type

Rows = Generator[tuple[Any, ...], None, None]

# A larger table is probed only through an index.
SCANNED_BYTES = 2 * 1024**3
_BYTES = """
WITH RECURSIVE part(id) AS (
    SELECT {}::regclass::oid UNION SELECT inhrelid FROM pg_inherits JOIN part ON inhparent = id)
SELECT sum(pg_relation_size(id))::bigint, bool_and(relkind IN ('r', 'p', 'm')) FROM part JOIN pg_class ON oid = id"""
# The index of a table does not extend to those that inherit from it, unless they are its partitions.
_INDEXED = """
SELECT a.attname FROM pg_index i JOIN pg_class t ON t.oid = i.indrelid JOIN pg_class c ON c.oid = i.indexrelid
JOIN pg_am m ON m.oid = c.relam JOIN pg_opclass o ON o.oid = i.indclass[0]
JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum = i.indkey[0]
WHERE t.oid = {}::regclass AND (t.relkind = 'p' OR NOT t.relhassubclass) AND i.indisvalid AND i.indpred IS NULL
  AND m.amname = 'btree' AND o.opcdefault AND i.indcollation[0] = a.attcollation"""


@dataclass(frozen=True)
class _Condition:
    sql: sql.Composable
    columns: tuple[str, ...]
    has_index: bool


class ProbedTable:
    def __init__(
        self,
        ask: Callable[[sql.Composed, bool], list[Any]],
        relation: sql.Identifier,
        columns: list[NativeColumn],
        by_code_point: bool,
    ) -> None:
        """`ask` is told whether to keep to indexes. `by_code_point`: that is how the database sorts text."""
        self._ask, self._relation, self._columns, self._by_code_point = ask, relation, columns, by_code_point
        self._names = Names([each.name for each in columns], exact=True)
        name = sql.Literal(relation.as_string())
        ((size, has_pages),) = ask(sql.SQL(_BYTES).format(name), False)
        self._is_scanned = size <= SCANNED_BYTES if has_pages else self._count([], VIEW_ROWS, False) is not None
        self._indexed = {column for (column,) in ask(sql.SQL(_INDEXED).format(name), False)} if has_pages else set()

    def answer(self, probe: Probe, most: int, joined: "tuple[ProbedTable, Found] | None") -> Found | None:
        """None if it has more than `most` such rows, or there is no cheap and sure way to ask."""
        parts = [part for each in probe.conditions if (part := self._any_of(each))]
        if probe.partners and joined and (part := self._joining(dict(probe.partners.keys), *joined)):
            parts.append(part)
        if not parts:
            return None
        by_index = not self._is_scanned
        if by_index:
            served = [part for part in parts if part.has_index]
            # What the index lets through is read row by row for the other conditions.
            if not served or (served != parts and self._count(served, most * SCANNED_TIMES, True) is None):
                return None
        if (rows := self._count(parts, most, by_index)) is None:
            return None
        columns = tuple(dict.fromkeys(column for part in parts for column in part.columns))
        return Found(rows, columns, _all_of(parts).as_string(), by_index)

    def _count(self, parts: list[_Condition], most: int, by_index: bool) -> int | None:
        query = sql.SQL("SELECT count(*) FROM (SELECT FROM {} WHERE {} LIMIT {}) AS t")
        rows = int(self._ask(query.format(self._relation, _all_of(parts), most + 1), by_index)[0][0])
        return rows if rows <= most else None

    def _stored(self, key: Key) -> NativeColumn | None:
        """None if it is declared as another kind of thing, which compares in another way."""
        found = [self._columns[at] for at in self._names.find(key.name)]
        if len(found) != 1 or kind_of(parse_type(found[0].stand_in)) is not key.kind:
            return None
        return found[0] if found[0].type and found[0].type.peculiar in (None, "enum") else None

    def _any_of(self, comparisons: tuple[Comparison, ...]) -> _Condition | None:
        parts = [part for each in comparisons if (part := self._comparing(each))]
        if len(parts) < len(comparisons):
            return None
        either = sql.SQL("({})").format(sql.SQL(" OR ").join(part.sql for part in parts))
        return _Condition(either, tuple(part.columns[0] for part in parts), all(part.has_index for part in parts))

    def _comparing(self, comparison: Comparison) -> _Condition | None:
        column, kind = self._stored(comparison.key), comparison.key.kind
        if column is None:
            return None
        value, is_label = _value(column), _is_enum(column)
        has_index = column.name in self._indexed and not is_label
        constants = sql.SQL(", ").join(map(sql.Literal, comparison.values))
        if comparison.operator == "in":
            return _Condition(sql.SQL("{} IN ({})").format(value, constants), (column.name,), has_index)
        if is_label or kind in (Kind.PADDED, Kind.UUID):
            return None
        test = f"{{0}} {comparison.operator} {{1}}"
        # Other engines sort text by code point.
        both_ways = kind is Kind.TEXT and not (self._by_code_point and column.collation is None)
        test += f' OR {{0}} COLLATE "C" {comparison.operator} {{1}}' * both_ways
        return _Condition(sql.SQL(test).format(value, constants), (column.name,), has_index and not both_ways)

    def _joining(self, keys: Mapping[Key, Key], other: "ProbedTable", found: Found) -> _Condition | None:
        columns = ((self._stored(ours), other._stored(theirs)) for ours, theirs in keys.items())
        pairs = [(ours, theirs) for ours, theirs in columns if ours and theirs]
        if not pairs:
            return None
        own, others = (sql.SQL(", ").join(map(_value, side)) for side in zip(*pairs, strict=True))
        test = sql.SQL("({}) IN (SELECT {} FROM {} WHERE {})")
        names = tuple(ours.name for ours, _ in pairs)
        joins = test.format(own, others, other._relation, sql.SQL(found.condition))
        is_served = any(ours.name in self._indexed and not _is_enum(ours) for ours, _ in pairs)
        return _Condition(joins, names, is_served)


@dataclass
class Merger:
    """Puts found rows before the ordinary ones, and no row twice."""

    names: Sequence[str]
    # How many ordinary rows came, found or not.
    ordinary: int = 0

    def rows(self, found: Sequence[Found], read: Callable[[Found], Rows], ordinary: Rows) -> Rows:
        # A probe finds all the rows that have some values in its columns, so those values tell its rows.
        known: list[tuple[Callable[[tuple[Any, ...]], Hashable], set[Hashable]]] = []
        for each in (each for each in found if each.rows):
            key, seen = itemgetter(*map(self.names.index, each.columns)), set()
            with closing(read(each)) as rows:
                for row in rows:
                    seen.add(key(row))
                    if not any(other(row) in values for other, values in known):
                        yield row
            known.append((key, seen))
        with closing(ordinary):
            for row in ordinary:
                self.ordinary += 1
                if not (known and any(other(row) in values for other, values in known)):
                    yield row


def _is_enum(column: NativeColumn) -> bool:
    return bool(column.type and column.type.peculiar)


def _value(column: NativeColumn) -> sql.Composed:
    """An enum refuses a text that is none of its labels."""
    return sql.SQL("{}::text" if _is_enum(column) else "{}").format(sql.Identifier(column.name))


def _all_of(parts: list[_Condition]) -> sql.Composed:
    return sql.SQL(" AND ").join([sql.SQL("true"), *(part.sql for part in parts)])

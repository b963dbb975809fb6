"""What a query of Metabase's builder reads, in MBQL 4 and MBQL 5.

MBQL 4 nests `source-query` and puts a clause's options last; MBQL 5 lists `stages` and puts them second.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gates.impact.metabase.snapshot import Read, TableName
from gates.impact.metabase.warehouse import Found, Warehouse

Stage = Mapping[str, Any]

_CLAUSES = ("fields", "breakout", "aggregation", "expressions", "filter", "filters", "order-by")
_JOIN_CLAUSES = ("fields", "condition", "conditions")
_UNLISTED = "It uses a {} that Metabase no longer lists, or does not show to this account."


def stages_of(query: Stage) -> list[Stage]:
    """Innermost first. `query` is a card's `dataset_query`, a join, or a segment's definition."""
    if "stages" in query:
        return list(query["stages"])
    if query.get("type") == "native":
        return [{**query["native"], "native": query["native"]["query"]}]
    if query.get("type") == "query":
        return stages_of(query["query"])
    return [*stages_of(query["source-query"]), query] if "source-query" in query else [query]


@dataclass
class Builder:
    warehouse: Warehouse
    found: Found
    segment: Callable[[int], Stage | None]
    is_metric: Callable[[int], bool]
    native: Callable[[Stage], None]

    def query(self, stages: Sequence[Stage]) -> None:
        for stage in stages:
            if "native" in stage:
                self.native(stage)
            else:
                self._stage(stage)

    def clauses(self, node: object, tables: Sequence[TableName], segments: frozenset[int] = frozenset()) -> None:
        """What cannot be put down to a column is put down to `tables`, whole. With none, it is a problem."""
        for kind, target, options in _references(node):
            if kind in ("field", "field-id"):
                known = self._field(target, options, tables)
            elif kind == "segment" and isinstance(target, int):
                definition = None if target in segments else self.segment(target)
                filters = [stage.get(key) for stage in stages_of(definition or {}) for key in _CLAUSES]
                self.clauses(filters, tables, segments | {target})
                known = definition is not None
            elif known := kind == "metric" and isinstance(target, int) and self.is_metric(target):
                self.found.cards[target] = None
            if not known:
                self.found.read(Read(table=table) for table in tables)
                if not tables and not isinstance(target, str):
                    self.found.problem = _UNLISTED.format(kind.removesuffix("-id"))

    def shown(self, node: object, tables: Sequence[TableName]) -> None:
        """For fields whose values people see, in a result or among a filter's choices."""
        for kind, target, _ in _references(node):
            if kind in ("field", "field-id") and isinstance(target, str):
                names = {target, target.rpartition("__")[2]}
                self.display(
                    [n for table in tables for name in sorted(names) for n in self.warehouse.numbers(table, name)]
                )
            elif kind in ("field", "field-id") and self.warehouse.read_of(target):
                self.display([target])

    def display(self, keys: Sequence[int]) -> None:
        """Metabase may show a foreign key as a column of the table that it points at, and joins that table unasked."""
        for key in keys:
            if not self.warehouse.knows_display(key):
                self.found.problem = "It shows a foreign key whose display value Metabase hides from this account."
            elif shown := self.warehouse.displays.get(key):
                self._joined(shown, key)

    def _stage(self, stage: Stage) -> None:
        summarises = bool(stage.get("aggregation") or stage.get("breakout"))
        own = self._source(stage)
        tables, whole = [*own], [] if summarises or stage.get("fields") else [*own]
        joins = stage.get("joins") or ()
        for join in joins:
            # In MBQL 4 a join is its own last stage, though its `fields` and its condition belong to this one.
            *earlier, last = stages_of(join)
            if last is not join and (earlier or any(last.get(key) for key in (*_CLAUSES, "joins", "native"))):
                self.query([*earlier, last])
                continue
            self.query(earlier)
            joined = self._source(last)
            tables += joined
            whole += joined if join.get("fields") == "all" and not summarises else []
        clauses = [stage.get(key) for key in _CLAUSES] + [join.get(key) for join in joins for key in _JOIN_CLAUSES]
        self.clauses(clauses, tables)
        self.shown([stage.get("fields"), stage.get("breakout"), *(join.get("fields") for join in joins)], tables)
        self.display([number for table in whole for number in self.warehouse.numbers(table)])
        named = {read.table for read in self.found.reads}
        self.found.read(Read(table=table) for table in tables if table in whole or table not in named)

    def _source(self, stage: Stage) -> list[TableName]:
        source = stage.get("source-table")
        if isinstance(source, str) and source.startswith("card__"):
            self.found.cards[int(source.removeprefix("card__"))] = None
        elif stage.get("source-card") is not None:
            self.found.cards[int(stage["source-card"])] = None
        elif source in self.warehouse.tables:
            return [self.warehouse.tables[source]]
        elif source is not None:
            self.found.problem = "It reads a table that Metabase no longer lists, or does not show to this account."
        return []

    def _field(self, target: object, options: Mapping[str, Any], tables: Sequence[TableName]) -> bool:
        if isinstance(key := options.get("source-field"), int):
            self._joined(target, key)
            return True
        if isinstance(target, str):  # by name: of a table here, or of an earlier stage or card, which is read anyway
            name = target.rpartition("__")[2] if options.get("join-alias") else target
            reads = [
                Read(table=table, column=name) for table in tables if name in self.warehouse.columns.get(table, ())
            ]
            self.found.read(reads)
            return bool(reads)
        read = self.warehouse.read_of(target)
        self.found.read([read] if read else [])
        return read is not None

    def _joined(self, target: object, key: int) -> None:
        """An implicit join also reads the foreign key, and the key that it points at."""
        own, read = self.warehouse.read_of(key), self.warehouse.read_of(target)
        other = self.warehouse.read_of(self.warehouse.targets.get(key))
        # Where one of the other table's two fields is not known, the one that is known tells which table it is.
        far = [read, other] if read and other else [Read(table=each.table) for each in (read, other) if each]
        self.found.read([own, *far] if own else far)
        if not (own and far):
            self.found.problem = _UNLISTED.format("field")


def _references(node: object) -> Iterator[tuple[str, Any, Mapping[str, Any]]]:
    """The kind, the target and the options of each reference to a field, segment, metric or measure."""
    if isinstance(node, list) and len(node) > 1 and node[0] in ("field", "field-id", "segment", "metric", "measure"):
        options = next((part for part in node[1:] if isinstance(part, dict)), {})
        yield node[0], next((part for part in node[1:] if isinstance(part, int | str)), None), options
    elif isinstance(node, list | dict):
        for part in node.values() if isinstance(node, dict) else node:
            yield from _references(part)

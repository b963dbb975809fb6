"""Lineage turned round: for a column, the columns that are made of it. Worked out a table at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from gates.impact.breaks import BROKEN_NEEDS, Break
from gates.impact.lineage import ROWS, Inputs, Lineage
from gates.impact.sides import Side
from gates.report.finding import Finding
from gates.report.impact import Mechanism, Unresolved

# In a column's place: those whose names are not known.
UNKNOWN = "*"
# A model, its column, and how the input gets there. With no column, the one of the input's own name.
Edge = tuple[str, str | None, Mechanism]
_BROKEN = "This cannot be read on the target branch, so what it declares may read anything."
_INDIRECT = "It reads through a string or a variable, so what it reads is not known."
_HIDDEN_READ = "dbt says that it depends on something that changes, and its SQL does not show how."


@dataclass
class Outgoing:
    by_column: dict[str | None, list[Edge]] = field(default_factory=dict)
    # Readers whose lineage is not known in full.
    unresolved: list[Unresolved] = field(default_factory=list)

    def of(self, column: str) -> list[Edge]:
        if column == UNKNOWN:
            return [edge for name, edges in self.by_column.items() if name != ROWS for edge in edges]
        return self.by_column.get(column, []) + (self.by_column.get(None, []) if column != ROWS else [])


class Edges:
    """The head's lineage. A column that is gone has none there, so it keeps the target's into whatever still
    relies on it."""

    def __init__(
        self, base: Side, head: Side, breaks: list[Break], moved: set[str], broken: Iterable[Finding] = ()
    ) -> None:
        """`broken` are files that could not be read, and so may declare readers of anything."""
        self._base, self._head, self._moved = base, head, moved
        self._broken = [Unresolved(file, _BROKEN) for file in dict.fromkeys(fault.file for fault in broken)]
        self._breaks: dict[str, list[Break]] = {}
        for each in breaks:
            if each.finding.rule not in BROKEN_NEEDS.values():
                self._breaks.setdefault(each.model, []).append(each)
        self._outgoing: dict[str, Outgoing] = {}
        self._by_order: dict[str, list[Edge]] = {}
        self._turned: dict[tuple[Side, str], dict[str, list[tuple[str | None, Edge]]]] = {}

    def leaving(self, table: str) -> Outgoing:
        if table not in self._outgoing:
            self._outgoing[table] = self._work_out(table)
        return self._outgoing[table]

    def columns(self, model: str) -> list[str]:
        shape = self._head.schema.shape(model)
        return [name for name, _ in shape.columns] + [UNKNOWN] * shape.open

    def unresolved(self, model: str) -> Unresolved | None:
        if self._head.text(model) is None:
            return Unresolved(model, "Its SQL cannot be read, so it may read anything.")
        bound = self._head.schema.as_built(model)
        if bound.query is None:
            return Unresolved(model, "Its SQL cannot be parsed, so what it does with its inputs is not known.")
        if bound.indirect_reads:
            return Unresolved(model, _INDIRECT)
        # The target's lineage stands in where an unchanged model is broken by this change.
        explained = {each.name for each in self._breaks.get(model, ())} if self._is_unchanged(model) else set()
        fault = next((fault for fault in bound.faults if fault.name not in explained), None)
        return Unresolved(model, f"Not all of its names resolve. {fault.message}") if fault else None

    @cached_property
    def unreadable(self) -> list[Unresolved]:
        blind = [name for name, model in self._head.project.models.items() if model.statement is None]
        indirect = self._head.schema.indirect_readers
        blind += [name for name, reads in indirect.items() if not all(read.spelled_out for read in reads)]
        return [found for name in blind if (found := self.unresolved(name))] + self._broken

    @cached_property
    def _dependants(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for model in self._head.project.models.values():
            for table in model.depends_on:
                found.setdefault(table, []).append(model.name)
        return found

    def _is_unchanged(self, model: str) -> bool:
        return self._base.text(model) == self._head.text(model)

    def _work_out(self, table: str) -> Outgoing:
        head, outgoing = self._head, Outgoing()
        readers = head.readers(table)
        for reader in readers:
            for column, edge in self._edges(head, reader, table):
                outgoing.by_column.setdefault(column, []).append(edge)
            self._add_sort_keys(table, reader, outgoing)
        if table in self._moved:
            self._add_what_is_gone(table, outgoing)
            self._add_breaks(table, readers, outgoing)
        mentions = dict.fromkeys(name for side in self._sides(table) for name in side.schema.mentioning(table))
        unparsed = [name for name in mentions if head.text(name) is not None and not head.schema.parses(name)]
        indirect = [name for name in mentions if name in head.schema.indirect_readers]
        doubtful = (self.unresolved(name) for name in dict.fromkeys([*readers, *unparsed, *indirect]) if name != table)
        outgoing.unresolved = [*filter(None, doubtful), *self.unreadable]
        for name in self._dependants.get(table, ()):
            if name not in (*readers, *unparsed, table) and name not in self._breaks:
                outgoing.unresolved.append(self._hidden_read(name))
                for column in (None, ROWS):
                    outgoing.by_column.setdefault(column, []).append((name, ROWS, "rowset_filter"))
        outgoing.unresolved = list(dict.fromkeys(outgoing.unresolved))
        return outgoing

    def _hidden_read(self, model: str) -> Unresolved:
        return Unresolved(model, _INDIRECT if model in self._head.schema.indirect_readers else _HIDDEN_READ)

    def _add_sort_keys(self, table: str, reader: str, outgoing: Outgoing) -> None:
        """A column that a model sorts by also reaches whatever depends on that order, however far downstream."""
        for source, column in self._head.lineage(reader).order:
            if source == table:
                outgoing.by_column.setdefault(column, []).extend(self._order_readers(reader))

    def _order_readers(self, model: str) -> list[Edge]:
        if model not in self._by_order:
            edges = self._by_order[model] = []
            ordered = [model]
            for table in ordered:
                for reader in self._head.readers(table):
                    lineage, filled = self._head.lineage(reader), self._head.filled_by(reader)
                    for made in lineage.sees_order_of.get(table, ()):
                        column = UNKNOWN if made is None else filled.get(made, made)
                        edges.append((reader, column, "rowset_filter" if made == ROWS else "derived_recompute"))
                    if table in lineage.keeps_order_of and reader not in ordered:
                        ordered.append(reader)
        return self._by_order[model]

    def _sides(self, table: str) -> tuple[Side, ...]:
        return (self._head, self._base) if table in self._moved else (self._head,)

    def _add_what_is_gone(self, table: str, outgoing: Outgoing) -> None:
        base, head = self._base, self._head
        kept = {ROWS, None, *self.columns(table)} if head.schema.has(table) else set()
        for reader in base.readers(table):
            wanted = self._breaks.get(reader, ())
            lost_table = any(each.finding.rule == "unknown-table" for each in wanted)
            for column, edge in self._edges(base, reader, table):
                still_named = lost_table or any(each.name == column for each in wanted)
                if (column not in kept or lost_table) and (still_named or self._is_unchanged(reader)):
                    outgoing.by_column.setdefault(column, []).append(edge)

    def _add_breaks(self, table: str, readers: list[str], outgoing: Outgoing) -> None:
        """A model that cannot run gives no rows, also where the name that fails it is of no weight to its result."""
        for reader in readers:
            for each in self._breaks.get(reader, ()):
                if each.name and not any(edge[0] == reader for edge in outgoing.by_column.get(each.name, ())):
                    outgoing.by_column.setdefault(each.name, []).append((reader, ROWS, "rowset_filter"))

    def _edges(self, side: Side, reader: str, table: str) -> list[tuple[str | None, Edge]]:
        if (side, reader) not in self._turned:
            turned = self._turned[side, reader] = {}
            for source, column, edge in _turn(reader, side.lineage(reader), side.filled_by(reader)):
                turned.setdefault(source, []).append((column, edge))
        return self._turned[side, reader].get(table, [])


def _turn(reader: str, lineage: Lineage, filled: dict[str, str]) -> Iterator[tuple[str, str | None, Edge]]:
    outputs: list[tuple[str, Inputs]] = [(filled.get(name, name), inputs) for name, inputs in lineage.columns.items()]
    for name, inputs in outputs:
        for (table, column), computed in inputs.items():
            passed: Mechanism = "direct_passthrough" if column == name else "renamed_passthrough"
            yield table, column, (reader, name, "derived_recompute" if computed else passed)
    for (table, column), computed in lineage.rest.items():
        edge: Edge = (reader, UNKNOWN, "derived_recompute") if computed else (reader, None, "direct_passthrough")
        yield table, column, edge
    for table, column in lineage.rows:
        yield table, column, (reader, ROWS, "rowset_filter")

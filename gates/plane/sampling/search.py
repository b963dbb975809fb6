"""Finds source rows that give one model something to do.

From the outermost SELECT inwards: find some rows of FROM that pass its conditions, note the table rows in them, and ask
each query below for the rows behind just those. Rows that belong together share a rank, and stay together when cut.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from gates.plane.sampling import queries
from gates.plane.sampling.blocks import Block, Piece, glued, joined
from gates.plane.sampling.probes import Prober
from gates.plane.sampling.queries import Context

_MAX_PROBES = 80
_MAX_BRANCHES = 8


@dataclass(frozen=True)
class Ask:
    """What a reader wants of a block: rows for those of `table`, whose values `ties` name."""

    table: str
    ties: tuple[tuple[Piece, int], ...] = ()


@dataclass
class Search:
    prober: Prober
    # How many rows to start from, and the most to take for them in one step.
    seeds: int
    most: int
    # Some SELECT found no row at all. It may, further into the tables.
    lacking: bool = False
    tables: list[str] = field(default_factory=list)
    # The blocks that rows were found for.
    served: set[Block] = field(default_factory=set)
    _found: dict[str, list[tuple[int, int, int]]] = field(default_factory=lambda: defaultdict(list))
    _unasked: set[Block] = field(default_factory=set)
    # Some part of the SQL was passed over: it does not run here, or there is too much of it.
    unfollowed: bool = False

    def rows(self) -> dict[str, list[int]]:
        """Row numbers by table, the most wanted first."""
        return {name: list(dict.fromkeys(row[-1] for row in sorted(rows))) for name, rows in self._found.items()}

    def visit(self, block: Block, ask: Ask | None = None) -> None:
        if not block.has_choice:
            return
        if len(self.tables) >= _MAX_PROBES:
            self.unfollowed = True
            return
        if ask and not (ask.ties or block.query.uses):
            ask = None
        if ask is None:
            if block in self._unasked:
                return
            self._unasked.add(block)
        if block.arms:
            self._set_operation(block, ask)
        elif block.wraps and ask is None:
            self.visit(block.inlets[0].block)
        elif block.wraps and ask and (passed := _passed_through(block, ask)):
            self.visit(block.inlets[0].block, passed)
        else:
            self._select(block, ask)

    def _set_operation(self, block: Block, ask: Ask | None) -> None:
        if block.narrows:
            outputs = {at: _column(f"{block.name}_{at}") for at in range(block.width)}
            names = ", ".join(piece.sql for piece in outputs.values())
            item = glued("(", block.query, f") AS {block.name}_rows({names})")
            found = self._find(item, (), list(outputs.values()), _context(block, ask, outputs), self.seeds)
            self.lacking |= not found and not ask
            ask = Ask(found, tuple((piece, at) for at, piece in outputs.items())) if found else ask
        for arm in block.arms:
            self.visit(arm, ask)

    def _select(self, block: Block, ask: Ask | None) -> None:
        context = _context(block, ask, block.row_outputs)
        if block.having and block.keys:
            context = self._groups(block, context) or context
        elif block.partition:
            context = self._partitions(block, context) or context
        self.visit_groups(block, context, ask)

    def visit_groups(self, block: Block, context: Context | None, ask: Ask | None = None) -> None:
        """Finds rows of a SELECT: those that the context names, or any."""
        columns = _kept(block)
        found = self._rows(block, block.conditions, columns, context)
        if found is None:
            self.unfollowed = True
            found = self._rows(block, block.simple_conditions, columns, context)
        if not found and context and ask:
            # Nothing there for the reader, as for NOT IN or one arm of a UNION. It should have rows all the same.
            if not block.query.uses:
                self.visit(block)
            return
        self.lacking |= found == []
        if not context or not block.aggregates:
            found = [*(found or ()), *self._branches(block, columns, context, found or ())]
        for table in found or ():
            self._serve(block)
            self._note(block, table)
            for inlet in block.inlets:
                if not inlet.is_numbered:
                    self.visit(inlet.block, Ask(table, tuple(tie for tie in inlet.ties if tie[0].uses)))
        for inlet in () if found else block.inlets:
            if not inlet.block.query.uses:
                self.visit(inlet.block)

    def _rows(
        self, block: Block, conditions: Sequence[Piece], columns: list[Piece], context: Context | None
    ) -> list[str] | None:
        """None if the SQL does not run here."""
        whole = block.aggregates or bool(block.partition)
        limit = self.most if context else max(1, self.seeds // len(block.froms or [None]))
        searches = [queries.ranked(item, conditions, columns, context, limit, whole) for item in block.froms]
        results = [result for query in searches if (result := self._keep(query))]
        return [table for table, rows in results if rows] if results else None

    def _branches(self, block: Block, columns: list[Piece], context: Context | None, found: Sequence[str]) -> list[str]:
        """Rows for the CASE and FILTER conditions that no row so far meets."""
        branches = block.branches[:_MAX_BRANCHES]
        if not found or not branches or context:
            return []
        tests = joined(", ", *(glued("bool_or(", branch, f") AS met{at}") for at, branch in enumerate(branches)))
        kept = self._keep(glued("SELECT ", tests, f" FROM {found[0]}"))
        met = self.prober.read(kept[0], "*")[0] if kept else [True] * len(branches)
        missed = [branch for branch, is_met in zip(branches, met, strict=True) if not is_met]
        few = max(1, self.seeds // 10)
        tables = [self._find(block.froms[-1], (*block.conditions, branch), columns, None, few) for branch in missed]
        return [table for table in tables if table]

    def _groups(self, block: Block, context: Context | None) -> Context | None:
        """The groups that pass HAVING, which only all of their rows together do."""
        kept = self._keep(queries.groups(block, context, self.most if context else self.seeds))
        self.unfollowed |= kept is None
        self.lacking |= kept is not None and not kept[1] and not context
        return queries.keyed(kept[0], block.keys) if kept and kept[1] and not block.query.uses else None

    def _partitions(self, block: Block, context: Context | None) -> Context | None:
        """A window sees a row's whole partition."""
        keys = queries.key_columns(block.partition)
        found = self._find(block.froms[-1], block.conditions, keys, context, self.seeds)
        return queries.keyed(found, block.partition) if found and not block.query.uses else None

    def _find(
        self, item: Piece, conditions: Sequence[Piece], columns: list[Piece], context: Context | None, limit: int
    ) -> str | None:
        kept = self._keep(queries.ranked(item, conditions, columns, context, limit, whole=False))
        return kept[0] if kept and kept[1] else None

    def _keep(self, query: Piece) -> tuple[str, int] | None:
        kept = self.prober.keep(query)
        self.tables += kept[:1] if kept else ()
        return kept

    def _serve(self, block: Block) -> None:
        self.served.add(block)
        for inlet in block.inlets:
            if inlet.is_numbered and inlet.block not in self.served:
                self._serve(inlet.block)

    def _note(self, block: Block, table: str) -> None:
        if not block.numbers:
            return
        turns: Counter[int] = Counter()
        for rank, *numbers in self.prober.read(table, ["rank", *block.numbers]):
            turns[rank] += 1
            for name, number in zip(block.numbers.values(), numbers, strict=True):
                if number is not None:
                    self._found[name].append((rank, turns[rank], number))


def _column(name: str) -> Piece:
    return Piece(name, frozenset([name]))


def _kept(block: Block) -> list[Piece]:
    """Row numbers, the values that the queries below will be asked for, and what branches test."""
    pieces = [*block.branches[:_MAX_BRANCHES]]
    for inlet in block.inlets:
        if inlet.block.has_choice and not inlet.is_numbered:
            pieces += [inlet.block.query, *(piece for piece, _ in inlet.ties)]
    return [_column(name) for name in (*block.numbers, *sorted(glued(*pieces).uses))]


def _passed_through(block: Block, ask: Ask) -> Ask | None:
    """The same ask of the block below. None if it takes a query to work that out."""
    below = {piece.sql: at for piece, at in block.inlets[0].ties}
    wanted = [(piece, block.row_outputs[at].sql) for piece, at in ask.ties if at in block.row_outputs]
    if block.aggregates or block.query.uses or any(name not in below for _, name in wanted):
        return None
    return replace(ask, ties=tuple((piece, below[name]) for piece, name in wanted))


def _context(block: Block, ask: Ask | None, outputs: dict[int, Piece]) -> Context | None:
    ties = [(piece, outputs[at]) for piece, at in ask.ties if at in outputs] if ask else []
    if ask is None or not (ties or block.query.uses):
        return None
    return queries.asked(ask.table, ties, block.query.uses)

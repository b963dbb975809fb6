"""Which rows a row of the sample needs beside it: its partners in joins and subqueries, and the rest of its group."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum

from gates.plane.sampling.blocks import Block, Piece
from gates.plane.sampling.tracing import Origin, Traced, Tracer

Traces = Mapping[Origin, Traced]


@dataclass(frozen=True)
class Key:
    table: str
    # SQL over the columns of its view.
    values: tuple[str, ...]
    condition: str = "true"


@dataclass(frozen=True)
class Link:
    """A row of `start` needs the rows of `end` that have the same key."""

    start: Key
    end: Key
    # One of them is enough.
    any_one: bool = False


class Kind(IntEnum):
    """In the order in which they are given room."""

    # An outer join or a subquery finds a partner. Without one, it makes a row that the data does not.
    PARTNER = 0
    # An inner join keeps its row. Only where a key has about one partner, or its own table would lose many rows.
    LOOKUP = 1
    GROUP = 2
    ALL_PARTNERS = 3


@dataclass(frozen=True)
class Need:
    kind: Kind
    # Any one of these meets it, with all of its links.
    ways: tuple[tuple[Link, ...], ...]


@dataclass(frozen=True)
class _Edge:
    start: Origin
    end: Origin
    link: Link
    # For an outer join or a subquery: what a partner has to meet besides the key.
    condition: str | None = None


def needs_of(roots: Iterable[Block], large: Collection[str]) -> list[Need]:
    """The most pressing first. `large` are the tables that are not taken whole."""
    blocks = list(dict.fromkeys(block for root in roots for block in root.with_all_below()))
    finder = _Finder(Tracer(blocks), large)
    needs: list[Need] = []
    for block in blocks:
        with suppress(RecursionError):  # a chain of hundreds of models
            needs += finder.needs(block) if block.has_choice else ()
    return sorted(dict.fromkeys(need for need in needs if need.ways), key=lambda need: need.kind)


class _Finder:
    def __init__(self, tracer: Tracer, large: Collection[str]) -> None:
        self._tracer, self._large = tracer, large
        self._known: dict[Block, list[_Edge]] = {}

    def needs(self, block: Block) -> Iterator[Need]:
        has_outer_joins = len(block.froms) > 1
        for edge in self._edges(block):
            link = edge.link
            if edge.end.table not in self._large or (link.start == link.end and edge.condition in (None, "true")):
                continue
            if edge.condition is not None:
                yield Need(Kind.PARTNER, ((Link(link.start, replace(link.end, condition=edge.condition), True),),))
                if has_outer_joins or block.aggregates or (block.query.uses and block.partitions):
                    yield Need(Kind.ALL_PARTNERS, ((link,),))
            elif edge.start.table in self._large:
                yield Need(Kind.LOOKUP, ((link,),))
        for keys in (block.keys, *block.partitions):
            traced = [self._tracer.value(key) for key in keys]
            origins = list(dict.fromkeys(origin for each in traced for origin in each))
            # Any table of a join can lead to the whole group. Each arm of a UNION has a part of it.
            for anchors in [[origin] for origin in origins] if max(map(len, traced), default=0) > 1 else [origins]:
                yield Need(Kind.GROUP, tuple(filter(None, (self._group(block, traced, each) for each in anchors))))

    def _group(self, block: Block, keys: Sequence[Traces], anchor: Origin) -> tuple[Link, ...]:
        """The anchor's rows that agree on its part of the keys, and outwards from there all that is joined to them."""
        key = Key(anchor.table, tuple(sorted({each[anchor].sql for each in keys if anchor in each})))
        links, reached = [Link(key, key)], [anchor]
        edges = [edge for below in block.with_all_below() for edge in self._edges(below)]
        for origin in reached:
            for edge in edges:
                if edge.start == origin and edge.end not in reached:
                    if origin.table in self._large or edge.condition is not None:
                        links.append(edge.link)
                    elif origin == anchor:  # all of its rows are there, and only those with a partner make a group
                        links.append(Link(edge.link.end, edge.link.end))
                    else:
                        continue
                    reached.append(edge.end)
        return tuple(dict.fromkeys(link for link in links if link.end.table in self._large))

    def _edges(self, block: Block) -> list[_Edge]:
        if block not in self._known:
            self._known[block] = list(self._find_edges(block))
        return self._known[block]

    def _find_edges(self, block: Block) -> Iterator[_Edge]:
        value, output, owners = self._tracer.value, self._tracer.output, self._tracer.owners
        for match in block.matches:
            pairs = [(a, b) for pair in match.equal for a, b in (pair, pair[::-1]) if a.uses and b.uses]
            inner: list[tuple[Traces, Traces]] = []
            outer: list[tuple[Traces, Traces]] = []
            for start, end in pairs:
                is_own = [all(owners.get(name) is block for name in piece.uses) for piece in (start, end)]
                if match.optional and end.uses <= match.optional and not start.uses & match.optional:
                    outer.append((value(start), value(end)))
                elif not match.optional and is_own[1]:
                    (inner if is_own[0] else outer).append((value(start), value(end)))
            yield from self._paired(inner, None)
            yield from self._paired(outer, match.others)
        for inlet in block.inlets:
            if not inlet.in_from:
                yield from self._paired([(value(piece), output(inlet.block, at)) for piece, at in inlet.ties], ())
        if block.narrows:
            left, right = block.arms
            yield from self._paired([(output(left, at), output(right, at)) for at in range(block.width)], ())

    def _paired(self, pairs: Sequence[tuple[Traces, Traces]], conditions: Sequence[Piece] | None) -> Iterator[_Edge]:
        """Equalities between the same two tables make one key."""
        keys: dict[tuple[Origin, Origin], list[tuple[Traced, Traced]]] = {}
        for starts, ends in pairs:
            for start, ours in starts.items():
                for end, theirs in ends.items():
                    keys.setdefault((start, end), []).append((ours, theirs))
        for (start, end), parts in keys.items():
            own, other = zip(*sorted({(ours.sql, theirs.sql) for ours, theirs in parts}), strict=True)
            condition = None if conditions is None else self._condition(end, parts[0][1], conditions)
            yield _Edge(start, end, Link(Key(start.table, own), Key(end.table, other)), condition)

    def _condition(self, origin: Origin, key: Traced, conditions: Sequence[Piece]) -> str:
        # After an outer join, WHERE may ask for the very rows that have no partner.
        passed = [piece for block in key.through if len(block.froms) == 1 for piece in block.matches[0].others]
        traced = (self._tracer.value(piece).get(origin) for piece in (*conditions, *passed))
        return " AND ".join(sorted({each.sql for each in traced if each})) or "true"

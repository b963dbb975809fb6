"""How values and rows flow through one bound statement, as a graph from each of its parts to what it is made of."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from sqlglot import exp

from gates.impact.ordering import hides_ties, sees_order, takes_rows_by_place
from gates.sql.binder.bound import Bound, Field, Guess, Member, Merged, Output, Query, Referent, Source, Spread
from gates.sql.graph import components
from gates.sql.names import unparenthesized

# In a column's place: which rows the table has.
ROWS = ""
# In a column's place: the order of the table's rows. No column can have this name.
ORDER = "\0order"
# A table and its column. None: any of its columns or, where it is passed on unchanged, the one of the same name.
Input = tuple[str, str | None]
# With each input, whether it is computed with, as against passed on unchanged.
Inputs = dict[Input, bool]

_ROW_MAKERS = (exp.Explode, exp.Unnest, exp.GenerateSeries, exp.Inline)
_ROW_MAKER_WORDS = ("_to_table", "_elements", "_elements_text", "_each", "_each_text", "_keys", "_matches", "scripts")


@dataclass(frozen=True)
class Unknown:
    """A column of an open source or query, or with no name all such."""

    of: Source | Query
    name: str | None = None


@dataclass(frozen=True)
class Order:
    """The order of its rows. No engine promises to keep a subquery's or a table's, yet they mostly do."""

    of: Source | Query


@dataclass(frozen=True)
class _Everything:
    of: Source | Query


# A source or a query stands for its rows.
_Node = Referent | Source | Query | Unknown | Order | _Everything | Input
_Edges = Iterable[tuple[_Node, bool]]


def merge(parts: list[tuple[Inputs, bool]]) -> Inputs:
    parts = [part for part in parts if part[0]]
    if len(parts) == 1 and not parts[0][1]:
        return parts[0][0]
    merged: Inputs = {}
    for inputs, computed in parts:
        if computed:
            merged.update(dict.fromkeys(inputs, True))
        else:
            merged.update({each: was or merged.get(each, False) for each, was in inputs.items()})
    return merged


def _computed(nodes: Iterable[_Node]) -> _Edges:
    return [(node, True) for node in nodes]


class Graph:
    def __init__(self, bound: Bound, inlined: Callable[[Source], str | None]) -> None:
        self._bound, self._inlined = bound, inlined
        self._inputs: dict[_Node, Inputs] = {}
        self._edges: dict[_Node, list[tuple[_Node, bool]]] = {}
        self._sets = {output: query for query in bound.queries if query.kind == "set" for output in query.outputs}

    def inputs(self, node: _Node) -> Inputs:
        for group in components([node], self._needs, self._inputs):
            self._inputs.update({member: {} for member in group})
            # Only a recursive CTE goes round more than once.
            while self._settle(group) and len(group) > 1:
                pass
        return self._inputs[node]

    def _settle(self, group: list[_Node]) -> bool:
        grew = False
        for node in group:
            parts = [(self._inputs[other], computed) for other, computed in self._edges[node]]
            inputs = {node: False} if isinstance(node, tuple) else merge(parts)
            grew = grew or inputs != self._inputs[node]
            self._inputs[node] = inputs
        return grew

    def _needs(self, node: _Node) -> list[_Node]:
        self._edges[node] = list(self._edges_of(node))
        return [other for other, _ in self._edges[node]]

    def _edges_of(self, node: _Node) -> _Edges:
        match node:
            case Field():
                return self._field(node)
            case Output():
                return self._output(node)
            case Merged(side="FULL"):
                return _computed([node.left, node.right])
            case Merged():
                sides = {"LEFT": [node.left], "RIGHT": [node.right]}.get(node.side, [node.left, node.right])
                return [(side, False) for side in sides]
            case Guess():
                return [(candidate, False) for candidate in node.candidates]
            case Member():
                return [(node.of, True)]
            case Spread():
                return _computed([*node.columns, *map(Unknown, node.rest)])
            case Source():
                return _computed(self._source_rows(node))
            case Query():
                return _computed(_query_rows(self, node))
            case Unknown():
                return self._unknown(node.of, node.name)
            case Order():
                return _computed(self._order(node.of))
            case _Everything():
                known = node.of.fields if isinstance(node.of, Source) else node.of.outputs
                named = [column for column in known if not isinstance(column, Field) or not _is_blank(column)]
                return _computed([*named, *([Unknown(node.of)] if node.of.open else [])])
        return []

    def _table(self, source: Source) -> str | None:
        return source.table or self._inlined(source)

    def _field(self, column: Field) -> _Edges:
        source = column.source
        if table := self._table(source):
            name = column.output.name if column.output else column.column
            return [((table, name), name is None)]
        if column.output is not None:
            return [(column.output, False)]
        if column.inputs:
            return [(each, not column.kept) for each in column.inputs]
        if source.query is not None and column.column is None:
            return [(_Everything(source.query), True)]
        return self._unknown(source, column.column)

    def _unknown(self, owner: Source | Query, name: str | None) -> _Edges:
        if isinstance(owner, Query):
            if owner.kind == "set" and not owner.node.args.get("by_name"):
                return [(Unknown(owner.arms[0], name), False), *self._unpaired(owner)]
            parts: list[Source | Query] = [*owner.rest, *owner.arms]
            return [(Unknown(each, name), False) for each in parts if each.open]
        if table := self._table(owner):
            return [((table, name), False)]
        if owner.query is not None:
            return [(Unknown(owner.query, name), False)]
        return _computed([*self.used_in(owner.arguments), *map(_Everything, owner.inner)])

    def _unpaired(self, query: Query) -> _Edges:
        """With an open arm, any column of the right may be under any of the left."""
        return [] if isinstance(query.node, exp.Except) else [(_Everything(query.arms[1]), True)]

    def _output(self, output: Output) -> _Edges:
        if output.referent is not None:
            return [(output.referent, False)]
        if output.expression is not None:
            plain = self._bound.referent(unparenthesized(output.expression))
            if plain is not None and isinstance(unparenthesized(output.expression), exp.Column | exp.PositionalColumn):
                return [(plain, False)]
            return _computed(self.used_in([output.expression]))
        query = self._sets.get(output)
        arms = output.arms[:1] if query and isinstance(query.node, exp.Except) else output.arms
        edges: list[tuple[_Node, bool]] = [(arm, False) for arm in arms]
        if query and query.node.args.get("by_name"):
            edges += [(Unknown(arm, output.name), False) for arm in query.arms if arm.open]
        elif query and len(output.arms) == 1:
            edges += self._unpaired(query)
        return edges

    def _source_rows(self, source: Source) -> Iterator[_Node]:
        if table := self._table(source):
            yield table, ROWS
        elif source.query is not None:
            yield source.query
            if not source.open and any(map(_is_blank, source.fields)):  # CYCLE stops at a row that it has seen
                yield _Everything(source.query)
        yield from self.used_in(source.arguments)
        if source.inner and self.has_order_reader(source.node):
            yield from map(Order, source.inner)
        if not isinstance(source.node, exp.Subquery):  # a pivot groups by every column that it keeps
            yield from map(_Everything, source.inner)

    def used_in(self, expressions: Iterable[exp.Expr | None]) -> Iterator[_Node]:
        bound = self._bound
        pending, windows = [node for node in expressions if node is not None], set()
        while pending:
            node = pending.pop()
            if (referent := bound.referent(node)) is not None:
                yield referent
            elif (query := bound.query_of(node)) is not None:
                yield query
                if not isinstance(node.parent, exp.Exists):
                    yield _Everything(query)
                    yield from sort_keys(self, query)
                if isinstance(node.parent, exp.Array | exp.List):
                    yield Order(query)
            else:
                pending.extend(node.iter_expressions())
                if sees_order(bound, node) and (select := node.parent_select) and (around := bound.query_of(select)):
                    yield from map(Order, around.sources)
                if isinstance(node, exp.Window) and (base := bound.window(node)) and id(base) not in windows:
                    windows.add(id(base))
                    pending.append(base)

    def has_order_reader(self, pivot: exp.Expr) -> bool:
        if not isinstance(pivot, exp.Pivot):
            return isinstance(pivot, exp.MatchRecognize)
        calls = (*pivot.expressions, *(pivot.args.get("using") or ()))
        return any(sees_order(self._bound, part) for call in calls for part in call.walk())

    def _order(self, owner: Source | Query) -> Iterator[_Node]:
        if isinstance(owner, Query):
            yield from sort_keys(self, owner)
            if not hides_ties(self._bound, owner):
                yield from map(Order, owner.sources)
                yield from map(Order, owner.arms)
        elif table := self._table(owner):
            yield table, ORDER
        else:
            yield from map(Order, [owner.query] if owner.query else owner.inner)


def _is_blank(column: Field) -> bool:
    """A field that itself stands for everything in its source."""
    return column.source.query is not None and column.output is None and column.column is None


def sort_keys(graph: Graph, query: Query) -> Iterator[_Node]:
    order = query.node.args.get("order")
    yield from graph.used_in([order])
    if order and any(isinstance(key.this, exp.Var) for key in order.expressions):  # ORDER BY ALL
        yield _Everything(query)


def _query_rows(graph: Graph, query: Query) -> Iterator[_Node]:
    node, clauses = query.node, query.node.args
    yield from query.sources
    yield from query.arms
    if query.kind == "opaque":
        yield from map(_Everything, query.sources)
    if takes_rows_by_place(query) or graph.has_order_reader(node):
        yield from map(Order, query.sources)
    if query.kind == "set" and (clauses.get("distinct") or not isinstance(node, exp.Union)):
        yield from map(_Everything, query.arms)
    for join in query.joins:
        yield from graph.used_in([join.node.args.get("on"), join.node.args.get("match_condition")])
        yield from (side for column in join.merged for side in (column.left, column.right))
        if join.node.method == "NATURAL" and any(source.open for source in (*join.left, *join.right)):
            yield from map(_Everything, (*join.left, *join.right))
    yield from graph.used_in(clauses.get(key) for key in ("prewhere", "where", "group", "having", "qualify", "connect"))
    distinct = clauses.get("distinct") if query.kind == "select" else None
    if distinct:
        yield from graph.used_in([distinct]) if distinct.args.get("on") else [_Everything(query)]
    if clauses.get("limit") or clauses.get("offset") or (distinct and distinct.args.get("on")):
        yield Order(query)
        yield from graph.used_in([clauses.get("limit"), clauses.get("offset")])
    if query.kind == "select":
        yield from _rows_by_outputs(graph, query)


def _rows_by_outputs(graph: Graph, query: Query) -> Iterator[_Node]:
    group = query.node.args.get("group")
    if group and group.args.get("all"):
        yield from (each for each in query.outputs if not (each.expression and _aggregates(each.expression)))
        yield from map(Unknown, query.rest)
    for item in query.node.expressions:
        if not isinstance(item, exp.Column):
            yield from graph.used_in(part for part in _own_parts(item) if _makes_rows(part))


def _own_parts(expression: exp.Expr) -> Iterator[exp.Expr]:
    return expression.walk(prune=lambda part: isinstance(part, exp.Query))


def _aggregates(expression: exp.Expr) -> bool:
    return any(isinstance(part, exp.AggFunc) for part in _own_parts(expression))


def _makes_rows(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        return node.name.lower().endswith(_ROW_MAKER_WORDS)
    return isinstance(node, _ROW_MAKERS)

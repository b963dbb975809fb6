"""Bound statements to blocks. The result only chooses rows: it never runs in the place of an author's SQL."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from sqlglot import ErrorLevel, exp
from sqlglot.dialects.duckdb import DuckDB

from gates.plane.sampling import syntax
from gates.plane.sampling.blocks import Block, Inlet, Match, Piece, glued, joined
from gates.sql.binder.bound import Bound, Field, Join, Member, Merged, Output, Query, Referent, Source, Word

_UNKNOWN = Piece("unsupported")
_MAX_NUMBERS = 16
_CLAUSES = ("group", "having", "windows", "qualify", "order", "limit", "offset")


@dataclass(frozen=True)
class Readable:
    """A table that was extracted, or a model that is built."""

    # The position of each column, by name.
    positions: Mapping[str, int]
    # A table's view has the row's number, `n`, and then its columns under the names of outputs.
    view: str | None = None
    is_large: bool = False
    block: Block | None = None


@dataclass
class Translator:
    """For one statement."""

    bound: Bound
    readable: Callable[[str], Readable | None]
    # The project's own functions, which DuckDB lacks here.
    functions: Sequence[str]
    serial: Iterator[int] = field(default_factory=count)
    _blocks: dict[Query, Block] = field(default_factory=dict)
    _names: dict[Field, str] = field(default_factory=dict)
    # The blocks under construction, innermost last.
    _open: list[Block] = field(default_factory=list)

    def block(self, query: Query) -> Block:
        while query.kind == "wrapped":
            query = query.arms[0]
        if query not in self._blocks:
            block = self._blocks[query] = Block(f"b{next(self.serial)}", len(query.outputs))
            self._open.append(block)
            if query.kind == "select":
                self._select(query, block)
            elif query.kind == "set":
                self._set(query, block)
            elif query.kind == "values":
                rows = [self._piece(row) for row in query.node.expressions]
                block.query = glued("SELECT * FROM (VALUES ", joined(", ", *rows), f") AS v({_outputs(block.width)})")
            self._open.pop()
            below = [*block.arms, *(inlet.block for inlet in block.inlets)]
            block.has_choice = bool(block.numbers) or any(other.has_choice for other in below)
        return self._blocks[query]

    def _set(self, query: Query, block: Block) -> None:
        block.arms = tuple(map(self.block, query.arms))
        block.narrows = not isinstance(query.node, exp.Union)
        operator = f" {query.node.key.upper()}{'' if query.node.args.get('distinct') else ' ALL'} "
        block.query = joined(operator, *(glued("(", arm.query, ")") for arm in block.arms))

    def _select(self, query: Query, block: Block) -> None:
        node = query.node
        items = {source: self._item(source, block) for source in query.sources}
        own = {self._names[each] for source in query.sources for each in source.fields}
        joins = [(join, self._join_condition(join)) for join in query.joins if syntax.is_explicit(join.node)]
        written, matched = (_from(items, joins, keep_outer) for keep_outer in (True, False))
        block.froms = tuple(dict.fromkeys((matched, written))) if items else ()

        conditions = [part for part in syntax.conjuncts(node.args.get("where")) if not self._calls_own_function(part)]
        block.conditions = tuple(glued("(", self._piece(part), ")") for part in conditions)
        simple = [syntax.is_simple(part) for part in conditions]
        block.simple_conditions = tuple(piece for piece, keep in zip(block.conditions, simple, strict=True) if keep)

        block.matches = (self._match(conditions), *(each for join, _ in joins for each in self._join_matches(join)))
        block.early_filters = tuple(self._early_filters(items, block.matches)) if len(items) > 1 else ()

        outputs = [self._reference(output) for output in query.outputs]
        computed = [output.expression for output in query.outputs if output.expression]
        block.row_outputs = {
            position: piece
            for position, (piece, output) in enumerate(zip(outputs, query.outputs, strict=True))
            if piece.uses and (output.expression is None or syntax.is_of_one_row(output.expression))
        }
        self._grouping(node, block, computed)
        tail = [self._clause(key, node.args[key]) for key in _CLAUSES if node.args.get(key)]
        distinct = self._piece(node.args["distinct"]) if node.args.get("distinct") else ""
        named = joined(", ", *(glued(piece, f" AS o{position}") for position, piece in enumerate(outputs)))
        head = joined(" ", "SELECT", distinct, named)
        where = glued(" WHERE ", joined(" AND ", *block.conditions)) if block.conditions else ""
        rest = joined(" ", glued(" FROM ", written) if items else "", where, *tail)
        whole = glued(head, rest)
        block.query = replace(whole, uses=whole.uses - own)
        combines_rows = distinct or block.aggregates or any(each.find(exp.Window) for each in computed)
        asks = any(inlet.block.has_choice and not inlet.is_numbered for inlet in block.inlets)
        if 0 < len(block.numbers) <= _MAX_NUMBERS and not (combines_rows or asks or node.args.get("qualify")):
            numbered = glued(joined(", ", head, *block.numbers), rest)
            block.numbered = Block(f"{block.name}n", block.width, replace(numbered, uses=block.query.uses))
        filters = block.conditions or block.having or block.partition or block.branches
        block.has_join = len(items) + sum(not inlet.in_from for inlet in block.inlets) > 1
        block.wraps = len(items) == len(block.inlets) == 1 and block.inlets[0].in_from and not filters

    def _early_filters(self, items: Mapping[Source, Piece], matches: Sequence[Match]) -> Iterator[Piece]:
        conditions = dict.fromkeys(piece for match in matches for piece in match.others if piece.uses)
        for source, item in items.items():
            names = {self._names[each] for each in source.fields}
            if not item.uses and (own := [glued("(", each, ")") for each in conditions if each.uses <= names]):
                yield glued("SELECT count(*) FROM ", item, " WHERE ", joined(" AND ", *own))

    def _grouping(self, node: exp.Expr, block: Block, computed: list[exp.Expr]) -> None:
        group, having, qualify = (node.args.get(key) for key in ("group", "having", "qualify"))
        parts = [part for each in (*computed, *filter(None, [qualify])) for part in each.walk(prune=syntax.is_query)]
        windows = [part for part in parts if isinstance(part, exp.Window)]
        calls = [part for part in parts if isinstance(part, exp.AggFunc) and not syntax.is_windowed(part)]
        block.aggregates = bool(group or having or calls)
        if group and group.args.get("all"):
            block.keys = tuple(block.row_outputs.values())
        elif group:
            block.keys = tuple(map(self._piece, syntax.keys(group)))
        values = [value for each in (*computed, *filter(None, [group, having])) for value in syntax.row_values(each)]
        block.row_values = tuple(piece for piece in dict.fromkeys(map(self._piece, values)) if piece.uses)
        block.having = self._piece(having.this) if having else None
        partitions = [(self.bound.window(window) or window).args.get("partition_by") or [] for window in windows]
        block.partitions = tuple(dict.fromkeys(tuple(map(self._piece, keys)) for keys in partitions))
        if windows and not block.aggregates:
            block.partition = block.partitions[0]
        totals = filter(None, map(syntax.total, [*calls, *(syntax.aggregates(having) if having else ())]))
        block.totals = tuple(dict.fromkeys((self._piece(each[0]), self._counts(*each[1:])) for each in totals))
        tests = [part.this for part in parts if syntax.is_branch(part) and syntax.is_of_one_row(part.this)]
        block.branches = tuple(dict.fromkeys(glued("(", self._piece(test), ")") for test in tests))

    def _counts(self, value: exp.Expr | None, test: str, only: exp.Expr | None) -> Piece:
        counts = glued("(", self._piece(value), f") {test}") if value else "true"
        return glued("(", counts, *((" AND (", self._piece(only), ")") if only else ()), ")")

    def _match(self, conditions: Sequence[exp.Expr]) -> Match:
        plain = [part for part in conditions if syntax.is_of_one_row(part) and not self._calls_own_function(part)]
        equal = [part for part in plain if isinstance(part, exp.EQ | exp.NullSafeEQ)]
        pairs = tuple((self._piece(part.this), self._piece(part.expression)) for part in equal)
        return Match(pairs, tuple(map(self._piece, plain)))

    def _join_matches(self, join: Join) -> list[Match]:
        match = self._match(syntax.conjuncts(join.node.args.get("on")))
        merged = ((self._reference(each.left), self._reference(each.right)) for each in join.merged)
        match = replace(match, equal=(*match.equal, *merged))
        sides = {"LEFT": [join.right], "RIGHT": [join.left], "FULL": [join.right, join.left]}
        optional = sides.get("LEFT" if join.node.kind == "ANTI" else join.node.side, [()])
        names = ([self._names[each] for source in side for each in source.fields] for side in optional)
        return [replace(match, optional=frozenset(side)) for side in names]

    def _clause(self, key: str, clause: Any) -> Piece:
        return glued("WINDOW ", joined(", ", *map(self._piece, clause))) if key == "windows" else self._piece(clause)

    def _item(self, source: Source, block: Block) -> Piece:
        alias = f"s{next(self.serial)}"
        names = [f"{alias}_{position}" for position in range(len(source.fields))]
        self._names |= dict(zip(source.fields, names, strict=True))
        if source.kind == "function":
            return self._function(source, f"{alias}({', '.join(names)})")
        table = self.readable(source.table) if source.table else None
        inner = self.block(source.query) if source.query else table.block if table else None
        positions: Sequence[int | None] = range(len(names))
        if table:
            positions = [table.positions.get(each.column or "") for each in source.fields]
        columns = [f"{'NULL' if at is None else f'o{at}'} AS {name}" for at, name in zip(positions, names, strict=True)]
        if table and table.view:
            placed = zip(names, positions, strict=True)
            block.columns |= {name: (source.table or "", at) for name, at in placed if at is not None}
            if table.is_large and source.table:
                block.numbers[f"{alias}_n"] = source.table
            return Piece(f"(SELECT n AS {alias}_n, {', '.join(columns)} FROM {table.view}) AS {alias}")
        if inner is None:
            return _UNKNOWN
        if source.kind != "recursion":
            ties = [
                (Piece(name, frozenset([name])), at)
                for at, name in zip(positions, names, strict=True)
                if at is not None
            ]
            block.inlets.append(Inlet(inner, tuple(ties), in_from=True, is_numbered=inner.numbered is not None))
            if inner.numbered:
                for at, (number, name) in enumerate(inner.numbers.items()):
                    columns.append(f"{number} AS {alias}_n{at}")
                    block.numbers[f"{alias}_n{at}"] = name
                inner = inner.numbered
        read = glued("(", inner.query, ")") if inner.query.uses else Piece(inner.name, reads=frozenset([inner]))
        return glued(f"(SELECT {', '.join(columns)} FROM ", read, f") AS {alias}")

    def _function(self, source: Source, alias: str) -> Piece:
        call = source.node.find(exp.Unnest, exp.Explode, exp.GenerateSeries)
        if call is None:
            return _UNKNOWN
        name = "generate_series" if isinstance(call, exp.GenerateSeries) else "unnest"
        ordinality = " WITH ORDINALITY" if len(source.fields) > 1 else ""
        arguments = [each for each in call.iter_expressions() if each.arg_key not in ("alias", "offset")]
        return glued(f"{name}(", joined(", ", *map(self._piece, arguments)), f"){ordinality} AS {alias}")

    def _join_condition(self, join: Join) -> Piece:
        equal = [glued(self._reference(each.left), " = ", self._reference(each.right)) for each in join.merged]
        written = [part for part in syntax.conjuncts(join.node.args.get("on")) if not self._calls_own_function(part)]
        return joined(" AND ", "true", *equal, *(glued("(", self._piece(part), ")") for part in written))

    def _reference(self, referent: Referent | None) -> Piece:
        if isinstance(referent, Field) and referent in self._names:
            return Piece(self._names[referent], frozenset([self._names[referent]]))
        if isinstance(referent, Output):
            return self._piece(referent.expression) if referent.expression else self._reference(referent.referent)
        if isinstance(referent, Merged):
            sides = {"FULL": (referent.left, referent.right), "RIGHT": (referent.right,)}.get(
                referent.side, (referent.left,)
            )
            pieces = [self._reference(side) for side in sides]
            return glued("coalesce(", joined(", ", *pieces), ")") if len(pieces) > 1 else pieces[0]
        if isinstance(referent, Member):
            return glued(
                "(", self._reference(referent.of), ")", *(f".{exp.to_identifier(p, True).sql()}" for p in referent.path)
            )
        return _UNKNOWN

    def _piece(self, node: exp.Expr) -> Piece:
        inner: list[Piece] = []
        sql = self._copy(node, inner).sql(DuckDB, copy=False, unsupported_level=ErrorLevel.IGNORE)
        return replace(glued(*inner), sql=sql)

    def _copy(self, node: Any, inner: list[Piece]) -> Any:
        if isinstance(node, list):
            return [self._copy(each, inner) for each in node]
        if not isinstance(node, exp.Expr):
            return node
        referent, query = self.bound.referent(node), self.bound.query_of(node)
        if referent is not None and not isinstance(referent, Word):
            inner.append(piece := self._reference(referent))
            if piece.sql in piece.uses:
                return exp.column(piece.sql)
            return exp.Paren(this=exp.Var(this=piece.sql))
        if query is not None and not isinstance(node, exp.Subquery | exp.Paren):
            inner.append(self._subquery(node, self.block(query)))
            # An Any or All puts parentheses only around what it knows to be a query.
            return exp.Var(this=f"({inner[-1].sql})" if isinstance(node.parent, exp.Any | exp.All) else inner[-1].sql)
        if isinstance(node, exp.Anonymous) and node.name.lower() in self.functions:
            return exp.Null()
        return type(node)(**{key: self._copy(value, inner) for key, value in node.args.items()})

    def _subquery(self, node: exp.Expr, block: Block) -> Piece:
        reader = self._open[-1]
        if all(inlet.block is not block for inlet in reader.inlets):
            compared = syntax.compared_with(node)
            ties = map(self._piece, compared) if all(map(syntax.is_of_one_row, compared)) else ()
            reader.inlets.append(Inlet(block, tuple((piece, at) for at, piece in enumerate(ties))))
        return block.query

    def _calls_own_function(self, node: exp.Expr) -> bool:
        calls = (part for part in node.walk(prune=syntax.is_query) if isinstance(part, exp.Anonymous))
        return any(call.name.lower() in self.functions for call in calls)


def _from(items: Mapping[Source, Piece], joins: Sequence[tuple[Join, Piece]], keep_outer: bool) -> Piece:
    groups = dict(items)
    for join, condition in joins:
        left, right = ([groups.pop(source) for source in side if source in groups] for side in (join.left, join.right))
        side = (join.node.side or ("LEFT" if join.node.kind == "ANTI" else "")) if keep_outer else ""
        both = joined(f" {side} JOIN ", joined(" CROSS JOIN ", *left), joined(" CROSS JOIN ", *right))
        groups[join.left[0]] = glued("(", both, " ON ", condition, ")")
    return joined(", ", *(groups[source] for source in items if source in groups))


def _outputs(width: int) -> str:
    return ", ".join(f"o{position}" for position in range(width))

"""One way in which a statement gives a row: a slot for each reading of a table, and what must hold of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from gates.examples.formula import (
    COPIES,
    HERE,
    Absent,
    All,
    Cell,
    Condition,
    Either,
    Formula,
    Loosely,
    Present,
    Slot,
    Term,
    equal,
    gathered,
    term_of,
)
from gates.examples.terms import CellNames, over_copies, written
from gates.plane.sampling import syntax
from gates.sql.binder.bound import Bound, Field, Join, Member, Merged, Output, Query, Referent, Source, Spread, Word
from gates.sql.names import unparenthesized

# A CTE is unfolded once for each reading, which can double at every level.
_MOST_QUERIES = 300
_UNKNOWN = Term("NULL")
# Parts of an expression that get a term of their own.
_WHOLE = (exp.AggFunc, exp.Window, exp.Filter, exp.WithinGroup, exp.Case, exp.Query, exp.IgnoreNulls, exp.RespectNulls)


@dataclass(frozen=True)
class Row:
    outputs: Sequence[Term] = ()
    need: Formula = field(default_factory=All)
    slots: tuple[Slot, ...] = ()


@dataclass
class _Frame:
    """One SELECT, while it is unfolded."""

    here: Term = _UNKNOWN
    terms: dict[int, Term] = field(default_factory=dict)
    subqueries: dict[Query, Row] = field(default_factory=dict)


class Unfolded:
    """`arm` chooses among the arms of each union. `first` is a slot for the first reading of its table."""

    def __init__(self, bound: Bound, names: CellNames, arm: int = 0, first: Slot | None = None) -> None:
        self._bound, self._names, self._arm = bound, names, arm
        self._readings = Counter({first.table: first.number} if first else {})
        self._fields: dict[Field, Term] = {}
        self._frames: list[_Frame] = []
        self._open: list[Query] = []
        self._queries = 0
        self.slots: list[Slot] = []
        # Those of subqueries. The rows of the query around one may serve it too.
        self.inner_slots: set[Slot] = set()
        # What chooses among values or rows, and need not hold: the way to each WHEN, a FILTER, a LIMIT.
        self.branches: list[Formula] = []
        # What it groups or partitions by; and what else decides its result, such as the order of a window.
        self.keys: list[Term] = []
        self.terms: list[Term] = []
        self.most_arms = 1
        self.row = self._query(bound.query)

    def _query(self, query: Query | None) -> Row:
        self._queries += 1
        if query is None or query.kind == "opaque" or query in self._open or self._queries > _MOST_QUERIES:
            return Row()
        start = len(self.slots)
        self._open.append(query)
        self._frames.append(_Frame())
        if query.kind == "select":
            outputs, need = self._select(query)
        elif query.kind == "values":
            outputs, need = [self._term(each.arms[0].node) if each.arms else _UNKNOWN for each in query.outputs], All()
        else:
            outputs, need = self._set(query)
        self._limit(query.node)
        self._frames.pop()
        self._open.pop()
        return Row(outputs, need, tuple(self.slots[start:]))

    def _set(self, query: Query) -> tuple[Sequence[Term], Formula]:
        if query.kind == "wrapped" or isinstance(query.node, exp.Union):
            arms = list(_arms(query))
            self.most_arms = max(self.most_arms, len(arms))
            row = self._query(arms[self._arm % len(arms)])
            self.terms += row.outputs if query.node.args.get("distinct") else ()
            return row.outputs, row.need
        left, right = map(self._query, query.arms)
        match = All((right.need, *map(equal, left.outputs, right.outputs)))
        return left.outputs, All((left.need, _unless(right, match) if isinstance(query.node, exp.Except) else match))

    def _select(self, query: Query) -> tuple[Sequence[Term], Formula]:
        node, frame = query.node, self._frames[-1]
        rows = {source: self._source(source) for source in query.sources}
        if slots := [slot for row in rows.values() for slot in row.slots]:
            frame.here = self._names.term(Cell(slots[0], HERE))
        for join in query.joins:
            self._join(join, rows)
        filters = [
            self._formula(clause.this) for key in ("qualify", "having", "where") if (clause := node.args.get(key))
        ]
        asked = set(frame.subqueries)
        outputs = [self._reference(output) for output in query.outputs]
        self.terms += outputs if node.args.get("distinct") else ()
        self._note_keys(node, outputs)
        beside = (_if_any(row) for subquery, row in frame.subqueries.items() if subquery not in asked)
        # A filter comes first, since it may decide whether an outer join finds a partner.
        return outputs, All((*filters, *(row.need for row in rows.values()), *beside))

    def _source(self, source: Source) -> Row:
        if source.kind == "table" and source.table:
            slot = Slot(source.table, self._readings[source.table])
            self._readings[source.table] += 1
            self.slots.append(slot)
            outputs = [self._names.term(Cell(slot, each.column or "")) for each in source.fields]
            row = Row(outputs, Present(slot), (slot,))
        elif source.kind == "derived":
            inner = [self._source(each) for each in source.inner]
            outputs = [self._derived(each) for each in source.fields]
            row = Row(outputs, All(tuple(each.need for each in inner)), tuple(s for each in inner for s in each.slots))
        else:
            self.terms += map(self._term, source.arguments)
            # A CTE that reads itself starts from its first arm.
            starts = source.kind == "recursion" and source.query and source.query.arms
            row = self._query(next(_arms(source.query)) if starts and source.query else source.query)
        self._fields.update(dict.fromkeys(source.fields, _UNKNOWN))
        self._fields.update(zip(source.fields, row.outputs, strict=False))
        return row

    def _derived(self, column: Field) -> Term:
        inputs = list(map(self._reference, column.inputs))
        return inputs[0] if column.kept and inputs else gathered(inputs)

    def _join(self, join: Join, rows: dict[Source, Row]) -> None:
        """Puts one row in the place of those of its two sides."""
        left, right = (_together([rows.pop(each) for each in side if each in rows]) for side in (join.left, join.right))
        on = [equal(self._reference(each.left), self._reference(each.right)) for each in join.merged]
        written_on = join.node.args.get("on")
        match = All((left.need, right.need, *on, *([self._formula(written_on)] if written_on else [])))
        ways: list[Formula] = [match]
        if join.node.side in ("LEFT", "FULL") or join.node.kind == "ANTI":
            ways.append(All((Absent(right.slots), left.need)))
        if join.node.side in ("RIGHT", "FULL"):
            ways.append(All((Absent(left.slots), right.need)))
        need = Either(tuple(ways[::-1] if join.node.kind == "ANTI" else ways)) if len(ways) > 1 else match
        rows[join.left[0]] = Row((), need, left.slots + right.slots)

    def _note_keys(self, node: exp.Expr, outputs: Sequence[Term]) -> None:
        group, distinct, order = (node.args.get(key) for key in ("group", "distinct", "order"))
        if group and group.args.get("all"):
            self.keys += (each for each in outputs if each.cell)
        for keys in filter(None, (group, distinct and distinct.args.get("on"))):
            self.keys += map(self._term, syntax.keys(keys))
        self.terms += map(self._term, order.expressions if order else ())

    def _limit(self, node: exp.Expr) -> None:
        for clause in filter(None, (node.args.get("limit"), node.args.get("offset"))):
            if (count := clause.args.get("expression") or clause.args.get("count")) and count.is_number:
                self.branches.append(Condition(term_of("{} <= {}", self._names.term(COPIES), self._term(count))))

    def _formula(self, node: exp.Expr, holds: bool = True) -> Formula:
        node = unparenthesized(node)
        if isinstance(node, exp.Not):
            return self._formula(node.this, not holds)
        if isinstance(node, exp.And | exp.Or):
            parts = tuple(self._formula(part, holds) for part in node.flatten())
            return All(parts) if isinstance(node, exp.And) == holds else Either(parts)
        if found := self._match(node):
            return found[1] if holds else _unless(*found)
        if isinstance(node, exp.EQ) and holds:
            condition = equal(self._term(node.this), self._term(node.expression))
        else:
            condition = Condition(self._term(node) if holds else term_of("NOT ({})", self._term(node)))
        queries = (self._bound.query_of(part) for part in node.walk(prune=syntax.is_query) if syntax.is_query(part))
        scalars = [_if_any(self._subquery(query)) for query in queries if query]
        return All((condition, *scalars)) if scalars else condition

    def _match(self, node: exp.Expr) -> tuple[Row, Formula] | None:
        """For EXISTS and IN: the subquery's row, and what makes it a match."""
        asked = node.this if isinstance(node, exp.Exists) else isinstance(node, exp.In) and node.args.get("query")
        if not asked or not (query := self._bound.query_of(asked)):
            return None
        row = self._subquery(query)
        if isinstance(node, exp.Exists):
            return row, row.need
        # One NULL among them makes NOT IN drop every row.
        self.branches += (All((Condition(term_of("({}) IS NULL", each)), row.need)) for each in row.outputs)
        sought = node.this.expressions if isinstance(node.this, exp.Tuple) else [node.this]
        return row, All((*map(equal, map(self._term, sought), row.outputs), row.need))

    def _subquery(self, query: Query) -> Row:
        known = self._frames[-1].subqueries
        if query not in known:
            known[query] = self._query(query)
            self.inner_slots.update(known[query].slots)
        return known[query]

    def _term(self, node: exp.Expr) -> Term:
        known, node = self._frames[-1].terms, unparenthesized(node)
        if id(node) not in known:
            known[id(node)] = self._special(node) or written(node, self._part)
            self._note_branches(node)
        return known[id(node)]

    def _part(self, node: exp.Expr) -> Term | None:
        has_term = self._bound.referent(node) or isinstance(node, _WHOLE) or _asks_a_query(node)
        return self._term(node) if has_term and not isinstance(self._bound.referent(node), Word) else None

    def _special(self, node: exp.Expr) -> Term | None:
        if (referent := self._bound.referent(node)) and not isinstance(referent, Word):
            return self._reference(referent)
        if found := self._match(node):
            self.branches.append(found[1])
            here = self._names.term(Cell(found[0].slots[0], HERE)) if found[0].slots else _UNKNOWN
            return term_of("{} IS NOT NULL", here)
        if syntax.is_query(node):
            query = self._bound.query_of(node)
            return next(iter(self._subquery(query).outputs), _UNKNOWN) if query else _UNKNOWN
        if isinstance(node, exp.Any | exp.All) and syntax.is_query(node.this):
            return self._term(node.this)
        if isinstance(node, exp.Window):
            for window in filter(None, (node, self._bound.window(node))):
                self.keys += map(self._term, window.args.get("partition_by") or ())
                self.terms += map(self._term, order.expressions if (order := window.args.get("order")) else ())
        if isinstance(node, exp.Order):
            self.terms += map(self._term, node.expressions)
        return over_copies(node, self._term, self._frames[-1].here, self._names)

    def _note_branches(self, node: exp.Expr) -> None:
        if isinstance(node, exp.Filter):
            self.branches.append(self._formula(node.expression.this))
        elif isinstance(node, exp.Case):
            earlier: list[Formula] = []
            for when in node.args["ifs"]:
                test = equal(self._term(node.this), self._term(when.this)) if node.this else self._formula(when.this)
                self.branches.append(All((test, *earlier[-8:])))
                earlier.append(
                    Condition(term_of("({}) IS NOT TRUE", self._term(when.this))) if not node.this else All()
                )

    def _reference(self, referent: Referent | None) -> Term:
        if isinstance(referent, Field):
            return self._fields.get(referent, _UNKNOWN)
        if isinstance(referent, Output):
            return self._term(referent.expression) if referent.expression else self._reference(referent.referent)
        if isinstance(referent, Merged):
            left, right = self._reference(referent.left), self._reference(referent.right)
            return {"FULL": term_of("coalesce({}, {})", left, right), "RIGHT": right}.get(referent.side, left)
        if isinstance(referent, Spread):
            return gathered(map(self._reference, referent.columns))
        return gathered([self._reference(referent.of)]) if isinstance(referent, Member) else _UNKNOWN


def _asks_a_query(node: exp.Expr) -> bool:
    quantified = isinstance(node, exp.Exists | exp.Any | exp.All) and syntax.is_query(node.this)
    return quantified or (isinstance(node, exp.In) and bool(node.args.get("query")))


def _arms(query: Query) -> Iterator[Query]:
    waiting = list(query.arms[::-1])
    while waiting:
        arm = waiting.pop()
        if arm.kind == "set" and isinstance(arm.node, exp.Union):
            waiting += arm.arms[::-1]
        else:
            yield arm


def _together(rows: Sequence[Row]) -> Row:
    return Row((), All(tuple(row.need for row in rows)), tuple(slot for row in rows for slot in row.slots))


def _if_any(row: Row) -> Formula:
    return Either((row.need, Absent(row.slots)))


def _unless(row: Row, match: Formula) -> Formula:
    return Either((Absent(row.slots), Loosely((match,))))

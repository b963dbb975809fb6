"""A query as its rows and a term for each column. Subqueries and CTEs leave no trace of their own."""

from collections.abc import Callable

from sqlglot import exp

from gates.impact.equivalence.constants import exact_value
from gates.impact.equivalence.expressions import Expressions
from gates.impact.equivalence.functions import FunctionKind
from gates.impact.equivalence.grouping import group, key_sets
from gates.impact.equivalence.query_use import QueryUse, Relation, Side, has_only, require_only
from gates.impact.equivalence.rows import Frame
from gates.impact.equivalence.sources import FromClause
from gates.impact.equivalence.synonyms import as_text
from gates.impact.equivalence.terms import NotUnderstood, Term
from gates.sql.binder.bound import Query

_RESULT = frozenset({"with_", "order", "limit", "offset"})
_SELECT = _RESULT | {"expressions", "from_", "joins", "where", "group", "having", "qualify", "windows", "distinct"}


def relation_of(side: Side, query: Query, frame: Frame, outer: QueryUse | None) -> Relation:
    frame.terms.spend()
    side.uses[query] += 1
    scope = QueryUse(side, query, frame, outer, frame.one_row())
    if (clause := query.node.args.get("with_")) is not None:
        require_only(clause, {"expressions", "recursive"}, "WITH")
        for cte in clause.expressions:
            require_only(cte, {"this", "alias", "materialized"}, "a CTE")
    if query.kind == "select":
        return _select(scope, Expressions(scope))
    if query.kind == "opaque" or query.open:
        raise NotUnderstood("the columns of a part of it are not known")
    recursive = any(source.kind == "recursion" and source.query is query for source in side.bound.sources.values())
    columns = _recursive(scope) if recursive else _STACKED[query.kind](scope)
    for output, term in zip(query.outputs, columns, strict=True):
        scope.outputs[output] = side.logic.kinds.note(term, output.type, maybe_row=output.type is None)
    _sort_and_limit(scope, Expressions(scope))
    return Relation(scope.rows, columns)


def _select(scope: QueryUse, expressions: Expressions) -> Relation:
    query, node, frame = scope.query, scope.query.node, scope.frame
    require_only(node, _SELECT, "a SELECT")
    if any(isinstance(item, exp.Aliases) or item.find(exp.Columns) for item in node.expressions):
        raise NotUnderstood("an item of a select list gives several columns")

    def keep(clause: str) -> None:
        if condition := node.args.get(clause):
            scope.rows = frame.filtered(scope.rows, expressions.holds(condition.this))

    sources = FromClause(scope, expressions)
    scope.rows = sources.rows()
    keep("where")
    # Only a call after this point can change the number of rows.
    scope.reshaping.clear()
    group(scope, expressions)
    keep("having")
    columns = [expressions.output(output) for output in query.outputs]
    if scope.literal and scope.groups:
        kinds = scope.side.logic.kinds
        columns = [kinds.like(frame.terms.make("key", scope.groups.items, each), each) for each in columns]
    keys, firsts = sort_keys(scope, expressions), distinct_on(scope, expressions)
    keep("qualify")
    if scope.reshaping and _may_be_reshaped(scope):
        scope.rows = frame.stage("reshaped", scope.rows, frozenset(scope.reshaping))
    if firsts:
        scope.rows = frame.stage("first of each", scope.rows, firsts, keys, scope.ties())
    elif node.args.get("distinct"):
        _without_repeats(scope, columns)
    _sort_and_limit(scope, expressions, keys)
    return Relation(scope.rows, columns, _other_columns(scope, sources))


def _may_be_reshaped(scope: QueryUse) -> bool:
    """A function that is not known may return a set or, where nothing says otherwise, be an aggregate."""
    if not scope.side.logic.kinds.semantics.no_sets_in_select:
        return True

    def is_plain(node: exp.Expr | None) -> bool:
        if node is None or isinstance(node, exp.Column):
            return True
        if isinstance(node, exp.Query) or scope.side.function_kind(node) is not FunctionKind.SCALAR:
            return False
        return any(map(is_plain, node.iter_expressions()))

    return not (scope.groups or scope.query.open or any(is_plain(each.expression) for each in scope.query.outputs))


def _other_columns(scope: QueryUse, sources: FromClause) -> Callable[[str], Term] | None:
    """The columns of `*` over tables that are not known, by name."""
    query, terms = scope.query, scope.frame.terms
    if not query.open:
        return None
    others = [sources.other(source) for source in query.rest]
    stars = [item.find(exp.Star) for item in query.node.expressions if item.is_star]
    if None in others or not all(star and has_only(star, set()) for star in stars):
        raise NotUnderstood("it is not known which columns `*` stands for")

    def column(name: str) -> Term:
        candidates = [other(name) for other in others if other]
        return candidates[0] if len(candidates) == 1 else terms.make("one of", name, *candidates)

    return column


def distinct_on(scope: QueryUse, expressions: Expressions) -> frozenset[Term]:
    clause = scope.query.node.args.get("distinct")
    if clause is None:
        return frozenset()
    require_only(clause, {"on"}, "DISTINCT")
    on = clause.args.get("on")
    return frozenset(map(expressions.term, on.expressions if isinstance(on, exp.Tuple) else [on] if on else []))


def _without_repeats(scope: QueryUse, columns: list[Term]) -> None:
    if scope.query.open:
        raise NotUnderstood("DISTINCT is over columns that are not known")
    scope.rows = scope.frame.stage("groups", scope.rows, key_sets(scope, [frozenset(columns)]))


def sort_keys(scope: QueryUse, expressions: Expressions) -> tuple[Term, ...]:
    clause = scope.query.node.args.get("order")
    if clause is None:
        return ()
    require_only(clause, {"expressions"}, "ORDER BY")
    first = clause.expressions[0]
    if not isinstance(first.this, exp.Var):
        return tuple(map(expressions.term, clause.expressions))
    if first.this.name.upper() != "ALL" or len(clause.expressions) > 1 or scope.query.open:
        raise NotUnderstood("its sort keys are not certain")
    return tuple(expressions.windows.sort_key(first, expressions.output(each)) for each in scope.query.outputs)


def limit_of(scope: QueryUse, expressions: Expressions) -> tuple[Term | None, Term | None, tuple[str, ...]]:
    """How many rows it keeps, how many it skips, and options such as WITH TIES."""
    limit, offset = (scope.query.node.args.get(key) for key in ("limit", "offset"))
    count, options = None, ()
    if limit:
        require_only(limit, {"expression", "count", "direction", "limit_options"}, "LIMIT")
        amount = limit.args.get("expression") or limit.args.get("count")
        if not (isinstance(amount, exp.Var) and amount.name.upper() == "ALL"):
            count = expressions.term(amount) if amount else scope.frame.terms.make("number", "1")
        chosen = limit.args.get("limit_options")
        options = tuple(key for key, value in chosen.args.items() if value and key != "rows") if chosen else ()
    skipped = None
    if offset:
        require_only(offset, {"expression"}, "OFFSET")
        skipped = expressions.term(offset.expression)
        skipped = None if exact_value(skipped) == 0 else skipped
    return count, skipped, options


def _sort_and_limit(scope: QueryUse, expressions: Expressions, keys: tuple[Term, ...] | None = None) -> None:
    keys = sort_keys(scope, expressions) if keys is None else keys
    count, skipped, options = limit_of(scope, expressions)
    if count or skipped:
        scope.rows = scope.frame.stage("limit", scope.rows, keys, count, skipped, options, scope.ties())
    elif keys:
        # A reader may see the order, though no engine promises it.
        scope.rows = scope.frame.stage("sorted", scope.rows, keys)


def _set_operation(scope: QueryUse) -> list[Term]:
    side, query, frame, terms = scope.side, scope.query, scope.frame, scope.frame.terms
    require_only(query.node, _RESULT | {"this", "expression", "distinct", "by_name"}, "a set operation")
    arms = [relation_of(side, arm, frame, scope.outer) for arm in query.arms]
    label = frame.label("set operation")
    columns = []
    for output in query.outputs:
        cells = [
            [term for each, term in zip(arm.outputs, relation.columns, strict=True) if each in output.arms]
            for arm, relation in zip(query.arms, arms, strict=True)
        ]
        columns.append(_stacked(scope, label, [cell[0] if cell else side.logic.null for cell in cells]))
    compared = None if isinstance(query.node, exp.Union) else frozenset(columns)
    distinct = bool(query.node.args.get("distinct"))
    inputs = tuple(arm.rows.term(terms) for arm in arms)
    item = terms.make(query.node.key, label, inputs, compared, compared is not None and distinct)
    scope.rows = frame.single(item, *(each for arm in arms for each in arm.rows.labels), label)
    if distinct and compared is None:
        _without_repeats(scope, columns)
    return columns


def _stacked(scope: QueryUse, label: Term, cells: list[Term]) -> Term:
    logic = scope.side.logic
    if logic.kinds.among(cells) <= {"string", "text"}:
        cells = [as_text(logic, cell) for cell in cells]
    return logic.terms.make("column", label, tuple(cells))


def _recursive(scope: QueryUse) -> list[Term]:
    """Each column may feed every other, so they stand or fall together."""
    terms = scope.frame.terms
    label = scope.side.recursions[scope.query] = scope.frame.label("recursion")
    columns = _STACKED[scope.query.kind](scope)
    item = terms.make("recursion", label, scope.rows.term(terms), tuple(columns))
    scope.rows = scope.frame.single(item, *scope.rows.labels, label)
    return [terms.make("column", label, position) for position in range(len(columns))]


def _values(scope: QueryUse) -> list[Term]:
    node, expressions = scope.query.node, Expressions(scope)
    require_only(node, _RESULT | {"expressions", "alias", "joins"}, "VALUES")
    label = scope.frame.label("values")
    scope.rows = scope.frame.single(scope.frame.terms.make("values", label, len(node.expressions)), label)
    cells = ([expressions.term(cell.node) for cell in output.arms] for output in scope.query.outputs)
    columns = [_stacked(scope, label, column) for column in cells]
    if scope.reshaping:
        scope.rows = scope.frame.stage("reshaped", scope.rows, frozenset(scope.reshaping))
    return columns


def _wrapped(scope: QueryUse) -> list[Term]:
    require_only(scope.query.node, _RESULT | {"this", "alias"}, "a subquery")
    inner = relation_of(scope.side, scope.query.arms[0], scope.frame, scope.outer)
    if any(scope.query.arms[0].node.args.get(key) for key in ("order", "limit", "offset")):
        # PostgreSQL merges the clauses inside the parentheses with those after them.
        raise NotUnderstood("it sorts or limits both inside and after parentheses")
    scope.rows = inner.rows
    return inner.columns


_STACKED = {"set": _set_operation, "values": _values, "wrapped": _wrapped}

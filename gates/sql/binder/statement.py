"""Queries: SELECT, set operations, VALUES and their CTEs."""

from collections.abc import Mapping

from sqlglot import exp

from gates.profiles import profile_of
from gates.project.model import Relation
from gates.sandbox.budget import BudgetSpent
from gates.sql.binder.bound import Bound, Field, Output, Query, Shape, Source
from gates.sql.binder.context import Context, Cte
from gates.sql.binder.expressions import bind_expression
from gates.sql.binder.joins import FromClause
from gates.sql.binder.keys import bind_keys
from gates.sql.binder.outputs import bind_outputs
from gates.sql.binder.scope import Namespace, Scope
from gates.sql.binder.set_operations import combine, value_rows
from gates.sql.binder.sources import alias_of, column_list, report_long_list
from gates.sql.coercion import agreed_type
from gates.sql.indirect import indirect_reads
from gates.sql.names import TableNames
from gates.sql.parse import Parsed

# Each `select * from t, t` doubles them. No engine or warehouse takes as many.
MAX_OUTPUTS = 20_000
_FILTERS = {"prewhere": "where", "where": "where", "having": "having", "qualify": "qualify"}
_BOUNDS = ("limit", "offset")
_SORTS = ("order", "sort", "cluster", "distribute")


def bind(parsed: Parsed, names: TableNames, shapes: Mapping[Relation, Shape | None]) -> Bound:
    """`shapes` has what each of the relations in `names` is, or None where there is no such table."""
    found = (shapes.get(relation) for relation in names.relations.values())
    bound = Bound(parsed, tables=tuple(dict.fromkeys(shape.name for shape in found if shape)))
    if parsed.tree is not None:
        context = Context(bound, profile_of(parsed.dialect), names, shapes, _query, _cte)
        bound.query = _query(context, parsed.tree, None)
        bound.indirect_reads = indirect_reads(parsed)
        bound.faults = sorted(set(bound.faults), key=lambda fault: (fault.start, fault.message))
    return bound


def _query(context: Context, node: exp.Expr, outer: Scope | None, within: Cte | None = None) -> Query:
    _with(context, node, outer)
    if isinstance(node, exp.Select):
        query = _select(context, node, outer)
    elif isinstance(node, exp.SetOperation):
        return _set_operation(context, node, outer, within)
    elif isinstance(node, exp.Values):
        query = value_rows(context, node, outer)
        _order_result(context, query, outer)
    elif isinstance(node, exp.Subquery | exp.Paren):
        query = _query(context, node.this, outer, within)
        if not any(node.args.get(key) for key in (*_SORTS, *_BOUNDS)):
            context.bound.subqueries[id(node)] = query
            return query
        outputs = [Output(output.name, output.type, output.node, arms=(output,)) for output in query.outputs]
        query = Query("wrapped", node, outputs, query.open, arms=(query,))
        _order_result(context, query, outer)
    else:
        query = _opaque(context, node, outer)
    return _finish(context, query)


def _finish(context: Context, query: Query) -> Query:
    if len(query.outputs) > MAX_OUTPUTS:
        raise BudgetSpent
    context.bound.subqueries[id(query.node)] = query
    context.bound.queries.append(query)
    return query


def _with(context: Context, node: exp.Expr, outer: Scope | None) -> None:
    clause = node.args.get("with_")
    if clause is None:
        return
    context.ctes.update((id(definition), Cte(outer)) for definition in clause.expressions)
    seen = set()
    for definition in clause.expressions:
        name = alias_of(context, definition)
        if name in seen and name and not context.profile.lenient:
            message = f"Two CTEs here are called {name}."
            context.fault(definition.args["alias"].this, "repeated-name", message, "Rename one of them.", name)
        seen.add(name)
        _cte(context, definition)


def _cte(context: Context, definition: exp.CTE) -> Cte:
    cte = context.ctes.setdefault(id(definition), Cte(None))
    if cte.started:
        return cte
    cte.started = True
    query = cte.query = context.bound.subqueries[id(definition)] = _query(context, definition.this, cte.outer, cte)
    names = column_list(definition)
    if len(names) > len(query.outputs) and not query.open and not context.scoping.long_column_lists:
        report_long_list(context, definition.alias, names, len(query.outputs))
    for reader in cte.readers:
        reader.query = query
        for column, output in zip(reader.fields, query.outputs, strict=False):
            if column.output is not None:
                # PostgreSQL wants the anchor's type, and DuckDB casts to it.
                column.output, output.type = output, agreed_type(column.type, output.type)
    return cte


def _set_operation(context: Context, node: exp.SetOperation, outer: Scope | None, within: Cte | None) -> Query:
    """Without recursion along the chain, which is as deep as the UNION is long."""
    chain = [node]
    while isinstance(chain[-1].this, exp.SetOperation):
        chain.append(chain[-1].this)
        _with(context, chain[-1], outer)
    query = _query(context, chain[-1].this, outer)
    for link in reversed(chain):
        if within is not None:
            within.anchor = query
        query = combine(context, link, query, _query(context, link.expression, outer))
        _order_result(context, query, outer)
        _finish(context, query)
    return query


def _select(context: Context, node: exp.Select, outer: Scope | None) -> Query:
    query = Query("select", node)
    first_fault = len(context.bound.faults)
    spaces = (FromClause(context, query, outer).bind(node),)
    aliases: dict[str, Output] = {}
    windows = {context.name(window.this): window for window in node.args.get("windows") or []}
    words = frozenset({"level"} if node.args.get("connect") else ())

    def scope(clause: str) -> Scope:
        return Scope(outer, spaces, clause, aliases if clause in context.scoping.aliases_in else {}, windows, words)

    bind_outputs(context, query, scope("select"), aliases)
    if "on" in context.scoping.aliases_in and len(context.bound.faults) > first_fault:
        _aliases_in_joins(context, query, aliases)
    for window in windows.values():
        bind_expression(context, window, scope("window"))
    for key, clause in {**_FILTERS, "connect": "where"}.items():
        if condition := node.args.get(key):
            bind_expression(context, condition, scope(clause))
    if group := node.args.get("group"):
        bind_keys(context, group, query, scope("group"))
    for key in ("distinct", *_SORTS):
        if keys := node.args.get(key):
            bind_keys(context, keys, query, scope("order"))
    _bounds(context, node, outer)
    return query


def _aliases_in_joins(context: Context, query: Query, aliases: dict[str, Output]) -> None:
    """Snowflake lets ON name an output, which is not known until the joins are bound."""
    bound = context.bound
    conditions = (condition for join in query.joins if (condition := join.node.args.get("on")))
    for column in (column for condition in conditions for column in condition.find_all(exp.Column)):
        if bound.referent(column) is None and not column.table and (output := aliases.get(context.name(column.this))):
            bound.referents[id(column)] = output
            start = bound.parsed.span(column)[0]
            bound.faults = [fault for fault in bound.faults if fault.start != start]


def _bounds(context: Context, node: exp.Expr, outer: Scope | None) -> None:
    for key in _BOUNDS:
        clause = node.args.get(key)
        if clause is not None and not (isinstance(clause.expression, exp.Column) and _is_all(clause.expression)):
            bind_expression(context, clause, Scope(outer))


def _is_all(column: exp.Column) -> bool:
    return column.name.lower() == "all" and not column.this.args.get("quoted")


def _order_result(context: Context, query: Query, outer: Scope | None) -> None:
    """ORDER BY and LIMIT of anything but a plain SELECT, which see its outputs."""
    _bounds(context, query.node, outer)
    clauses = [clause for key in _SORTS if (clause := query.node.args.get(key))]
    if not clauses:
        return
    result = Source("query", query.node, None, open=query.open, query=query)
    result.fields = [Field(output.name, output.type, result, output=output) for output in query.outputs]
    # Parentheses hide nothing from ORDER BY.
    behind = query.arms if query.kind == "wrapped" or context.scoping.order_sees_arms else ()
    for arm in reversed(_leaves(behind) if context.scoping.order_sees_arms else behind):
        space = Namespace()
        for source in arm.sources:
            space.add(Namespace.of(source))
        outer = Scope(outer, (space,), aliases={output.name: output for output in arm.outputs if output.name})
    for clause in clauses:
        bind_keys(context, clause, query, Scope(outer, (Namespace.of(result),), "order"))


def _leaves(arms: tuple[Query, ...]) -> list[Query]:
    pending, leaves = list(reversed(arms)), []
    while pending:
        query = pending.pop()
        pending.extend(reversed(query.arms))
        if not query.arms:
            leaves.append(query)
    return leaves


def _opaque(context: Context, node: exp.Expr, outer: Scope | None) -> Query:
    """Its columns are unknown, and each is taken to be made of all that it reads."""
    query = Query("opaque", node, open=True)
    table = node if isinstance(node, exp.Table) else node.args.get("this")
    if isinstance(table, exp.Table | exp.Subquery):
        FromClause(context, query, outer).item(table)
    for inner in node.walk(prune=lambda part: part is table or isinstance(part, exp.Query | exp.With)):
        if isinstance(inner, exp.Query) and inner is not table and inner is not node:
            reading = Scope(outer, tuple(Namespace.of(source) for source in query.sources))
            query.sources.append(Source("query", inner, None, open=True, query=_query(context, inner, reading)))
    query.rest = [Source("derived", node, None, open=True, inner=tuple(query.sources))]
    return query

"""The keys of GROUP BY, ORDER BY and DISTINCT ON, each of which may be an output's name or position."""

from sqlglot import exp

from gates.sql.binder.bound import Output, Query, Referent, Spread
from gates.sql.binder.context import Context
from gates.sql.binder.expressions import bind_expression
from gates.sql.binder.lookup import one_of, report_ambiguous
from gates.sql.binder.scope import Scope, assume
from gates.sql.names import unparenthesized

_LISTS = (exp.Group, exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple, exp.Distinct, exp.Order, exp.Ordered)
_SORTS = (exp.Cluster, exp.Distribute)


def bind_keys(context: Context, clause: exp.Expr, query: Query, scope: Scope) -> None:
    pending = [clause]
    while pending:
        node = pending.pop()
        key = unparenthesized(node)
        # In ORDER BY a pair in parentheses is one value.
        is_row = isinstance(key, exp.Tuple) and isinstance(node.parent, exp.Ordered)
        if isinstance(key, (*_LISTS, *_SORTS)) and not is_row:
            pending.extend(key.iter_expressions(reverse=True))
        elif isinstance(key, exp.Literal) and not key.is_string and key.name.isdecimal():
            _refer(context, key, _ordinal(context, key, query))
        elif referent := _output_named(context, key, query, scope):
            _refer(context, key, referent)
        else:
            bind_expression(context, node, scope)


def _refer(context: Context, key: exp.Expr, referent: Referent | None) -> None:
    if referent is not None:
        context.bound.referents[id(key)] = referent
        if referent.type:
            context.bound.types[id(key)] = referent.type


def _ordinal(context: Context, key: exp.Literal, query: Query) -> Referent | None:
    position, width = int(key.name[:18]), len(query.outputs)
    if query.open:
        return Spread(tuple(query.outputs), tuple(query.rest))
    if 1 <= position <= width:
        return query.outputs[position - 1]
    message = f"There is no output at position {key.name}: the query has {width}."
    context.fault(key, "unknown-position", message, "Name the column instead.")
    return None


def _output_named(context: Context, key: exp.Expr, query: Query, scope: Scope) -> Referent | None:
    if not isinstance(key, exp.Column) or key.table or not isinstance(key.this, exp.Identifier):
        return None
    name = context.name(key.this)
    outputs = [output for output in query.outputs if output.name == name]
    if not outputs:
        return None
    maybe: list[Referent] = []
    if scope.clause == "group" and "group" not in context.scoping.aliases_first:
        # GROUP BY prefers a column of the tables, and ORDER BY an output.
        columns = scope.named(name)
        if len(columns) == 1 or (columns and not context.profile.lenient):
            return None
        maybe = [assume(source, name) for source in scope.rest()]
    if all(_same(context, outputs[0], other) for other in outputs[1:]):
        del outputs[1:]
    elif not context.scoping.repeated_keys or (context.profile.rules_known and all(each.referent for each in outputs)):
        report_ambiguous(context, key, name, [*outputs])
    return one_of(name, [*maybe, *outputs])


def _same(context: Context, one: Output, other: Output) -> bool:
    first, second = (
        output.referent or (output.expression and context.bound.referent(unparenthesized(output.expression)))
        for output in (one, other)
    )
    if first is None and second is None:
        return one.expression is not None and one.expression == other.expression
    return first is second

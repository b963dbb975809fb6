"""Resolves the names in an expression, and types it."""

from collections.abc import Callable

from sqlglot import exp

from gates.profiles.words import is_date_part
from gates.sql.binder.bound import Query, Referent, Spread
from gates.sql.binder.context import Context
from gates.sql.binder.lookup import everything_in, find, one_of, report_qualifier, resolve, sources_called, whole_row
from gates.sql.binder.scope import Scope
from gates.sql.inference import infer
from gates.sql.names import dotted
from gates.sql.types import SqlType

QUERIES = (exp.Select, exp.SetOperation, exp.Subquery, exp.Values)
_LEAVES = frozenset({exp.Literal, exp.Identifier, exp.DataType, exp.Null, exp.Boolean, exp.JSONPath})


def bind_expression(context: Context, root: exp.Expr, scope: Scope) -> SqlType | None:
    """Without recursion: a chain of 5,000 ORs is a tree 5,000 deep."""
    bound = context.bound
    pending, untyped = [root], []
    while pending:
        node = pending.pop()
        kind = type(node)
        if kind is exp.Column:
            _refer(context, node, starred(context, node, scope) if node.is_star else resolve(context, node, scope))
        elif kind in _LEAVES:
            untyped.append(node)
        elif isinstance(node, QUERIES):
            if scalar := _scalar_type(context.bind_query(context, node, scope)):
                bound.types[id(node)] = scalar
        else:
            untyped.append(node)
            step = _STEPS.get(kind)
            if step is None or step(context, node, scope):
                pending.extend(node.iter_expressions(reverse=True))
    for node in reversed(untyped):
        if inferred := infer(node, bound, context.profile):
            bound.types[id(node)] = inferred
    return bound.type_of(root)


def _scalar_type(query: Query) -> SqlType | None:
    first = query
    while first.arms:
        first = first.arms[0]
    is_struct = first.kind == "select" and first.node.args.get("kind") == "STRUCT"  # BigQuery's SELECT AS STRUCT
    return query.outputs[0].type if len(query.outputs) == 1 and not is_struct else None


def starred(context: Context, node: exp.Expr, scope: Scope) -> Referent | None:
    """For `x.*`: the row of a table, or a column that holds a struct."""
    qualifier = [context.name(part) for part in dotted(node)[:-1]]
    for level in scope.levels():
        if sources := sources_called(context, qualifier, level):
            return whole_row(sources[0])
    if context.scoping.dotted_members and len(found := find(context, node, qualifier, scope)) == 1:
        return found[0]
    report_qualifier(context, node, qualifier, scope)
    return None


def _refer(context: Context, node: exp.Expr, referent: Referent | None) -> None:
    if referent is not None:
        context.bound.referents[id(node)] = referent
        if referent.type is not None:
            context.bound.types[id(node)] = referent.type


def _refer_if_known(context: Context, node: exp.Expr, names: list[str], scope: Scope) -> None:
    if found := find(context, node, names, scope):
        context.bound.referents[id(node)] = one_of(names[-1], found)


# Each step says whether the node's children are still to be bound.


def _star(context: Context, node: exp.Expr, scope: Scope) -> bool:
    if not isinstance(node.parent, exp.Count):
        _refer(context, node, everything_in(scope))
    return False


def _many_columns(context: Context, node: exp.Expr, scope: Scope) -> bool:
    _refer(context, node, everything_in(scope))
    return False


def _position(context: Context, node: exp.Expr, scope: Scope) -> bool:
    columns, position = scope.columns(), int(node.name) if node.name.isdecimal() else 0
    if not position:  # a variable, and not `#1` or `$1`
        return False
    if scope.rest():
        _refer(context, node, everything_in(scope))
    elif position <= len(columns):
        _refer(context, node, columns[position - 1])
    elif not context.profile.lenient:
        context.fault(node, "unknown-column", f"There is no column {position}: there are {len(columns)}.")
    return False


def _window(context: Context, node: exp.Expr, scope: Scope) -> bool:
    if base := node.args.get("alias"):
        name = context.name(base)
        if name in scope.windows:
            context.bound.windows[id(node)] = scope.windows[name]
        else:
            hint = context.hint(name, lambda: scope.windows)
            context.fault(base, "unknown-window", f"No WINDOW clause defines {name}.", hint, name)
    return True


def _lambda(context: Context, node: exp.Expr, scope: Scope) -> bool:
    # sqlglot reads the JSON operator in `f(doc -> 'key')` as a lambda, whose parameter is then a column.
    if len(node.expressions) == 1 and isinstance(parameter := node.expressions[0], exp.Identifier):
        if not context.scoping.lambdas:
            _refer(context, parameter, resolve(context, parameter, scope))
        elif not any(part == parameter for part in node.this.find_all(exp.Identifier)):
            _refer_if_known(context, parameter, [context.name(parameter)], scope)
    return True


def _comprehension(context: Context, node: exp.Expr, scope: Scope) -> bool:
    variables = [variable for key in ("expression", "position") if (variable := node.args.get(key))]
    inner = Scope(scope, words=frozenset(context.name(dotted(variable)[-1]) for variable in variables))
    for child in node.iter_expressions():
        bind_expression(context, child, scope if child.arg_key == "iterator" else inner)
    return False


def _dot(context: Context, node: exp.Expr, scope: Scope) -> bool:
    # DuckDB's `name.upper()` is parsed like a function in a schema.
    parts = dotted(node.this)
    if isinstance(node.expression, exp.Func) and all(isinstance(part, exp.Identifier) for part in parts):
        if not isinstance(node.this, exp.Column) and context.scoping.dotted_members:
            _refer_if_known(context, node.this, [context.name(part) for part in parts], scope)
    elif isinstance(node.expression, exp.Star):
        bind_expression(context, node.this, scope)
        return False
    elif isinstance(node.this, exp.Paren) and isinstance(node.this.this, exp.Column):
        _row_member(context, node, scope)
        return False
    return True


def _row_member(context: Context, node: exp.Expr, scope: Scope) -> None:
    """`(o).id`, where `o` may be a table."""
    bind_expression(context, node.this, scope)
    row = context.bound.referent(node.this.this)
    if isinstance(row, Spread) and not row.rest and isinstance(node.expression, exp.Identifier):
        name = context.name(node.expression)
        names = [getattr(column, "name", None) for column in row.columns]
        if name not in names:
            message = f"There is no column {name} in {node.this.this.name}."
            context.fault(node.expression, "unknown-column", message, context.hint(name, lambda: names), name)


def _unit(context: Context, node: exp.Expr, scope: Scope) -> bool:
    # In `date_trunc(grain, day)` sqlglot turns the column `grain` into a keyword.
    name = node.name.lower()
    is_unit = node.arg_key == "unit" or isinstance(node.parent, exp.Extract)
    if is_unit and context.profile.rules_known and not is_date_part(name) and not isinstance(node.parent, exp.Interval):
        _refer_if_known(context, node, [name], scope)
    return False


_STEPS: dict[type[exp.Expr], Callable[[Context, exp.Expr, Scope], bool]] = {
    exp.Star: _star,
    exp.Columns: _many_columns,
    exp.PositionalColumn: _position,
    exp.Parameter: _position,
    exp.Window: _window,
    exp.Lambda: _lambda,
    exp.Comprehension: _comprehension,
    exp.Dot: _dot,
    exp.Var: _unit,
}

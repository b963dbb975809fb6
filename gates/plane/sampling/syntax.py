"""Questions about a syntax tree that the search for rows asks."""

from collections.abc import Iterator

from sqlglot import exp

from gates.profiles.functions import TIME_OF_DAY, Volatility, volatility_of

_UNSTEADY = (*TIME_OF_DAY, Volatility.RANDOM)
_NOT_OF_ONE_ROW = (exp.AggFunc, exp.Window, exp.Query, exp.Explode, exp.Grouping)


def is_explicit(join: exp.Join) -> bool:
    return any(join.args.get(key) for key in ("on", "using", "kind", "side", "method"))


def is_query(node: exp.Expr) -> bool:
    return isinstance(node, exp.Query)


def is_simple(condition: exp.Expr) -> bool:
    """It calls no function and holds no subquery. `date '2024-01-31'` is parsed as a cast."""
    return all(
        isinstance(node, exp.Connector) or (isinstance(node, exp.Cast) and isinstance(node.this, exp.Literal))
        for node in condition.find_all(exp.Func, exp.Query)
    )


def is_of_one_row(node: exp.Expr) -> bool:
    """The same row always gives it the same value."""
    names = (call.name if isinstance(call, exp.Anonymous) else call.sql_name() for call in node.find_all(exp.Func))
    return node.find(*_NOT_OF_ONE_ROW) is None and not any(volatility_of(name.lower()) in _UNSTEADY for name in names)


def row_values(node: exp.Expr) -> Iterator[exp.Expr]:
    """The largest parts of it that compute something from one row."""
    if isinstance(node, exp.Func | exp.Binary) and is_of_one_row(node):
        yield node
    elif not is_query(node):
        for inner in node.iter_expressions():
            yield from row_values(inner)


def is_branch(node: exp.Expr) -> bool:
    """FILTER's WHERE, or a WHEN that holds a condition."""
    compares = isinstance(node.parent, exp.Case) and node.parent.this is not None
    return isinstance(node, exp.Where) or (isinstance(node, exp.If) and not compares)


def is_windowed(call: exp.Expr) -> bool:
    while isinstance(call.parent, exp.Filter | exp.IgnoreNulls | exp.RespectNulls | exp.WithinGroup):
        call = call.parent
    return isinstance(call.parent, exp.Window) and call.arg_key == "this"


def aggregates(node: exp.Expr) -> list[exp.AggFunc]:
    return [part for part in node.walk(prune=is_query) if isinstance(part, exp.AggFunc) and not is_windowed(part)]


def total(call: exp.Expr) -> tuple[exp.Expr, exp.Expr | None, str, exp.Expr | None] | None:
    """The call with its FILTER; its argument; a test for the arguments that keep it from zero; FILTER's condition."""
    value, whole = call.this, call.parent if isinstance(call.parent, exp.Filter) else call
    if isinstance(value, exp.Distinct):
        value = value.expressions[0]
    only = whole.expression.this if whole is not call else None
    if isinstance(call, exp.Count):
        return whole, None if value is None or value.is_star else value, "IS NOT NULL", only
    if isinstance(call, exp.CountIf):
        return whole, value, "IS TRUE", only
    return (whole, value, "<> 0", only) if isinstance(call, exp.Sum | exp.Avg | exp.Max | exp.Median) else None


def conjuncts(condition: exp.Expr | None) -> list[exp.Expr]:
    if isinstance(condition, exp.Where | exp.Paren):
        return conjuncts(condition.this)
    if isinstance(condition, exp.And):
        return [*conjuncts(condition.this), *conjuncts(condition.expression)]
    return [] if condition is None else [condition]


def keys(node: exp.Expr) -> Iterator[exp.Expr]:
    """Of the finest grouping."""
    if isinstance(node, exp.Group | exp.Rollup | exp.Cube | exp.GroupingSets | exp.Tuple | exp.Paren):
        for inner in node.iter_expressions():
            yield from keys(inner)
    else:
        yield node


def compared_with(subquery: exp.Expr) -> list[exp.Expr]:
    """The left of `x IN (subquery)`, `x = ANY (subquery)` or `x = (subquery)`."""
    while isinstance(subquery.parent, exp.Subquery | exp.Paren | exp.Any):
        subquery = subquery.parent
    comparison = subquery.parent
    if not isinstance(comparison, exp.In | exp.EQ):
        return []
    other = comparison.args.get("expression") if subquery.arg_key == "this" else comparison.this
    return [] if other is None else other.expressions if isinstance(other, exp.Tuple) else [other]

"""Which parts of a statement give another result when their rows come in another order."""

from collections.abc import Iterable, Iterator

from sqlglot import exp

from gates.impact.equivalence.functions import FunctionKind, function_kind, ignores_order
from gates.profiles.functions import Volatility, has_note, volatility_of
from gates.sql.binder.bound import Bound, Output, Query
from gates.sql.names import unparenthesized

_AROUND_A_CALL = (exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)
_IN_ORDER = (exp.ArrayAgg, exp.GroupConcat, exp.First, exp.Last, exp.AnyValue, exp.List)


def sees_order(bound: Bound, node: exp.Expr) -> bool:
    """For a call or a window. One that sorts for itself still takes tied rows as they come."""
    if isinstance(node, exp.Window):
        frame = node.args.get("spec")
        return frame is not None and str(frame.args.get("kind")).upper() == "ROWS"
    if not isinstance(node, exp.Func) or isinstance(node, exp.Binary):
        return False
    name = _name(bound, node)
    if ignores_order(name) or has_note(name, "likely-any-order"):
        return False
    outermost: exp.Expr = node
    while isinstance(outermost.parent, _AROUND_A_CALL) and outermost.arg_key == "this":
        outermost = outermost.parent
    is_windowed = isinstance(outermost.parent, exp.Window) and outermost.arg_key == "this"
    if is_windowed or volatility_of(name) is Volatility.COUNTER:
        return True
    kind = function_kind(node, name, bound.parsed.dialect, frozenset())
    may_aggregate = isinstance(node, _IN_ORDER) or kind in (FunctionKind.AGGREGATE, FunctionKind.UNKNOWN)
    return may_aggregate and not _sorts_its_value(node, outermost)


def hides_ties(bound: Bound, query: Query) -> bool:
    """Whether it sorts by all its outputs, so that the order in which rows came cannot show."""
    order, distinct = query.node.args.get("order"), query.node.args.get("distinct")
    keys = [key.this for key in order.expressions] if order else []
    if any(isinstance(key, exp.Var) for key in keys):  # ORDER BY ALL
        return True
    if isinstance(distinct, exp.Distinct) and (on := distinct.args.get("on")) and keys:
        keys += on.expressions if isinstance(on, exp.Tuple) else [on]
    sorted_by = set(_meanings(bound, keys))
    return not query.open and all(not sorted_by.isdisjoint(_meanings(bound, [each])) for each in query.outputs)


def takes_rows_by_place(query: Query) -> bool:
    """A sample, a positional join or `rowid`."""
    if query.node.args.get("sample") or any(source.node.args.get("sample") for source in query.sources):
        return True
    by_number = any("rowid" in source.assumed for source in query.sources)
    return by_number or any(join.node.method == "POSITIONAL" for join in query.joins)


def _meanings(bound: Bound, keys: Iterable[exp.Expr | Output]) -> Iterator[object]:
    for key in keys:
        found = key if isinstance(key, Output) else bound.referent(unparenthesized(key))
        yield found or key
        if isinstance(found, Output) and found.expression is not None:
            yield bound.referent(unparenthesized(found.expression)) or found.expression
        elif isinstance(found, Output) and found.referent is not None:
            yield found.referent


def _name(bound: Bound, call: exp.Func) -> str:
    if isinstance(call, exp.Anonymous):
        return call.name.lower()
    start, end = call.meta_get("start"), call.meta_get("end")
    return (call.sql_name() if start is None else bound.parsed.text[start : end + 1]).lower()


def _sorts_its_value(call: exp.Expr, outermost: exp.Expr) -> bool:
    """`array_agg(x order by x)`: tied rows are alike."""
    order = outermost.find(exp.Order)
    keys = [key.this for key in order.expressions] if order else []
    parts = call.walk(prune=lambda part: isinstance(part, exp.Ordered) or part in keys)
    return bool(keys) and all(part in keys for part in parts if isinstance(part, exp.Column | exp.Star))

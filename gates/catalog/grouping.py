"""Columns that a grouped query selects without grouping by them, for dialects in which no engine would say so."""

from collections.abc import Iterator

from sqlglot import exp

from gates.sql.binder.bound import Bound, Fault, Field, Merged, Output, Query, Referent, Spread

# These work on each row's values, whatever the dialect. Any other call might aggregate.
_SCALAR = (
    *(exp.Alias, exp.Paren, exp.Unary, exp.Binary, exp.Predicate, exp.Case, exp.If, exp.Cast, exp.Coalesce, exp.Nullif),
    *(exp.Upper, exp.Lower, exp.Trim, exp.Substring, exp.Concat, exp.Length, exp.Round, exp.Abs, exp.Extract),
    *(exp.DateTrunc, exp.TimestampTrunc, exp.Greatest, exp.Least, exp.Floor, exp.Ceil, exp.Having),
)
_AGGREGATES = (exp.Count, exp.Sum, exp.Avg, exp.Min, exp.Max)


def ungrouped_faults(bound: Bound) -> Iterator[Fault]:
    """Only where it is certain: a column that any key so much as mentions is let through."""
    for query in bound.queries if bound.resolved else ():
        if query.kind == "select" and (grouped := _grouped(query, bound)) is not None:
            for node, column in _selected(query, bound):
                if column.source in query.sources and (column.name or "").lower() not in grouped:
                    message = f"{column.name} is neither grouped by nor inside an aggregate."
                    instead = f"Add it to GROUP BY, or write an aggregate such as max({column.name})."
                    yield Fault(*bound.parsed.span(node), "ungrouped-column", message, instead, column.name or "")


def _grouped(query: Query, bound: Bound) -> set[str] | None:
    """The names that its keys mention. None if it does not group, or if that cannot be told."""
    group = query.node.args.get("group")
    if group is None:
        return set() if any(map(_aggregates, query.node.expressions)) else None
    if group.args.get("all") or query.open:
        return None
    names: set[str] = set()
    pending: list[exp.Expr | Referent | None] = [group]
    seen: set[int] = set()
    for each in pending:
        if id(each) in seen:
            continue
        seen.add(id(each))
        if isinstance(each, exp.Expr):
            pending += [*each.iter_expressions(), bound.referent(each)]
            # A name may mean an alias where the binder took it for a column, or the other way round.
            if isinstance(each, exp.Identifier):
                names.add(each.name.lower())
                pending += [output for output in query.outputs if (output.name or "").lower() == each.name.lower()]
        elif isinstance(each, Output):
            pending += [each.expression, each.referent]
        elif isinstance(each, Field | Merged):
            names.add((each.name or "").lower())
        elif isinstance(each, Spread):
            return None
    return names


def _aggregates(node: exp.Expr) -> bool:
    if isinstance(node, _AGGREGATES):
        return True
    return isinstance(node, _SCALAR) and any(map(_aggregates, node.iter_expressions()))


def _selected(query: Query, bound: Bound) -> Iterator[tuple[exp.Expr, Field]]:
    aliases = {each.alias.lower() for each in query.node.expressions if isinstance(each, exp.Alias)}
    for output in query.outputs:
        if output.expression is None and isinstance(output.referent, Field):
            yield output.node, output.referent
    pending = [*query.node.expressions, *filter(None, [query.node.args.get("having")])]
    for node in pending:
        if isinstance(node, exp.Column):
            # In `sum(x) AS x, x + 1`, and in HAVING, some engines take the alias.
            may_be_alias = not node.table and node.name.lower() in aliases
            if isinstance(column := bound.referent(node), Field) and not may_be_alias:
                yield node, column
        elif isinstance(node, _SCALAR):
            pending += node.iter_expressions()

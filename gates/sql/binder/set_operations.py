"""Rows put under each other: the arms of a set operation, and the rows of VALUES."""

from sqlglot import exp

from gates.sql.binder.bound import Output, Query
from gates.sql.binder.context import Context
from gates.sql.binder.expressions import bind_expression
from gates.sql.binder.scope import Scope
from gates.sql.coercion import common_type
from gates.sql.names import unparenthesized
from gates.sql.types import SqlType


def combine(context: Context, node: exp.SetOperation, left: Query, right: Query) -> Query:
    query = Query("set", node, arms=(left, right))
    if node.args.get("by_name"):
        query.open = left.open or right.open
        by_name: dict[str | None, list[Output]] = {}
        for output in (*left.outputs, *right.outputs):
            by_name.setdefault(output.name, []).append(output)
        columns = [tuple(outputs) for outputs in by_name.values()]
    elif left.open or right.open or len(left.outputs) != len(right.outputs):
        # Which column meets which is not known.
        query.open = left.open
        columns = [(output,) for output in left.outputs]
        if not left.open and not right.open:
            message = f"This side of the {node.key.upper()} has {len(right.outputs)} columns, and the other has"
            place = right.outputs[0].node if right.outputs else right.node
            context.fault(place, "column-count", f"{message} {len(left.outputs)}.", "Select as many on each side.")
    else:
        columns = list(zip(left.outputs, right.outputs, strict=True))
    certain = not left.open and not right.open and (node.args.get("by_name") or len(left.outputs) == len(right.outputs))
    query.outputs = [_stacked(context, arms[0].name, arms, bool(certain)) for arms in columns]
    return query


def value_rows(context: Context, node: exp.Values, outer: Scope | None) -> Query:
    scope = Scope(outer)
    rows = []
    for row in node.expressions:
        cells = row.expressions if isinstance(row, exp.Tuple) else [row]
        rows.append([Output(None, bind_expression(context, cell, scope), cell, cell) for cell in cells])
        if len(cells) != len(rows[0]):
            message = f"This row has {len(cells)} values, and the first has {len(rows[0])}."
            context.fault(row, "column-count", message, "Give each row as many.")
            rows.pop()
    prefix, first = context.scoping.values_columns or (None, 0)
    outputs = [
        _stacked(context, prefix and f"{prefix}{position}", cells, True)
        for position, cells in enumerate(zip(*rows, strict=True), first)
    ]
    return Query("values", node, outputs)


def _stacked(context: Context, name: str | None, arms: tuple[Output, ...], certain: bool) -> Output:
    kinds: list[SqlType | None] = [arm.type for arm in arms if not _is_null(arm)]
    return Output(name, common_type(kinds, context.profile) if certain else None, arms[0].node, arms=arms)


def _is_null(output: Output) -> bool:
    return output.expression is not None and isinstance(unparenthesized(output.expression), exp.Null)

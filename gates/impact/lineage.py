"""Which columns of which tables each output of one statement is made of, and which decide its rows."""

from collections.abc import Callable
from dataclasses import dataclass, field

from gates.impact.flow import ORDER, ROWS, Graph, Input, Inputs, Order, Unknown, merge
from gates.sql.binder.bound import Bound, Field, Output, Source

__all__ = ["ROWS", "Input", "Inputs", "Lineage", "columns_read", "lineage_of"]


@dataclass(frozen=True)
class Lineage:
    columns: dict[str, Inputs]
    # Of the outputs whose names are not known.
    rest: Inputs
    rows: Inputs
    # The columns that decide the order of its rows.
    order: Inputs = field(default_factory=dict)
    # The tables whose order its own follows.
    keeps_order_of: tuple[str, ...] = ()
    # For a table, what depends on the order of its rows: outputs by name, `ROWS`, or None for `rest`.
    sees_order_of: dict[str, list[str | None]] = field(default_factory=dict)


def lineage_of(bound: Bound, inlined: Callable[[Source], str | None] = lambda _: None) -> Lineage:
    """`inlined` names the model that a CTE is a copy of, at which the trail then stops."""
    query = bound.query
    if query is None:
        return Lineage({}, {}, {})
    graph = Graph(bound, inlined)
    columns: dict[str, Inputs] = {}
    rest = graph.inputs(Unknown(query)) if query.open else {}
    for output in query.outputs:
        if output.name is None:
            rest = merge([(rest, False), (graph.inputs(output), True)])
        else:
            columns[output.name] = merge([(columns.get(output.name, {}), False), (graph.inputs(output), False)])
    rows, order = graph.inputs(query), graph.inputs(Order(query))
    seen: dict[str, list[str | None]] = {}
    for made, inputs in (*columns.items(), (None, rest), (ROWS, rows)):
        for table in _ordered(inputs):
            seen.setdefault(table, []).append(made)
    columns = {name: _without_order(inputs) for name, inputs in columns.items()}
    return Lineage(columns, _without_order(rest), _without_order(rows), _without_order(order), _ordered(order), seen)


def _ordered(inputs: Inputs) -> tuple[str, ...]:
    return tuple(table for table, column in inputs if column == ORDER)


def _without_order(inputs: Inputs) -> Inputs:
    return {each: computed for each, computed in inputs.items() if each[1] != ORDER}


def columns_read(bound: Bound) -> frozenset[Input]:
    """What a result depends on. A table has None for its column where `*` shows it, or no column is named."""
    lineage = lineage_of(bound)
    read = {
        each for inputs in (*lineage.columns.values(), lineage.rest, lineage.rows, lineage.order) for each in inputs
    }
    graph = Graph(bound, lambda _: None)
    starred = {table for output in bound.outputs if _is_starred(output) for table, _ in graph.inputs(output)}
    named = {table for table, column in read if column != ROWS}
    whole = {(table, None) for table, _ in read if table in starred or table not in named}
    return frozenset(whole | {(table, column) for table, column in read if column != ROWS and table not in starred})


def _is_starred(output: Output) -> bool:
    """Whether it comes from a table through stars alone."""
    behind: Output | None = output
    while behind is not None:
        output = behind
        passed_on = output.referent.output if isinstance(output.referent, Field) else None
        behind = output.arms[0] if output.arms else passed_on
    return isinstance(output.referent, Field)

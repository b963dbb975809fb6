"""Which columns of which tables each output of one statement is made of, and which decide its rows."""

from collections.abc import Callable
from dataclasses import dataclass

from gates.impact.flow import ROWS, Graph, Input, Inputs, Unknown, merge, sort_keys
from gates.sql.bound import Bound, Field, Output, Source

__all__ = ["ROWS", "Input", "Inputs", "Lineage", "columns_read", "lineage_of"]


@dataclass(frozen=True)
class Lineage:
    columns: dict[str, Inputs]
    # Of the outputs whose names are not known.
    rest: Inputs
    rows: Inputs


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
    return Lineage(columns, rest, graph.inputs(query))


def columns_read(bound: Bound) -> frozenset[Input]:
    """What a result depends on. A table has None for its column where `*` shows it, or no column is named."""
    lineage = lineage_of(bound)
    read = {each for inputs in (*lineage.columns.values(), lineage.rest, lineage.rows) for each in inputs}
    graph = Graph(bound, lambda _: None)
    if bound.query is not None:
        read.update(each for node in sort_keys(graph, bound.query) for each in graph.inputs(node))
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

"""Models that read each other in a circle."""

from collections import deque

from gates.sql.binder.bound import Bound, Fault
from gates.sql.names import dotted
from gates.sql.schema import Schema

_LONGEST_SHOWN = 8


def cycle_faults(schema: Schema, name: str, bound: Bound) -> list[Fault]:
    """One at each place where the model reads another of its circle."""
    circle = schema.cycle(name)
    faults = []
    for source in bound.sources.values():
        if source.table is not None and source.table in circle:
            parts = dotted(source.node)
            start, end = bound.parsed.span(parts[0])[0], bound.parsed.span(parts[-1])[1]
            way = _way_back(schema, source.table, name, circle)
            message, instead = _sentence(name, source.table, way), "Move what they share into a model of its own."
            if source.table == name:
                instead = "If it builds on its last run, declare its columns and `config: {materialized: incremental}`."
            faults.append(Fault(start, end, "cycle", message, instead, mentions=tuple(way or (source.table, name))))
    return faults


def _sentence(name: str, first: str, way: list[str] | None) -> str:
    if first == name:
        return f"{name} reads itself."
    if way is None:
        return f"{name} reads {first}, which depends on it in turn."
    return f"{name} reads {', which reads '.join(way)}."


def _way_back(schema: Schema, start: str, goal: str, circle: frozenset[str]) -> list[str] | None:
    """The shortest, if there is a short one through models that the author may see."""
    ways, seen = deque([[start]]), {start}
    while ways and len(ways[0]) <= _LONGEST_SHOWN:
        way = ways.popleft()
        if way[-1] == goal:
            return way
        onward = [table for table in schema.reads(way[-1]) if table in circle and table not in seen]
        seen.update(onward)
        ways.extend([*way, table] for table in onward if table == goal or schema.sees(table))
    return None

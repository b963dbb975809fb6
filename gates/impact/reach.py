"""Follows one change through lineage, to the end."""

from collections import deque
from dataclasses import dataclass, field, replace

from gates.impact.consumers import Consumers
from gates.impact.edges import UNKNOWN, Edge, Edges
from gates.impact.lineage import ROWS
from gates.report.impact import SKIPPED, Change, Mechanism, Precision, Reached, Step, Unresolved

_LONGEST_PATH = 32
# The first that applies is the one shown.
_FOR_A_COLUMN: tuple[Mechanism, ...] = (
    "derived_recompute",
    "renamed_passthrough",
    "direct_passthrough",
    "rowset_filter",
)
_FOR_A_MODEL = (_FOR_A_COLUMN[-1], *_FOR_A_COLUMN[:-1])

_Place = tuple[str, str]


@dataclass(slots=True)
class _Visit:
    path: tuple[Step, ...]
    mechanisms: set[Mechanism] = field(default_factory=set)


def with_reach(
    change: Change, siblings: list[Change], edges: Edges, consumers: Consumers
) -> tuple[Change, list[Unresolved]]:
    """`siblings` are the breaking changes of the same model."""
    visits = _walk(change, siblings, edges)
    by_model: dict[str, dict[str, _Visit]] = {}
    for (model, column), visit in visits.items():
        by_model.setdefault(model, {})[column] = visit
    reach: list[Reached] = []
    for model, columns in by_model.items():
        if model != change.model:
            reach += _model_and_columns(model, columns)
    reach += _consumers(by_model, consumers)
    unresolved = [each for model in by_model for each in edges.leaving(model).unresolved]
    unseen = consumers.may_read_unseen(by_model)
    return replace(change, reach=tuple(reach), reach_unknown=bool(unresolved), dashboards_unknown=unseen), unresolved


def _walk(change: Change, siblings: list[Change], edges: Edges) -> dict[_Place, _Visit]:
    """Breadth first, so that each path is a shortest one."""
    start = (change.model, change.column)
    visits = {start: _Visit((Step(*start),))}
    pending = deque([start])
    while pending:
        place = table, column = pending.popleft()
        path = visits[place].path
        onward = edges.leaving(table).of(column)
        if place == start and change.rows:
            onward = onward + _by_rows(change, siblings, edges)
        for model, made, mechanism in onward:
            target = (model, column if made is None else made)
            if model == change.model:
                continue
            if target not in visits:
                visits[target] = _Visit(_extended(path, Step(model, target[1] or None)))
                pending.append(target)
                if made == ROWS:
                    pending.extend(_every_column(model, path, visits, edges))
            visits[target].mechanisms.add(mechanism)
    return visits


def _every_column(model: str, path: tuple[Step, ...], visits: dict[_Place, _Visit], edges: Edges) -> list[_Place]:
    new = []
    for column in edges.columns(model):
        if (model, column) not in visits:
            visits[model, column] = _Visit(_extended(path, Step(model, column)))
            new.append((model, column))
        visits[model, column].mechanisms.add("rowset_filter")
    return new


def _by_rows(change: Change, siblings: list[Change], edges: Edges) -> list[Edge]:
    """Other rows reach every reader: along with the columns that it reads or, if it reads none, with each."""
    leaving = edges.leaving(change.model)
    own = {edge[0] for edge in leaving.of(change.column)}
    served = {edge[0] for sibling in siblings if sibling.rows for edge in leaving.of(sibling.column)}
    return [edge for edge in leaving.of(ROWS) if edge[0] in own or edge[0] not in served]


def _extended(path: tuple[Step, ...], step: Step) -> tuple[Step, ...]:
    if len(path) < _LONGEST_PATH:
        return (*path, step)
    half = _LONGEST_PATH // 2
    return (*path[:half], SKIPPED, *path[half + 2 :], step)


def _in_order(mechanisms: set[Mechanism], order: tuple[Mechanism, ...]) -> tuple[Mechanism, ...]:
    return tuple(each for each in order if each in mechanisms) or ("direct_passthrough",)


def _model_and_columns(model: str, columns: dict[str, _Visit]) -> list[Reached]:
    ways = _in_order({each for visit in columns.values() for each in visit.mechanisms}, _FOR_A_MODEL)
    path = (*next(iter(columns.values())).path[:-1], Step(model))
    reach = [Reached("model", model, None, ways[0], path=path, mechanisms=ways)]
    for column, visit in columns.items():
        if column != ROWS:
            ways = _in_order(visit.mechanisms, _FOR_A_COLUMN)
            precision: Precision = "table" if column == UNKNOWN else "column"
            reach.append(Reached("column", model, column, ways[0], precision, visit.path, ways))
    return reach


def _consumers(by_model: dict[str, dict[str, _Visit]], consumers: Consumers) -> list[Reached]:
    found: dict[str, list[tuple[Precision, _Visit]]] = {}
    for model, columns in by_model.items():
        for name, wanted in consumers.of(model):
            if wanted in columns:
                found.setdefault(name, []).append(("column", columns[wanted or ""]))
            elif wanted is None or UNKNOWN in columns:
                found.setdefault(name, []).extend(("table", visit) for visit in columns.values())
    reach = []
    for name, ways_in in found.items():
        precision, visit = min(ways_in, key=lambda way: way[0] != "column")
        ways = _in_order({each for _, way in ways_in for each in way.mechanisms}, _FOR_A_MODEL)
        reach.append(Reached("exposure", name, None, ways[0], precision, _extended(visit.path, Step(name)), ways))
    return reach

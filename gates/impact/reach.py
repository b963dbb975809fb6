"""Follows one change through lineage, to the end."""

from collections import deque
from dataclasses import dataclass, field, replace

from gates.impact.consumers import Consumers
from gates.impact.edges import UNKNOWN, Edge, Edges
from gates.impact.lineage import ROWS
from gates.impact.renames import Renamings
from gates.report.impact import Change, Mechanism, Precision, Reached, Unresolved
from gates.report.reach import Hop, Place, Reach

# The first that applies is the one shown.
_FOR_A_COLUMN: tuple[Mechanism, ...] = (
    "derived_recompute",
    "renamed_passthrough",
    "direct_passthrough",
    "rowset_filter",
)
_FOR_A_MODEL = (_FOR_A_COLUMN[-1], *_FOR_A_COLUMN[:-1])

# The hops that are made already, by what they are made of.
Hops = dict[object, Hop]


@dataclass(slots=True)
class _Visit:
    source: Place
    mechanisms: set[Mechanism] = field(default_factory=set)


def with_reach(
    change: Change,
    siblings: list[Change],
    edges: Edges,
    consumers: Consumers,
    renamings: Renamings | None = None,
    shared: Hops | None = None,
) -> tuple[Change, list[Unresolved]]:
    """`siblings` are the breaking changes of the same model. The changes of one report have one `shared`."""
    shared = {} if shared is None else shared
    visits = _walk(change, siblings, edges, renamings)
    by_model: dict[str, dict[str, _Visit]] = {}
    for (model, column), visit in visits.items():
        by_model.setdefault(model, {})[column] = visit
    hops: list[Hop] = []
    for model, columns in by_model.items():
        if model != change.model:
            hops += _model_and_columns(model, columns, shared)
    hops += _consumers(by_model, consumers, shared)
    unresolved = list(dict.fromkeys(each for model in by_model for each in edges.leaving(model).unresolved))
    unseen = consumers.may_read_unseen(by_model)
    reach = Reach((change.model, change.column), tuple(hops)) if hops else ()
    return replace(change, reach=reach, reach_unknown=bool(unresolved), dashboards_unknown=unseen), unresolved


def _walk(change: Change, siblings: list[Change], edges: Edges, renamings: Renamings | None) -> dict[Place, _Visit]:
    """Breadth first, so that each path is a shortest one."""
    start = (change.model, change.column)
    visits = {start: _Visit(start)}
    pending = deque([start])
    # The places that have changed in name alone, as far as is known yet.
    renamed = {start} if not change.rows and _is_renamed(start, renamings) else set()
    while pending:
        place = table, column = pending.popleft()
        onward = edges.leaving(table).of(column)
        if place == start and change.rows:
            onward = onward + _by_rows(change, siblings, edges)
        for model, made, mechanism in onward:
            target = (model, column if made is None else made)
            if model == change.model or (place in renamed and renamings and renamings.spares(table, *target)):
                continue
            in_name_alone = place in renamed and _is_renamed(target, renamings)
            if target in renamed and not in_name_alone:
                renamed.remove(target)
                pending.append(target)
            elif target not in visits and in_name_alone:
                renamed.add(target)
            if target not in visits:
                visits[target] = _Visit(place)
                pending.append(target)
                if made == ROWS:
                    pending.extend(_every_column(model, place, visits, edges))
                    pending.extend(again := sorted(each for each in renamed if each[0] == model))
                    renamed.difference_update(again)
            visits[target].mechanisms.add(mechanism)
    return visits


def _is_renamed(place: Place, renamings: Renamings | None) -> bool:
    return renamings is not None and place[1] in renamings.of(place[0]).values()


def _every_column(model: str, source: Place, visits: dict[Place, _Visit], edges: Edges) -> list[Place]:
    new = []
    for column in edges.columns(model):
        if (model, column) not in visits:
            visits[model, column] = _Visit(source)
            new.append((model, column))
        visits[model, column].mechanisms.add("rowset_filter")
    return new


def _by_rows(change: Change, siblings: list[Change], edges: Edges) -> list[Edge]:
    """Other rows reach every reader: along with the columns that it reads or, if it reads none, with each."""
    leaving = edges.leaving(change.model)
    own = {edge[0] for edge in leaving.of(change.column)}
    served = {edge[0] for sibling in siblings if sibling.rows for edge in leaving.of(sibling.column)}
    return [edge for edge in leaving.of(ROWS) if edge[0] in own or edge[0] not in served]


def _in_order(mechanisms: set[Mechanism], order: tuple[Mechanism, ...]) -> tuple[Mechanism, ...]:
    return tuple(each for each in order if each in mechanisms) or ("direct_passthrough",)


def _model_and_columns(model: str, columns: dict[str, _Visit], shared: Hops) -> list[Hop]:
    whole = _Visit(next(iter(columns.values())).source, {each for one in columns.values() for each in one.mechanisms})
    hops = []
    for column, visit in ((None, whole), *columns.items()):
        key = (model, column, visit.source, frozenset(visit.mechanisms))
        if key not in shared:
            shared[key] = _hop(model, column, visit)
        hops.append(shared[key])
    return hops


def _hop(model: str, column: str | None, visit: _Visit) -> Hop:
    if column == ROWS:
        return Hop.to_rows(model, visit.source)
    ways = _in_order(visit.mechanisms, _FOR_A_MODEL if column is None else _FOR_A_COLUMN)
    precision: Precision = "table" if column == UNKNOWN else "column"
    reached = Reached("model" if column is None else "column", model, column, ways[0], precision, (), ways)
    return Hop.to(reached, visit.source)


def _consumers(by_model: dict[str, dict[str, _Visit]], consumers: Consumers, shared: Hops) -> list[Hop]:
    found: dict[str, list[tuple[Precision, Place]]] = {}
    for model, columns in by_model.items():
        for name, wanted in consumers.of(model):
            if wanted in columns:
                found.setdefault(name, []).append(("column", (model, wanted or "")))
            elif wanted is None or UNKNOWN in columns:
                found.setdefault(name, []).extend(("table", (model, column)) for column in columns)
    hops = []
    for name, ways_in in found.items():
        precision, source = min(ways_in, key=lambda way: way[0] != "column")
        mechanisms = {each for _, (model, column) in ways_in for each in by_model[model][column].mechanisms}
        ways = _in_order(mechanisms, _FOR_A_MODEL)
        reached = Reached("exposure", name, None, ways[0], precision, (), ways, consumers.url_of(name))
        hops.append(shared.setdefault((reached, source), Hop.to(reached, source)))
    return hops

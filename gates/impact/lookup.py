"""What one project says of a table or a column, with no change to compare. This runs inside a sandbox."""

from collections import deque
from dataclasses import dataclass, replace

from gates.errors import PlainError
from gates.impact.assess import dashboards_of
from gates.impact.consumers import Consumers
from gates.impact.edges import UNKNOWN, Edges
from gates.impact.lineage import ROWS
from gates.impact.reach import with_reach
from gates.impact.sides import Side
from gates.project.access import stands_on
from gates.project.model import Column, DataTest, Model, Project
from gates.project.proposal import Proposal, Request
from gates.project.propose import read_head
from gates.report.document import Access
from gates.report.impact import Change, Step, Unresolved
from gates.report.lookup import ColumnFacts, ColumnLineage, Listing, Origin, TableFacts
from gates.sql.hints import nearest


def list_tables(request: Request) -> Listing:
    view = _View.of(request)
    kinds = dict.fromkeys(view.project.tables, "table") | {
        name: each.kind for name, each in view.project.models.items()
    }
    return Listing(dict(sorted(kinds.items())), view.doubts())


def describe_table(request: Request, wanted: str) -> TableFacts:
    view = _View.of(request)
    name, project, schema = view.table(wanted), view.project, view.side.schema
    found = project.models.get(name) or project.tables[name]
    declared = {schema.column_name(each): each for each in found.columns or ()}
    shape = schema.shape(name)
    columns = []
    for column, kind in shape.columns:
        known = declared.get(column) or Column(column, kind.name if kind else None)
        columns.append(ColumnFacts(column, known.type, dict(known.meta or found.column_meta.get(column, {}))))
    facts = TableFacts(
        name, "table", "", found.description, dict(found.meta), found.key, tuple(columns), not shape.open
    )
    doubts = view.doubts()
    if isinstance(found, Model):
        file = found.statement.file if found.statement else found.manifest
        facts = replace(facts, kind=found.kind, file=file, reads=schema.reads(name))
        doubts += tuple(filter(None, [view.edges.unresolved(name)]))
    else:
        facts = replace(facts, file=found.file)
    return replace(
        facts,
        relation=found.relation,
        readers=tuple(sorted(view.side.readers(name))),
        exposures=tuple(sorted({each for each, _ in view.consumers.of(name)})),
        tests=tuple(each.name for each in project.data_tests.values() if each.model == name and view.sees_test(each)),
        unresolved=tuple(dict.fromkeys((*doubts, *view.edges.leaving(name).unresolved))),
    )


def trace_column(request: Request, table: str, wanted: str) -> ColumnLineage:
    view = _View.of(request)
    name = view.table(table)
    column = view.column(name, wanted)
    origins, doubts = _upstream(view, name, column)
    change = Change(name, column, "logic_changed", "indeterminate", True, "")
    reached, downstream_doubts = with_reach(change, [], view.edges, view.consumers)
    if reached.dashboards_unknown:
        downstream_doubts.append(Unresolved("Metabase", "A card that cannot be read may use it."))
    rows = view.side.lineage(name).rows if name in view.project.models else {}
    deciders = tuple(Step(source, each or UNKNOWN) for source, each in rows if each != ROWS)
    unresolved = tuple(dict.fromkeys((*view.doubts(), *doubts, *downstream_doubts)))
    return ColumnLineage(
        Step(name, column), tuple(origins), deciders, _downstream(view, name, column), tuple(reached.reach), unresolved
    )


def _downstream(view: "_View", table: str, column: str) -> tuple[Origin, ...]:
    found, places = [], [(table, column)]
    seen = set(places)
    for place in places:
        for model, made, mechanism in view.edges.leaving(place[0]).of(place[1]):
            onward = (model, place[1] if made is None else made)
            if made != ROWS:
                found.append(Origin(Step(*onward), Step(*place), mechanism == "derived_recompute"))
                places += [onward] * (onward not in seen)
                seen.add(onward)
    return tuple(dict.fromkeys(found))


def _upstream(view: "_View", table: str, column: str) -> tuple[list[Origin], list[Unresolved]]:
    """Breadth first, so that the nearest come first."""
    origins, doubts = [], []
    seen, pending = {(table, column)}, deque([(table, column)])
    while pending:
        model, made = pending.popleft()
        if model not in view.project.models:
            continue
        if doubt := view.edges.unresolved(model):
            doubts.append(doubt)
        lineage, filled = view.side.lineage(model), view.side.filled_by(model)
        inputs = next((each for name, each in lineage.columns.items() if filled.get(name, name) == made), lineage.rest)
        for (source, name), is_computed in inputs.items():
            place = (source, (UNKNOWN if is_computed else made) if name is None else name)
            origins.append(Origin(Step(model, made), Step(source, place[1] or None), is_computed))
            if place[1] == UNKNOWN:
                doubts.append(Unresolved(source, "Its columns are not known, so any of them may be used."))
            elif place[1] != ROWS and place not in seen:
                seen.add(place)
                pending.append(place)
    return origins, doubts


@dataclass(frozen=True)
class _View:
    """The project less all that the grants hide, so that a hidden table is a missing one."""

    project: Project
    side: Side
    edges: Edges
    consumers: Consumers

    @classmethod
    def of(cls, request: Request) -> "_View":
        whole, grants = read_head(request), request.grants
        dashboards = dashboards_of(Proposal(whole, whole, (), (), (), metabase=request.metabase))
        access = Access(stands_on=stands_on([whole], {each.exposure.name: each.exposure for each in dashboards.found}))

        def sees(name: str) -> bool:
            under = access.tables_under(name) if name in access.stands_on else (name,)
            return bool(grants.patterns) and all(map(grants.allows, under))

        project = replace(
            whole,
            tables={name: each for name, each in whole.tables.items() if sees(name)},
            models={name: each for name, each in whole.models.items() if sees(name)},
            exposures={name: each for name, each in whole.exposures.items() if sees(name)},
        )
        dashboards = replace(dashboards, found=tuple(each for each in dashboards.found if sees(each.exposure.name)))
        side = Side(project, Proposal(project, project, (), (), ()))
        return cls(project, side, Edges(side, side, [], set()), Consumers(project, project, dashboards))

    def doubts(self) -> tuple[Unresolved, ...]:
        """Files that do not load. dbt's artifacts are among them when they are stale."""
        faults = (each for each in self.project.unreadable if each.model is None)
        return tuple(Unresolved(each.file, f"{each.message} {each.instead or ''}".strip()) for each in faults)

    def sees_test(self, test: DataTest) -> bool:
        """Its name may hold that of another table."""
        bound = self.side.schema.bind(test.statement.text)
        return not any(fault.rule == "unknown-table" for fault in bound.faults)

    def table(self, wanted: str) -> str:
        schema, names = self.side.schema, [*self.project.tables, *self.project.models]
        if schema.has(wanted):
            return wanted
        alike = [name for name in names if f".{name.lower()}".endswith(f".{wanted.lower()}")]
        if len(alike) == 1:
            return alike[0]
        if found := schema.find(tuple(part.strip('"') for part in wanted.split("."))):
            return found
        if doubts := self.doubts():
            raise PlainError(f"{wanted} is not in what could be read. {doubts[0].name}: {doubts[0].message}")
        near = " or ".join(sorted(alike)[:5]) or nearest(wanted, names)
        raise PlainError(f"There is no table or model {wanted}." + (f" Did you mean {near}?" if near else ""))

    def column(self, table: str, wanted: str) -> str:
        names = self.edges.columns(table)
        alike = [name for name in names if name.lower() == wanted.strip('"').lower()]
        if wanted in names or len(alike) == 1:
            return wanted if wanted in names else alike[0]
        if UNKNOWN in names:
            raise PlainError(f"Not all columns of {table} are known, and {wanted} is not among those that are.")
        near = nearest(wanted, names)
        raise PlainError(f"{table} has no column {wanted}." + (f" Did you mean {near}?" if near else ""))

"""A proposal's impact: its changes, what they reach, and what they break."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from gates.impact.causes import causes
from gates.impact.changes import changes_of
from gates.impact.consumers import Consumers, Dashboards
from gates.impact.edges import UNKNOWN, Edges
from gates.impact.labels import relabellings
from gates.impact.lineage import ROWS
from gates.impact.reach import with_reach
from gates.impact.ripple import ripple_of
from gates.impact.sides import Side, SideName
from gates.project.model import Exposure
from gates.project.proposal import Proposal
from gates.report.finding import Finding
from gates.report.gate import State
from gates.report.impact import Change, Impact, Unresolved
from gates.sql.schema import Schema
from gates.words import counted

_REWIRED = "the SQL is the same, but the tables that it names, or the order of their columns, changed under it"


@dataclass(frozen=True)
class Assessment:
    impact: Impact
    # For `Access`: what each semantic model, exposure and dashboard in it stands on, and what its models read.
    stands_on: dict[str, tuple[str, ...]]
    reads: dict[str, tuple[str, ...]]
    _sides: Mapping[SideName, Side]
    _consumers: Consumers
    _caused: Mapping[tuple[str, str], list[Finding]]

    def exposures(self, side: SideName) -> Mapping[str, Exposure]:
        """Dashboards too, by the names that they have in reach."""
        return self._consumers.exposures(side)

    def sources(self, side: SideName, model: str, column: str) -> tuple[tuple[str, str], ...] | None:
        """The columns one step upstream that a column's value is made of. None if that is not known."""
        project = self._sides[side]
        if model not in project.project.models:
            return () if project.schema.has(model) else None
        bound, lineage = project.schema.as_built(model), project.lineage(model)
        filled = project.filled_by(model)
        inputs = next((each for name, each in lineage.columns.items() if filled.get(name, name) == column), None)
        if inputs is None and bound.open and column != UNKNOWN:
            inputs = lineage.rest
        if inputs is None or not bound.resolved or any(name is None and made for (_, name), made in inputs.items()):
            return None
        return tuple((table, name or column) for table, name in inputs if name != ROWS)

    def breaks_of(self, change: Change) -> tuple[Finding, ...]:
        """The provable breaks that a change has a part in."""
        return tuple(self._caused.get((change.model, change.column), ()))


def assess(proposal: Proposal) -> Assessment:
    base, head = Side(proposal.base, proposal), Side(proposal.head, proposal)
    edited = list(dict.fromkeys(item.name for item in proposal.items if item.kind != "exposure"))
    ripple = ripple_of(edited, base, head)
    dashboards = _dashboards(proposal)
    consumers = Consumers(proposal.base, proposal.head, dashboards)
    edges = Edges(base, head, ripple.breaks, ripple.moved)

    by_model = {name: list(changes_of(name, base.schema, head.schema)) for name in edited}
    by_model.update({name: _rewired(name, by_model.get(name, []), edges) for name in ripple.rewired})
    # A model whose SQL is as it was has nothing unresolved about it that this change brought.
    unresolved = [edges.unresolved(name) for name in edited if name in head.project.models and by_model[name]]
    changes: list[Change] = []
    for own in by_model.values():
        breaking = [change for change in own if change.breaking]
        for change in own:
            followed, unknown = with_reach(change, breaking, edges, consumers) if change.breaking else (change, [])
            changes.append(followed)
            unresolved += unknown
    listed: list[Unresolved] = list(dict.fromkeys(filter(None, unresolved)))
    impact = Impact(
        State.PASSED,
        _sentence(changes, len(ripple.breaks), len(listed)),
        changes=tuple(changes),
        breaks=tuple(each.finding for each in ripple.breaks),
        unresolved=(*listed, *(card.unresolved for card in dashboards.unread)),
        degraded=bool(dashboards.age and dashboards.age.stale),
        metabase=dashboards.age,
        relabelled=tuple(relabellings(proposal)),
    )
    told = {*by_model, *(each.model for each in ripple.breaks), *(each.name for each in listed)}
    named = {*told, *(item.name for item in proposal.items), *(each.name for one in changes for each in one.reach)}
    reads = {name: head.schema.reads(name) for name in sorted(told) if name in head.project.models}
    sides: dict[SideName, Side] = {"base": base, "head": head}
    return Assessment(
        impact, _stands_on(named, proposal, consumers), reads, sides, consumers, causes(ripple.breaks, changes)
    )


def _dashboards(proposal: Proposal) -> Dashboards:
    if proposal.metabase is None:
        return Dashboards()
    from gates.impact.metabase.reach import dashboards  # most checks have no snapshot

    return dashboards(proposal.metabase, Schema(proposal.base))


def _rewired(name: str, known: list[Change], edges: Edges) -> list[Change]:
    """Every column changes, if not in a way that is known already."""
    changes = {
        each: Change(name, each, "logic_changed", "indeterminate", True, _REWIRED) for each in edges.columns(name)
    }
    changes.update((change.column, change) for change in known if change.breaking)
    return [replace(change, rows=True) for change in changes.values()]


def _stands_on(names: Iterable[str], proposal: Proposal, consumers: Consumers) -> dict[str, tuple[str, ...]]:
    projects = (proposal.base, proposal.head)
    exposures = [consumers.exposures("base"), consumers.exposures("head")]
    stands_on: dict[str, tuple[str, ...]] = {}
    pending = sorted(names)
    for name in pending:
        models = [project.models[name] for project in projects if name in project.models]
        found = [side[name] for side in exposures if name in side]
        if name in stands_on or not (found or any(model.table for model in models)):
            continue
        under = [table for each in found for table in each.depends_on] + [each.table for each in models if each.table]
        # An exposure that shares a table's name must not open that table.
        if any(name in project.tables for project in projects) or any(model.relation for model in models):
            under.append(name)
        stands_on[name] = tuple(dict.fromkeys(under))
        pending += under
    return stands_on


def _sentence(changes: list[Change], breaks: int, unresolved: int) -> str:
    breaking = [change for change in changes if change.breaking]
    if breaking:
        reached = {(each.kind, each.name) for change in breaking for each in change.reach}
        counts = [(sum(each == kind for each, _ in reached), kind) for kind in ("model", "exposure")]
        reach = " and ".join(counted(count, kind) for count, kind in counts if count)
        ending = f"reaching {reach}" if reach else "with no known reach" if unresolved else "reaching nothing"
        noun = "new column" if all(change.kind == "added" for change in breaking) else "breaking change"
        sentences = [f"{counted(len(breaking), noun)}, {ending}."]
    elif changes:
        sentences = ["Every edit is proven to give the same output."]
    else:
        sentences = ["No output changes."]
    if breaks:
        sentences.append(f"{counted(breaks, 'provable break')}.")
    if unresolved:
        sentences.append(f"The lineage of {counted(unresolved, 'model')} is not known.")
    return " ".join(sentences)

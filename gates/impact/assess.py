"""A proposal's impact: its changes, what they reach, and what they break."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from gates.common.words import counted
from gates.impact.breaks import Break, find_breaks
from gates.impact.causes import causes
from gates.impact.changes import changes_of
from gates.impact.consumers import Consumers, Dashboards
from gates.impact.contracts import unproven_contracts
from gates.impact.edges import UNKNOWN, Edges
from gates.impact.kept_tables import misfit_tables
from gates.impact.labels import relabellings
from gates.impact.lineage import ROWS
from gates.impact.reach import Hops, with_reach
from gates.impact.renames import Renamings
from gates.impact.respelling import with_respellings
from gates.impact.seeds import seed_changes, seed_faults
from gates.impact.sides import Side, SideName
from gates.project.access import stands_on
from gates.project.model import Exposure
from gates.project.proposal import Proposal
from gates.report.finding import Finding
from gates.report.gate import State
from gates.report.impact import Change, Impact, Unresolved
from gates.report.reach import objects_in
from gates.report.unchecked import Unchecked
from gates.sql.schema import Schema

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
    # The proposal's own, and what impact could not settle.
    unchecked: tuple[Unchecked, ...] = ()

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
    breakage = find_breaks(edited, base, head)
    dashboards = dashboards_of(proposal)
    consumers = Consumers(proposal.base, proposal.head, dashboards)
    edges = Edges(base, head, breakage.breaks, breakage.moved, proposal.broken)
    faults = [fault for name in edited for fault in _seed_faults(name, proposal)]
    breakage.breaks += [Break(each, each.model or "", each.construct) for each in faults if isinstance(each, Finding)]

    renamings = Renamings(base.schema, head.schema)
    by_model = {name: _own_changes(name, base, head, renamings) for name in edited}
    doubts = dict.fromkeys(breakage.rewired, _REWIRED) | _relocated(edited, proposal) | dict(proposal.unseen)
    by_model.update({name: _all_columns(name, by_model.get(name, []), edges, why) for name, why in doubts.items()})
    # A model whose SQL is as it was has nothing unresolved about it that this change brought.
    unresolved = [edges.unresolved(name) for name in edited if name in head.project.models and by_model[name]]
    changes: list[Change] = []
    hops: Hops = {}
    for own in by_model.values():
        breaking = [change for change in own if change.breaking]
        for change in own:
            followed, unknown = (
                with_reach(change, breaking, edges, consumers, renamings, hops) if change.breaking else (change, [])
            )
            changes.append(followed)
            unresolved += unknown
    listed: list[Unresolved] = list(dict.fromkeys(filter(None, unresolved)))
    unchecked = (
        *proposal.unchecked,
        *(each for each in faults if isinstance(each, Unchecked)),
        *unproven_contracts(changes, head.schema),
        *misfit_tables(breakage.moved, base, head),
    )
    impact = Impact(
        State.PASSED,
        _sentence(changes, len(breakage.breaks), len(listed), whole=not unchecked),
        changes=tuple(changes),
        breaks=tuple(each.finding for each in breakage.breaks),
        unresolved=(*listed, *(card.unresolved for card in dashboards.unread)),
        degraded=bool(dashboards.age and dashboards.age.stale),
        metabase=dashboards.age,
        relabelled=tuple(relabellings(proposal)),
    )
    told = {
        *by_model,
        *(each.name for each in unchecked if each.name),
        *(each.model for each in breakage.breaks),
        *(each.name for each in listed),
    }
    named = {
        *told,
        *(item.name for item in proposal.items),
        *(each.name for one in changes for each in objects_in(one.reach)),
    }
    reads = {name: head.schema.reads(name) for name in sorted(told) if name in head.project.models}
    sides: dict[SideName, Side] = {"base": base, "head": head}
    reached = {name: each for name, each in consumers.exposures("head").items() if name in named}
    under = stands_on((proposal.base, proposal.head), reached)
    return Assessment(impact, under, reads, sides, consumers, causes(breakage.breaks, changes), unchecked)


def _own_changes(name: str, base: Side, head: Side, renamings: Renamings) -> list[Change]:
    found = changes_of(name, base.schema, head.schema, renamings.read_by(name))
    changes = {change.column: change for change in found}
    for change in seed_changes(base.project.tables.get(name), head.project.tables.get(name)):
        changes[change.column] = replace(changes.get(change.column, change), rows=change.rows)
    return with_respellings(name, list(changes.values()), base, head)


def _seed_faults(name: str, proposal: Proposal) -> Iterable[Finding | Unchecked]:
    old, new = proposal.base.tables.get(name), proposal.head.tables.get(name)
    return seed_faults(old, new, proposal.head.settings.dialect) if new else ()


def _relocated(names: Iterable[str], proposal: Proposal) -> dict[str, str]:
    """dbt's `ref` follows a model to its new table. A dashboard, or anything else outside dbt, does not."""
    found = {}
    for name in names:
        old, new = proposal.base.models.get(name), proposal.head.models.get(name)
        if old and new and old.relation and old.relation != new.relation:
            where = f"moves to {'.'.join(new.relation)}" if new.relation else "is no longer built"
            found[name] = f"the table {'.'.join(old.relation)} {where}, so whatever reads it by that name loses it"
    return found


def dashboards_of(proposal: Proposal) -> Dashboards:
    if proposal.metabase is None:
        return Dashboards()
    from gates.impact.metabase.reach import dashboards  # most checks have no snapshot

    return dashboards(proposal.metabase, Schema(proposal.base))


def _all_columns(name: str, known: list[Change], edges: Edges, why: str) -> list[Change]:
    """Every column changes, if not in a way that is known already."""
    changes = {each: Change(name, each, "logic_changed", "indeterminate", True, why) for each in edges.columns(name)}
    changes.update((change.column, change) for change in known if change.breaking)
    return [replace(change, rows=True) for change in changes.values()]


def _sentence(changes: list[Change], breaks: int, unresolved: int, whole: bool) -> str:
    breaking = [change for change in changes if change.breaking]
    if breaking:
        reached = {(each.kind, each.name) for change in breaking for each in objects_in(change.reach)}
        counts = [(sum(each == kind for each, _ in reached), kind) for kind in ("model", "exposure")]
        reach = " and ".join(counted(count, kind) for count, kind in counts if count)
        ending = f"reaching {reach}" if reach else "with no known reach" if unresolved else "reaching nothing"
        noun = "new column" if all(change.kind == "added" for change in breaking) else "breaking change"
        sentences = [f"{counted(len(breaking), noun)}, {ending}."]
    elif changes:
        sentences = [f"Every edit{'' if whole else ' that was checked'} is proven to give the same output."]
    else:
        sentences = ["No output changes." if whole else "No output changes in what was checked."]
    if breaks:
        sentences.append(f"{counted(breaks, 'provable break')}.")
    if unresolved:
        sentences.append(f"The lineage of {counted(unresolved, 'model')} is not known.")
    return " ".join(sentences)

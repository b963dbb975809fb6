"""A report's impact, grouped as the Impact tab shows it."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from console.render.folding import Entry, fold_changes, fold_hits
from console.views.display.lineage import Picture, draw
from console.views.display.marks import marks_of
from console.views.display.reach_graph import all_reached, key_of, reach_graph
from gates.report.document import Report
from gates.report.evidence import BeforeAfter
from gates.report.impact import Change, Reached, Step
from gates.report.reach import Paths
from gates.report.ruling import Hit


@dataclass(frozen=True)
class ModelChanges:
    model: str
    changes: list[Change]
    counts: BeforeAfter | None

    @property
    def entries(self) -> list[Entry]:
        return fold_changes(self.changes)


@dataclass(frozen=True)
class ImpactLayout:
    # The hits of one rule, blocking rules first.
    rules: list[list[Hit]]
    models: list[ModelChanges]
    picture: Picture | None
    breaking: int
    equivalent: int
    reached: int
    exposures: tuple[Reached, ...] = ()


def lay_out_impact(report: Report) -> ImpactLayout:
    changes = report.impact.changes if report.impact else ()
    counts = {each.model: each for each in (report.impact.before_after if report.impact else ())}
    hits = report.policy.hits if report.policy else ()
    by_model: dict[str, list[Change]] = defaultdict(list)
    for change in changes:
        by_model[change.model].append(change)
    by_rule: dict[tuple[str, str], list[Hit]] = defaultdict(list)
    for hit in sorted(fold_hits(hits, changes), key=lambda hit: ("block", "warn", "allow").index(hit.decision)):
        by_rule[hit.rule, hit.decision].append(hit)
    reached = {key_of(each): each for each in all_reached(changes)}
    return ImpactLayout(
        rules=list(by_rule.values()),
        models=[ModelChanges(model, by_model[model], counts.get(model)) for model in by_model],
        picture=draw(reach_graph(changes, _guarded(hits, changes, reached), marks_of(report))),
        breaking=sum(change.breaking for change in changes),
        equivalent=sum(not change.breaking for change in changes),
        reached=len(reached),
        exposures=tuple(each for _, each in sorted(reached.items()) if each.kind == "exposure"),
    )


def _guarded(hits: Iterable[Hit], changes: Iterable[Change], drawn: Collection[str]) -> set[str]:
    """The keys of what blocking rules fired on. A name alone may be a model's or an exposure's, so paths decide."""
    blocking = [hit for hit in hits if hit.decision == "block"]
    hops = {hop for hit in blocking if isinstance(hit.paths, Paths) for hop in hit.paths.hops}
    reached = {key for hop in hops if hop.reached and (key := key_of(hop.reached)) in drawn}
    if paths := {_route(path) for hit in blocking if not isinstance(hit.paths, Paths) for path in hit.paths}:
        reached |= {key_of(each) for change in changes for each in change.reach if _route(each.path) in paths}
    # A rule that asks for its labels, or names nothing reached, has fired on the edited model itself.
    return reached | {hit.model for hit in blocking if hit.model and (hit.on_labels or not (hit.reached or hit.hidden))}


def _route(path: tuple[Step, ...]) -> tuple[tuple[Step, ...], bool]:
    return path, any(step.is_exposure for step in path)

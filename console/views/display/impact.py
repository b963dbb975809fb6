"""A report's impact, grouped as the Impact tab shows it."""

from collections import defaultdict
from dataclasses import dataclass

from console.views.display.lineage import Picture, draw
from console.views.display.reach_graph import reach_graph
from gates.report.document import Report
from gates.report.evidence import BeforeAfter
from gates.report.impact import Change
from gates.report.ruling import Hit


@dataclass(frozen=True)
class ModelChanges:
    model: str
    changes: list[Change]
    counts: BeforeAfter | None


@dataclass(frozen=True)
class ImpactLayout:
    # The hits of one rule, blocking rules first.
    rules: list[list[Hit]]
    models: list[ModelChanges]
    picture: Picture | None
    breaking: int
    equivalent: int
    reached: int


def lay_out_impact(report: Report) -> ImpactLayout:
    changes = report.impact.changes if report.impact else ()
    counts = {each.model: each for each in (report.impact.before_after if report.impact else ())}
    hits = report.policy.hits if report.policy else ()
    by_model: dict[str, list[Change]] = defaultdict(list)
    for change in changes:
        by_model[change.model].append(change)
    by_rule: dict[tuple[str, str], list[Hit]] = defaultdict(list)
    for hit in sorted(hits, key=lambda hit: ("block", "warn", "allow").index(hit.decision)):
        by_rule[hit.rule, hit.decision].append(hit)
    guarded = {path[-1].name for hit in hits if hit.decision == "block" for path in hit.paths if path}
    return ImpactLayout(
        rules=list(by_rule.values()),
        models=[ModelChanges(model, by_model[model], counts.get(model)) for model in {**by_model, **counts}],
        picture=draw(reach_graph(changes, guarded)),
        breaking=sum(change.breaking for change in changes),
        equivalent=sum(not change.breaking for change in changes),
        reached=len({reached.name for change in changes for reached in change.reach}),
    )

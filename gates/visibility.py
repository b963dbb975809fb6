"""A report, cut down to what one viewer may see. States, sentences and the verdict are the same for all."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from gates.grants import Grants
from gates.report.document import Access, Report
from gates.report.evidence import CatalogEvidence, DifferentialEvidence, DryRunEvidence, Evidence, NoEvidence
from gates.report.finding import Finding
from gates.report.gate import GateResult
from gates.report.impact import SKIPPED, Change, Impact, Step
from gates.report.ruling import Hit, Ruling

HIDDEN_STEP = Step("(hidden)")


def cut_for(report: Report, grants: Grants, is_author: bool = False) -> Report:
    """An author reads all that is said of their own items: those were judged under their grants."""
    viewer = _Viewer(report, grants, is_author)
    items = tuple(item for item in report.items if viewer.sees(item.name))
    return replace(
        report,
        gates=tuple(map(viewer.gate, report.gates)),
        impact=report.impact and viewer.impact(report.impact),
        policy=report.policy and viewer.ruling(report.policy),
        items=items,
        hidden_items=len(report.items) - len(items),
        access=Access(),
    )


class _Viewer:
    def __init__(self, report: Report, grants: Grants, is_author: bool) -> None:
        self._access, self._grants = report.access, grants
        # A table does not become its author's by an edit of the catalog.
        own = (item.name for item in report.items if item.kind in ("asset", "view", "semantic_model"))
        self._own = frozenset(own if is_author else ())
        self._reads_files = is_author or (bool(grants.patterns) and all(self.reads(i.name) for i in report.items))

    def sees(self, name: str) -> bool:
        """Whether the object may be named."""
        if name in self._own:
            return True
        stands_on = self._access.stands_on
        if name not in stands_on:
            return self._grants.allows(name)
        # An exposure may stand on a semantic model, which stands on a table.
        tables = [table for under in stands_on[name] for table in stands_on.get(under, (under,))]
        return bool(self._grants.patterns) and all(table in self._own or self._grants.allows(table) for table in tables)

    def reads(self, model: str) -> bool:
        """Whether its findings and evidence may be shown."""
        return model in self._own or (self.sees(model) and all(map(self.sees, self._access.reads.get(model, ()))))

    def gate(self, result: GateResult) -> GateResult:
        findings, notes = self._findings(result.findings), self._findings(result.notes)
        return replace(result, findings=findings, notes=notes, evidence=self._evidence(result.evidence))

    def impact(self, impact: Impact) -> Impact:
        changes = tuple(self._change(change) for change in impact.changes if self.reads(change.model))
        breaks = self._findings(impact.breaks)
        unresolved = tuple(each for each in impact.unresolved if self.reads(each.name))
        hidden = len(impact.changes + impact.breaks + impact.unresolved) - len(changes + breaks + unresolved)
        return replace(
            impact,
            changes=changes,
            breaks=breaks,
            unresolved=unresolved,
            before_after=tuple(counts for counts in impact.before_after if self.reads(counts.model)),
            relabelled=tuple(each for each in impact.relabelled if self.sees(each.name)),
            hidden=impact.hidden + hidden,
        )

    def ruling(self, ruling: Ruling) -> Ruling:
        return replace(
            ruling,
            hits=tuple(map(self._hit, ruling.hits)),
            build_set=tuple(filter(self.sees, ruling.build_set)),
            test_set=tuple(filter(self.sees, ruling.test_set)),
            notifications=tuple(each for each in ruling.notifications if all(map(self.reads, each.models))),
            faults=self._findings(ruling.faults),
        )

    def _findings(self, findings: Iterable[Finding]) -> tuple[Finding, ...]:
        return tuple(each for each in findings if (self.reads(each.model) if each.model else self._reads_files))

    def _evidence(self, evidence: Evidence) -> Evidence:
        if isinstance(evidence, DifferentialEvidence):
            compared = tuple(row for row in evidence.models if self.reads(row.model))
            return replace(evidence, models=compared) if compared else NoEvidence()
        if isinstance(evidence, DryRunEvidence):
            ran = tuple(row for row in evidence.models if self.reads(row.model))
            inputs = tuple(read for read in evidence.inputs if self.sees(read.table))
            return replace(evidence, models=ran, inputs=inputs) if ran else NoEvidence()
        if isinstance(evidence, CatalogEvidence):
            shown = [inputs for model, inputs in self._access.reads.items() if self.reads(model)]
            read = {table for inputs in shown for table in inputs}
            tables = tuple(found for found in evidence.tables if found.table in read and self.sees(found.table))
            return CatalogEvidence(tables) if shown else NoEvidence()
        return NoEvidence()

    def _change(self, change: Change) -> Change:
        reach = tuple(replace(each, path=self._path(each.path)) for each in change.reach if self.sees(each.name))
        hidden = {each.name for each in change.reach} - {each.name for each in reach}
        return replace(change, reach=reach, hidden=change.hidden + len(hidden))

    def _hit(self, hit: Hit) -> Hit:
        if hit.model and not self.reads(hit.model):
            return replace(hit, model=None, column=None, reached=(), paths=(), hidden=hit.hidden + len(hit.reached))
        # With no path there is no telling whose name it is, so it is hidden.
        pairs = zip(hit.reached, hit.paths, strict=False)
        shown = [(name, self._path(path)) for name, path in pairs if path and self.sees(path[-1].name)]
        return replace(
            hit,
            reached=tuple(name for name, _ in shown),
            paths=tuple(path for _, path in shown),
            hidden=hit.hidden + len(hit.reached) - len(shown),
        )

    def _path(self, path: Iterable[Step]) -> tuple[Step, ...]:
        shown = (step if step == SKIPPED or self.sees(step.name) else HIDDEN_STEP for step in path)
        return tuple(step for step, _ in groupby(shown))

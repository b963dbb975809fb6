"""A report, cut down to what one viewer may see. States, sentences and the verdict are the same for all."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from gates.grants import Grants
from gates.report.document import Access, Report
from gates.report.evidence import CatalogEvidence, DifferentialEvidence, DryRunEvidence, Evidence, NoEvidence
from gates.report.examples import EngineExample, Example
from gates.report.finding import Finding
from gates.report.gate import GateResult
from gates.report.impact import Change, Impact, Step
from gates.report.reach import HIDDEN_STEP as HIDDEN_STEP
from gates.report.reach import Paths, Reach, masked
from gates.report.ruling import Hit, Ruling


def cut_for(report: Report, grants: Grants, is_author: bool = False) -> Report:
    """An author reads all that is said of their own items: those were judged under their grants."""
    viewer = _Viewer(report, grants, is_author)
    items = tuple(item for item in report.items if viewer.sees(item.name))
    unchecked = tuple(each for each in report.unchecked if viewer.may_read(each.name))
    return replace(
        report,
        gates=tuple(map(viewer.gate, report.gates)),
        impact=report.impact and viewer.impact(report.impact),
        policy=report.policy and viewer.ruling(report.policy),
        items=items,
        hidden_items=len(report.items) - len(items),
        unchecked=unchecked,
        hidden_unchecked=len(report.unchecked) - len(unchecked),
        access=Access(),
    )


class _Viewer:
    def __init__(self, report: Report, grants: Grants, is_author: bool) -> None:
        self._access, self._grants = report.access, grants
        # A table does not become its author's by an edit of the catalog.
        own = (item.name for item in report.items if item.kind in ("asset", "view", "semantic_model"))
        self._own = frozenset(own if is_author else ())
        self.sees = cache(self._sees)
        self._hidden = frozenset(name for name in _names_in_reach(report) if not self.sees(name))
        self._cut: dict[int, Reach] = {}
        self._reads_files = is_author or (bool(grants.patterns) and all(self.reads(i.name) for i in report.items))

    def _sees(self, name: str) -> bool:
        """Whether the object may be named."""
        if name in self._own:
            return True
        if name not in self._access.stands_on:
            return self._grants.allows(name)
        tables = self._access.tables_under(name)
        return bool(self._grants.patterns) and all(table in self._own or self._grants.allows(table) for table in tables)

    def reads(self, model: str) -> bool:
        """Whether its findings and evidence may be shown."""
        return model in self._own or (self.sees(model) and all(map(self.sees, self._access.reads.get(model, ()))))

    def may_read(self, model: str | None) -> bool:
        """Whether what is said of a model, or with None of a whole file, may be shown."""
        return self.reads(model) if model else self._reads_files

    def gate(self, result: GateResult) -> GateResult:
        findings, notes = self._findings(result.findings), self._findings(result.notes)
        examples = tuple(filter(self._may_be_shown, result.examples))
        evidence = self._evidence(result.evidence)
        return replace(result, findings=findings, notes=notes, evidence=evidence, examples=examples)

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
            examples=tuple(filter(self._may_be_shown, impact.examples)),
            no_example=tuple(each for each in impact.no_example if self.reads(each.model)),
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
        return tuple(each for each in findings if self._may_be_told(each))

    def _may_be_told(self, finding: Finding) -> bool:
        return self.may_read(finding.model) and all(map(self.sees, finding.mentions))

    def _may_be_shown(self, example: Example | EngineExample) -> bool:
        return self.reads(example.model) and all(map(self.sees, example.tables))

    def _evidence(self, evidence: Evidence) -> Evidence:
        if isinstance(evidence, DifferentialEvidence):
            compared = tuple(row for row in evidence.models if self.reads(row.model))
            readers = tuple(row for row in evidence.readers if self.reads(row.model))
            hidden = len(evidence.readers) - len(readers)
            shown_part = replace(evidence, models=compared, readers=readers, hidden_readers=hidden)
            return shown_part if compared or readers else NoEvidence()
        if isinstance(evidence, DryRunEvidence):
            return self._dry_run(evidence)
        if isinstance(evidence, CatalogEvidence):
            shown = [inputs for model, inputs in self._access.reads.items() if self.reads(model)]
            read = {table for inputs in shown for table in inputs}
            tables = tuple(found for found in evidence.tables if found.table in read and self.sees(found.table))
            return CatalogEvidence(tables) if shown else NoEvidence()
        return NoEvidence()

    def _dry_run(self, evidence: DryRunEvidence) -> Evidence:
        readers = tuple(row for row in evidence.readers if self.reads(row.model))
        tests = tuple(row for row in evidence.tests if self.reads(row.model) and all(map(self.sees, row.reads)))
        shown = replace(
            evidence,
            models=tuple(row for row in evidence.models if self.reads(row.model)),
            inputs=tuple(read for read in evidence.inputs if self.sees(read.table)),
            readers=readers,
            tests=tests,
            hidden_readers=len(evidence.readers) - len(readers),
            hidden_tests=len(evidence.tests) - len(tests),
        )
        return shown if shown.models or readers or tests else NoEvidence()

    def _change(self, change: Change) -> Change:
        if isinstance(change.reach, Reach):
            names = {hop.step.name for hop in change.reach.listed} & self._hidden if self._hidden else ()
            return replace(change, reach=self._reach(change.reach), hidden=change.hidden + len(names))
        reach = tuple(replace(each, path=self._path(each.path)) for each in change.reach if self.sees(each.name))
        hidden = {each.name for each in change.reach} - {each.name for each in reach}
        return replace(change, reach=reach, hidden=change.hidden + len(hidden))

    def _hit(self, hit: Hit) -> Hit:
        if hit.model and not self.reads(hit.model):
            return replace(hit, model=None, column=None, reached=(), paths=(), hidden=hit.hidden + len(hit.reached))
        if isinstance(hit.paths, Paths):
            paths = Paths(
                (self._reach(reach), tuple(hop for hop in hops if hop.step.name not in self._hidden))
                for reach, hops in hit.paths.parts
            )
            names = tuple(hop.name for hop in paths.hops)
            return replace(hit, reached=names, paths=paths, hidden=hit.hidden + len(hit.reached) - len(names))
        # With no path there is no telling whose name it is, so it is hidden.
        pairs = zip(hit.reached, hit.paths, strict=False)
        shown = [(name, self._path(path)) for name, path in pairs if path and self.sees(path[-1].name)]
        return replace(
            hit,
            reached=tuple(name for name, _ in shown),
            paths=tuple(path for _, path in shown),
            hidden=hit.hidden + len(hit.reached) - len(shown),
        )

    def _reach(self, reach: Reach) -> Reach:
        """A change shares it with the hits on that change."""
        if id(reach) not in self._cut:
            self._cut[id(reach)] = reach.without(self._hidden)
        return self._cut[id(reach)]

    def _path(self, path: Iterable[Step]) -> tuple[Step, ...]:
        return masked(path, lambda name: not self.sees(name))


def _names_in_reach(report: Report) -> set[str]:
    reaches = [change.reach for change in report.impact.changes] if report.impact else []
    for hit in report.policy.hits if report.policy else ():
        reaches += [reach for reach, _ in hit.paths.parts] if isinstance(hit.paths, Paths) else []
    graphs = {id(reach): reach for reach in reaches if isinstance(reach, Reach)}.values()
    hops = frozenset().union(*(reach.hops for reach in graphs))
    return {reach.start[0] for reach in graphs} | {hop.step.name for hop in hops}

"""Everything that needs no data: Dialect, Catalog, impact and policy. This runs inside a sandbox."""

import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from gates import results
from gates.catalog.check import check_catalog
from gates.dialect.check import check_dialect
from gates.errors import class_and_place
from gates.plane.job import PlaneJob
from gates.planning import plan_job
from gates.project.proposal import Proposal, Request
from gates.project.propose import read_proposal
from gates.report.document import Access, Report
from gates.report.evidence import CatalogEvidence, TableFound
from gates.report.finding import Finding
from gates.report.gate import Gate, GateResult, Reason, State
from gates.report.impact import Impact
from gates.report.ruling import Ruling
from gates.sql.schema import Schema
from gates.verdict import decide
from gates.words import counted

T = TypeVar("T")

_DOTTED_NAME = re.compile(r'(?:\w+|"[^"]+")(?:\.(?:\w+|"[^"]+"))*')


def examine_request(request: Request, *, gates: bool) -> tuple[Report, tuple[PlaneJob, ...], tuple[str, ...]]:
    """The report so far, the jobs for the plane, and where Redline itself went wrong."""
    examiner = _Examiner(read_proposal(request))
    ran, jobs = examiner.gates() if gates else ((), ())
    impact, policy = examiner.ruling() if request.base is not None else (None, None)
    access = examiner.access(ran, impact)
    report = Report(ran, decide(ran, impact, policy), impact, policy, examiner.proposal.items, access=access)
    return report, jobs, tuple(examiner.faults)


class _Examiner:
    def __init__(self, proposal: Proposal) -> None:
        self.proposal = proposal
        self.faults: list[str] = []
        own = frozenset(proposal.judged)
        self._schemas = [Schema(proposal.head, settings, proposal.grants, own) for settings in proposal.settings]
        self._base = Schema(proposal.base, grants=proposal.grants)
        # What impact found out about objects downstream.
        self._reached = Access()

    def gates(self) -> tuple[tuple[GateResult, ...], tuple[PlaneJob, ...]]:
        if not self.proposal.judged and not self.proposal.unreadable:
            return (), ()
        ran = []
        for gate, check in ((Gate.DIALECT, self._dialect), (Gate.CATALOG, self._catalog)):
            started = time.monotonic()
            result = self._attempt(check) or results.could_not_run(gate)
            ran.append(replace(result, duration_ms=round((time.monotonic() - started) * 1000)))
            if result.state != State.PASSED:
                return results.with_the_rest(ran), ()
        jobs = self._attempt(self._jobs) or ()
        return results.with_the_rest(ran if jobs else [*ran, results.could_not_run(Gate.DRY_RUN)]), jobs

    def ruling(self) -> tuple[Impact, Ruling]:
        if self.proposal.unreadable:
            return replace(results.IMPACT_WAITING, unreadable=self.proposal.unreadable), Ruling()
        return self._attempt(self._rule) or (Impact(State.COULD_NOT_RUN, results.FAULT), Ruling())

    def access(self, ran: Sequence[GateResult], impact: Impact | None) -> Access:
        base, head = self.proposal.base, self.proposal.head
        findings = [finding for result in ran for finding in result.findings]
        named = {item.name for item in self.proposal.items}
        if impact:
            named |= {change.model for change in impact.changes} | {each.name for each in impact.unresolved}
            named |= {finding.model for finding in impact.breaks if finding.model}
        reads = {name: self._inputs(name) for name in sorted(named) if name in head.models or name in base.models}
        for name, inputs in self._reached.reads.items():
            reads[name] = _once((*reads.get(name, ()), *inputs))
        for finding in findings:
            if finding.model in reads:
                reads[finding.model] += self._suggested(finding)
        stands_on = dict(self._reached.stands_on)
        for project in (base, head):
            for exposure in project.exposures.values():
                stands_on[exposure.name] = _once((*stands_on.get(exposure.name, ()), *exposure.depends_on))
            for model in project.models.values():
                if model.table:
                    stands_on[model.name] = _once((*stands_on.get(model.name, ()), model.table))
        for name in stands_on:
            # An exposure that takes a table's name must not open that table.
            if any(
                name in each.tables or (name in each.models and each.models[name].relation) for each in (base, head)
            ):
                stands_on[name] += (name,)
        return Access(reads, stands_on)

    def _attempt(self, step: Callable[[], T]) -> T | None:
        try:
            return step()
        except Exception as error:
            self.faults.append(class_and_place(error))
            return None

    def _dialect(self) -> GateResult:
        proposal = self.proposal
        models = [model for name in proposal.judged if (model := proposal.head.models[name]).statement]
        found = _once(
            finding for model in models for each in proposal.settings for finding in check_dialect(model, each)
        )
        if proposal.unreadable:
            files = len({finding.model or finding.file for finding in proposal.unreadable})
            sentence = f"Not run: {counted(files, 'statement')} could not be read."
            findings = (*proposal.unreadable, *found)
            return GateResult(Gate.DIALECT, State.NOT_RUN, sentence, Reason.UNREADABLE, findings=findings)
        if found:
            sentence = f"{counted(len(found), 'construct')} outside the dialect."
            return GateResult(Gate.DIALECT, State.FAILED, sentence, findings=found)
        dialects = " and ".join(_once(settings.dialect for settings in proposal.settings))
        return GateResult(Gate.DIALECT, State.PASSED, f"{counted(len(models), 'statement')} in the {dialects} dialect.")

    def _catalog(self) -> GateResult:
        checks = [check_catalog(schema, self.proposal.judged) for schema in self._schemas]
        found = _once(finding for check in checks for finding in check.findings)
        notes = _once(note for check in checks for note in check.notes)
        tables = tuple(map(TableFound, sorted({table for check in checks for table in check.tables})))
        if found:
            state, sentence = State.FAILED, f"{counted(len(found), 'fault')} against the catalog."
        else:
            state, sentence = State.PASSED, "Every table and column resolves, and the outputs fit their targets."
        return GateResult(Gate.CATALOG, state, sentence, findings=found, notes=notes, evidence=CatalogEvidence(tables))

    def _jobs(self) -> tuple[PlaneJob, ...]:
        first, *others = self._schemas
        return plan_job(self.proposal, first, self._base), *(plan_job(self.proposal, each) for each in others)

    def _rule(self) -> tuple[Impact, Ruling]:
        # `rl check --all` and direct pushes never need these.
        from gates.impact.assess import assess
        from gates.policy.engine import rule_on

        assessment = assess(self.proposal)
        self._reached = Access(dict(assessment.reads), dict(assessment.stands_on))
        return assessment.impact, rule_on(self.proposal, assessment)

    def _inputs(self, name: str) -> tuple[str, ...]:
        """On both sides. Of the author's own SQL, a hidden table is left out, just as a missing one is."""
        schemas = [schema for schema in (*self._schemas, self._base) if name in schema.project.models]
        inputs = self._attempt(lambda: _once(table for schema in schemas for table in schema.reads(name)))
        # If they cannot be known, only a grant on everything matches.
        return ("",) if inputs is None else inputs

    def _suggested(self, finding: Finding) -> tuple[str, ...]:
        """Tables that a hint names: the author sees them, and another viewer may not."""
        head, grants = self.proposal.head, self.proposal.grants
        names = _DOTTED_NAME.findall(f"{finding.message} {finding.instead}")
        return tuple(name for name in names if (name in head.tables or name in head.models) and grants.allows(name))


def _once(values: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(values))

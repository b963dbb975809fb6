"""Everything that needs no data: Dialect, Catalog, impact and policy. This runs inside a sandbox."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from gates.catalog.check import check_catalog
from gates.catalog.data_tests import catalog_findings_of_test
from gates.common.words import counted
from gates.dialect.check import check_dialect
from gates.dialect.data_tests import dialect_findings_of_test
from gates.errors import class_and_place
from gates.judging import results
from gates.judging.build_planning import plan_build
from gates.judging.planning import edited_seeds, plan_job
from gates.judging.settings_edit import under_both
from gates.judging.unchecked import with_unchecked
from gates.plane.job import Build, PlaneJob
from gates.profiles import profile_of
from gates.project.access import stands_on
from gates.project.proposal import Proposal, Request
from gates.project.propose import read_proposal
from gates.report.document import Access, Report
from gates.report.evidence import CatalogEvidence, TableFound
from gates.report.gate import Gate, GateResult, Reason, State
from gates.report.impact import Impact
from gates.report.ruling import Ruling
from gates.report.verdict import decide
from gates.sql.schema import Schema

T = TypeVar("T")

_MEND_FIRST = "A table that this file declares stays unknown until it is mended."


def run_static_checks(request: Request, *, gates: bool) -> tuple[Report, tuple[PlaneJob, ...], tuple[str, ...]]:
    """The report so far, the jobs for the plane, and where Redline itself went wrong."""
    proposal = read_proposal(request)
    checks = _StaticChecks(proposal, compared=request.base is not None)
    impact, policy = checks.ruling() if request.base is not None else (None, None)
    ran, jobs = checks.gates(impact, request.whole) if gates else ((), ())
    access = checks.access(ran, impact, jobs[0].build if jobs else None)
    items, ignore = proposal.items, proposal.ignore
    report = Report(ran, decide(ran, impact, policy), impact, policy, items, access=access, ignore=ignore)
    # The engine tells the types of the models that it builds.
    profiles = profile_of(jobs[0].settings.dialect).variants if jobs else ()
    build = jobs[0].build if jobs and all(each.dbt.contract_types_known for each in profiles) else None
    built = {*build.edited, *build.readers} if build else set()
    left = (each for each in checks.unchecked if each.reason != "dbt_contract" or each.name not in built)
    return with_unchecked(report, left), jobs, tuple(checks.faults)


class _StaticChecks:
    def __init__(self, proposal: Proposal, *, compared: bool) -> None:
        self.proposal, self._compared = proposal, compared
        self.faults: list[str] = []
        self.unchecked = proposal.unchecked
        own = frozenset(proposal.judged)
        self._schemas = [Schema(proposal.head, settings, proposal.grants, own) for settings in proposal.settings]
        self._base = Schema(proposal.base, grants=proposal.grants)
        # What impact found out about objects downstream.
        self._reached = Access()

    def gates(self, impact: Impact | None, whole: bool) -> tuple[tuple[GateResult, ...], tuple[PlaneJob, ...]]:
        proposal = self.proposal
        if not (proposal.judged or proposal.judged_tests or proposal.unreadable or edited_seeds(proposal)):
            return (), ()
        ran = []
        for gate, check in ((Gate.DIALECT, self._dialect), (Gate.CATALOG, self._catalog)):
            started = time.monotonic()
            result = self._attempt(check) or results.could_not_run(gate)
            ran.append(replace(result, duration_ms=round((time.monotonic() - started) * 1000)))
            if result.state != State.PASSED:
                return results.with_the_rest(ran), ()
        jobs = self._attempt(lambda: self._jobs(impact, whole)) or ()
        return results.with_the_rest(ran if jobs else [*ran, results.could_not_run(Gate.DRY_RUN)]), jobs

    def ruling(self) -> tuple[Impact, Ruling]:
        if self.proposal.unreadable:
            return replace(results.IMPACT_WAITING, unreadable=self.proposal.unreadable), Ruling()
        return self._attempt(self._rule) or (Impact(State.COULD_NOT_RUN, results.FAULT), Ruling())

    def access(self, ran: Sequence[GateResult], impact: Impact | None, build: Build | None) -> Access:
        base, head = self.proposal.base, self.proposal.head
        findings = [finding for result in ran for finding in (*result.findings, *result.notes)]
        findings += impact.breaks if impact else ()
        named = {item.name for item in self.proposal.items} | {each.name for each in self.unchecked if each.name}
        named |= {*build.readers, *(each.test.model for each in build.tests)} if build else set()
        named |= {finding.model for finding in findings if finding.model}
        if impact:
            named |= {change.model for change in impact.changes} | {each.name for each in impact.unresolved}
            named |= {finding.model for finding in impact.breaks if finding.model}
        reads = {name: self._inputs(name) for name in sorted(named) if name in head.models or name in base.models}
        for name, inputs in self._reached.reads.items():
            reads[name] = _once((*reads.get(name, ()), *inputs))
        # The author sees a table that a hint names, and another viewer may not.
        for finding in findings:
            if finding.model in reads:
                reads[finding.model] += finding.mentions
        return Access(reads, self._reached.stands_on or stands_on((base, head)))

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
            one for model in models for one in under_both(check_dialect(model, each) for each in proposal.settings)
        )
        tests = [proposal.head.data_tests[name] for name in proposal.judged_tests]
        found += _once(
            one
            for test in tests
            for one in under_both(dialect_findings_of_test(test, each) for each in proposal.settings)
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
        statements = counted(len(models) + len(tests), "statement")
        return GateResult(Gate.DIALECT, State.PASSED, f"{statements} in the {dialects} dialect.")

    def _catalog(self) -> GateResult:
        checks = [check_catalog(schema, self.proposal.judged) for schema in self._schemas]
        found = under_both(check.findings for check in checks)
        judged = [self.proposal.head.data_tests[name] for name in self.proposal.judged_tests]
        found += under_both(
            [one for test in judged for one in catalog_findings_of_test(each, test)] for each in self._schemas
        )
        if self.proposal.head.tests and not self._compared:
            # With no impact to find them, as after a direct push.
            from gates.impact.breaks import unmet

            own = frozenset(self.proposal.judged)
            tests = (test for test in self.proposal.head.tests if test.model in own)
            found += tuple(each.finding for each in unmet(tests, self._schemas[0]))
        notes = _once(note for check in checks for note in check.notes)
        if any(finding.rule == "unknown-table" for finding in found):
            notes += tuple(replace(fault, instead=_MEND_FIRST) for fault in self.proposal.broken)
        tables = tuple(map(TableFound, sorted({table for check in checks for table in check.tables})))
        if found:
            state, sentence = State.FAILED, f"{counted(len(found), 'fault')} against the catalog."
        else:
            state, sentence = (
                State.PASSED,
                "Every table and column resolves, and each model returns its declared columns.",
            )
        return GateResult(Gate.CATALOG, state, sentence, findings=found, notes=notes, evidence=CatalogEvidence(tables))

    def _jobs(self, impact: Impact | None, whole: bool) -> tuple[PlaneJob, ...]:
        first, *others = (plan_job(self.proposal, each) for each in self._schemas)
        return replace(first, build=plan_build(self.proposal, impact, self._schemas[0], self._base, whole)), *others

    def _rule(self) -> tuple[Impact, Ruling]:
        # `rl check --all` and direct pushes never need these.
        from gates.impact.assess import assess
        from gates.policy.engine import rule_on

        assessment = assess(self.proposal)
        self._reached = Access(dict(assessment.reads), dict(assessment.stands_on))
        self.unchecked = assessment.unchecked
        return assessment.impact, rule_on(self.proposal, assessment)

    def _inputs(self, name: str) -> tuple[str, ...]:
        """On both sides. Of the author's own SQL, a hidden table is left out, just as a missing one is."""
        schemas = [schema for schema in (*self._schemas, self._base) if name in schema.project.models]
        inputs = self._attempt(lambda: _once(table for schema in schemas for table in schema.reads(name)))
        # If they cannot be known, only a grant on everything matches.
        return ("",) if inputs is None else inputs


def _once(values: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(values))

"""The order of the gates. A static check that breaks off becomes `could_not_run` here.

`rl check` calls `judge`. A worker calls its steps, `examine`, `conclude` and `rule`, since the plane may be elsewhere.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from gates.common.background import in_background
from gates.errors import PlainError
from gates.judging import results
from gates.judging.confirming import confirmed
from gates.judging.unchecked import with_unchecked
from gates.plane.job import PlaneJob, PlaneOutcome
from gates.policy.awaiting import awaiting, awaits_counts, rule_on_counts
from gates.project.proposal import Request
from gates.report.document import Obstacle, Report
from gates.report.evidence import CatalogEvidence, DryRunEvidence
from gates.report.gate import Gate, GateResult, Reason, State
from gates.report.impact import Impact
from gates.report.ruling import Ruling
from gates.report.verdict import decide
from gates.sandbox.cancelling import cancelled_with_caller
from gates.sandbox.pool import STATIC
from gates.sandbox.process import SandboxError, SandboxTimeout

if TYPE_CHECKING:
    from gates.plane.plane import Plane

STATIC_SECONDS = 600

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StaticResult:
    """All that can be said without data. While there are jobs for the plane, Dry run reads `running`."""

    report: Report
    # One for each of the settings that the models must pass under.
    jobs: tuple[PlaneJob, ...] = ()
    # Where Redline itself went wrong, for the log: classes and places, no text.
    faults: tuple[str, ...] = ()


def judge(request: Request, plane: Plane | None, progress: Callable[[str], None] | None = None) -> Report:
    if plane is None:
        static = examine(request)
        return rule(without_plane(static.report), request) if static.jobs else static.report
    examining = in_background(cancelled_with_caller(lambda: examine(request)))
    plane.preload()
    static = examining.result()
    if not static.jobs:
        return static.report
    return rule(conclude(static.report, [plane.run(job, progress) for job in static.jobs]), request)


def examine(request: Request, *, gates: bool = True) -> StaticResult:
    """Dialect, Catalog, impact and policy, in a sandbox. With `gates` off, impact and policy alone."""
    try:
        with STATIC.borrow() as sandbox:
            static = sandbox.call(_examine, request, gates, seconds=STATIC_SECONDS)
    except (SandboxError, PlainError, OSError) as error:
        sentence = results.OUT_OF_TIME if isinstance(error, SandboxTimeout) else results.FAULT
        report = _stopped(sentence, None, compared=request.base is not None)
        static = StaticResult(report, faults=(str(error),))
    for fault in static.faults:
        log.error("A static check could not run: %s", fault)
    return static


def conclude(report: Report, outcomes: Sequence[PlaneOutcome]) -> Report:
    """The examined report with the plane's answers in it. Of several, the worst stands."""
    if not outcomes:
        return plane_lost(report)
    dry_run = _worst([outcome.dry_run for outcome in outcomes])
    ran = [dry_run]
    if dry_run.state == State.PASSED:
        lost = results.could_not_run(Gate.DIFFERENTIAL, results.PLANE_LOST)
        ran.append(_worst([outcome.differential or lost for outcome in outcomes]))
    if report.impact:
        report = replace(report, impact=confirmed(replace(report.impact, before_after=outcomes[0].before_after)))
    return with_unchecked(_after_catalog(report, ran), (each for outcome in outcomes for each in outcome.unchecked))


def rule(report: Report, request: Request | None) -> Report:
    """The ruling that waited for the plane, on whatever counts that gave. None is a request that cannot be had."""
    if report.impact is None or not awaits_counts(report):
        return report
    state, sentence, ruling = State.COULD_NOT_RUN, results.FAULT, Ruling()
    try:
        if request:
            with STATIC.borrow() as sandbox:
                counts = report.impact.before_after
                sentence, ruling = sandbox.call(rule_on_counts, request, counts, seconds=STATIC_SECONDS)
            state = State.PASSED
    except (SandboxError, PlainError, OSError) as error:
        sentence = results.OUT_OF_TIME if isinstance(error, SandboxTimeout) else results.FAULT
        log.error("The policy could not be ruled on: %s", error)
    impact = replace(report.impact, state=state, sentence=sentence)
    return with_unchecked(replace(report, impact=impact, policy=ruling), ())


def without_plane(report: Report) -> Report:
    return _after_catalog(report, [GateResult(Gate.DRY_RUN, State.NOT_RUN, results.NO_PLANE, Reason.UNSUPPORTED)])


def plane_lost(report: Report, sentence: str = results.PLANE_LOST) -> Report:
    return _after_catalog(report, [results.could_not_run(Gate.DRY_RUN, sentence)])


def pending() -> Report:
    """What a revision reads while it has no result for its present inputs."""
    gates = results.with_the_rest([])
    return Report(gates, decide(gates, results.IMPACT_RUNNING, Ruling()), results.IMPACT_RUNNING, Ruling())


def obstructed(obstacle: Obstacle) -> Report:
    return _stopped(results.FAULT if obstacle == "fault" else results.NOT_FETCHED, obstacle, compared=True)


def _stopped(sentence: str, obstacle: Obstacle | None, *, compared: bool) -> Report:
    gates = results.with_the_rest([results.could_not_run(Gate.DIALECT, sentence)])
    impact, policy = (Impact(State.COULD_NOT_RUN, sentence), Ruling()) if compared else (None, None)
    return Report(gates, decide(gates, impact, policy, obstacle), impact, policy, obstacle=obstacle)


def _after_catalog(report: Report, ran: Sequence[GateResult]) -> Report:
    dialect, catalog = report.gates[:2]
    if isinstance(catalog.evidence, CatalogEvidence) and isinstance(ran[0].evidence, DryRunEvidence):
        # Only the plane knows a source's snapshot.
        snapshots = {read.table: read.snapshot for read in ran[0].evidence.inputs}
        tables = tuple(replace(found, snapshot=snapshots.get(found.table)) for found in catalog.evidence.tables)
        catalog = replace(catalog, evidence=CatalogEvidence(tables))
    return results.redecided(replace(report, gates=results.with_the_rest([dialect, catalog, *ran])))


def _worst(ran: Sequence[GateResult]) -> GateResult:
    order = (State.FAILED, State.COULD_NOT_RUN, State.RUNNING, State.PASSED, State.NOT_RUN)
    return min(ran, key=lambda result: order.index(result.state))


def _examine(request: Request, gates: bool) -> StaticResult:
    """Runs in the sandbox, which alone imports the parsers."""
    from gates.judging.static_checks import run_static_checks

    report, jobs, faults = run_static_checks(request, gates=gates)
    return StaticResult(results.redecided(awaiting(report, has_jobs=bool(jobs))), jobs, faults)

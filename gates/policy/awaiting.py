"""A policy that reads `data` is ruled on after the plane's run. Until then, impact and policy read as running."""

from dataclasses import replace

from gates.policy.counts import RulingOnData
from gates.project.proposal import Request
from gates.report.document import Report
from gates.report.evidence import BeforeAfter
from gates.report.gate import State
from gates.report.ruling import Ruling

AWAITS_COUNTS = "The policy waits for the counts of the dry run."


def awaiting(report: Report, *, has_jobs: bool) -> Report:
    """Nothing is kept of a ruling that the counts may overturn, so that nobody is shown it or told of it."""
    if report.impact is None or not isinstance(report.policy, RulingOnData):
        return report
    if not has_jobs:
        return replace(report, policy=_plain(report.policy))
    return replace(report, impact=replace(report.impact, state=State.RUNNING, sentence=AWAITS_COUNTS), policy=Ruling())


def awaits_counts(report: Report) -> bool:
    return report.impact is not None and (report.impact.state, report.impact.sentence) == (State.RUNNING, AWAITS_COUNTS)


def rule_on_counts(request: Request, counts: tuple[BeforeAfter, ...]) -> tuple[str, Ruling]:
    """Impact's own sentence, and the ruling. Runs in the sandbox, which alone imports the parsers."""
    from gates.impact.assess import assess
    from gates.policy.engine import rule_on
    from gates.project.propose import read_proposal

    proposal = read_proposal(request)
    assessment = assess(proposal)
    return assessment.impact.sentence, _plain(rule_on(proposal, assessment, counts))


def _plain(ruling: Ruling) -> Ruling:
    return Ruling(**vars(ruling))

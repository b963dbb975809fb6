"""Keep a run's result, and do what follows from it, in one transaction."""

from collections.abc import Sequence
from dataclasses import replace

from changesets.actor import SERVER
from changesets.judging.asking import run_again
from changesets.judging.direct import record_for_resources
from changesets.judging.inputs import inputs_of, is_stale
from changesets.life_cycle import mark_merged_on_host, recount_approvals
from changesets.lookup import change_sets_in_full, mirror_of
from changesets.models import ChangeSet, Environment
from changesets.notices import events
from changesets.repository import GitError
from changesets.text import storable_json
from changesets.writing import audit, locked
from gates import chain
from gates.messages import Answer
from gates.models import PlaneRecord, Run
from gates.plane.job import PlaneOutcome
from gates.report.document import Report
from gates.report.gate import Gate, GateResult, Reason, State
from gates.runs import leases
from gates.runs.stored import failures_after, report_in, summary_of, uphold
from gates.serial import from_json, to_json

_LACKING = GateResult(
    Gate.DIFFERENTIAL, State.NOT_RUN, "Not compared: the plane's release lacks this gate.", Reason.UNSUPPORTED
)


def take_answer(answer: Answer) -> None:
    waiting = Run.objects.filter(stage=Run.Stage.ON_PLANE, environment=answer.environment)
    run = waiting.filter(pk=answer.run, attempt=answer.attempt).first()
    if run is None or (report := report_in(run)) is None:
        return
    outcomes = answer.outcomes
    plane = PlaneRecord.objects.filter(environment=run.environment).first()
    if plane and plane.info and Gate.DIFFERENTIAL not in plane.info.gates:
        outcomes = tuple(replace(each, differential=each.differential or _LACKING) for each in outcomes)
    conclude(run, report, outcomes, answer.fingerprint)


def conclude(run: Run, report: Report, outcomes: Sequence[PlaneOutcome], fingerprint: str) -> None:
    """The result belongs to the plane that gave it, which may not be the one expected."""
    run.inputs = {**(run.inputs or {}), "plane": fingerprint}
    record(run, chain.conclude(report, outcomes) if outcomes else chain.plane_lost(report))


def give_up(run: Run) -> None:
    report = report_in(run)
    record(run, chain.plane_lost(report) if report else chain.obstructed("fault"))


def record(run: Run, report: Report) -> None:
    """Does nothing unless this attempt still has the run."""
    environment = Environment.objects.filter(name=run.environment).first()
    if environment is None:
        leases.supersede(Run.objects.filter(pk=run.pk))
        return
    is_merged = _was_merged_elsewhere(environment, run)
    with locked(environment.pk) as environment:
        change_set = change_sets_in_full().filter(current__run=run).first()
        if change_set is None:
            if leases.finish(run, report):
                record_for_resources(environment, run, report)
            return
        failures = [from_json(GateResult, failure) for failure in change_set.revision.failures]
        report = uphold(report, failures)
        if not leases.finish(run, report) or not change_set.is_open:
            return
        if is_stale(run, inputs_of(change_set)):
            run_again(change_set, run.priority)
        elif is_merged:
            mark_merged_on_host(change_set)
        else:
            _record_for_revision(change_set, report, failures)


def _record_for_revision(change_set: ChangeSet, report: Report, failures: list[GateResult]) -> None:
    revision, answer = change_set.revision, report.verdict.submit
    earlier, revision.sentence = revision.sentence, answer.sentence
    revision.failures = storable_json([to_json(failure) for failure in failures_after(report, failures)])
    if report.items or answer.allowed:
        revision.items = storable_json([to_json(item) for item in report.items])
    revision.save(update_fields=["sentence", "failures", "items"])
    if answer.sentence != earlier:
        outcome = summary_of(report).outcome
        audit(
            SERVER, "change_set.judged", change_set, sentence=answer.sentence, allowed=answer.allowed, outcome=outcome
        )
        events.verdict_changed(change_set, answer)
    for notification in report.policy.notifications if report.policy else ():
        events.policy_notified(change_set, notification)
    recount_approvals(change_set)


def _was_merged_elsewhere(environment: Environment, run: Run) -> bool:
    """The merge adds nothing to the tip, though the head had something to add when it was pushed."""
    if not run.tree or run.tree != environment.tip_tree:
        return False
    change_set = change_sets_in_full().filter(current__run=run).first()
    if change_set is None or not change_set.revision.earlier_tip:
        return False
    mirror, revision = mirror_of(environment), change_set.revision
    try:
        mirror.fetch([revision.earlier_tip, revision.head])
        return not mirror.holds(revision.earlier_tip, revision.head)
    except GitError:
        return False

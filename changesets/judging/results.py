"""Keep a run's result, and do what follows from it, in one transaction."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from changesets.access.actor import SERVER
from changesets.access.lookup import change_sets_in_full
from changesets.errors import Refused
from changesets.judging.asking import run_again
from changesets.judging.direct import record_for_resources
from changesets.judging.inputs import inputs_in, inputs_of, is_stale
from changesets.judging.pushed import outcome_after_push
from changesets.judging.reuse import keep_answer
from changesets.judging.ruling import ruled
from changesets.judging.whole import unless_sampled, whole_after
from changesets.models import ChangeSet, Environment, Revision
from changesets.notices import events
from changesets.repository import GitError
from changesets.review.carrying import count_carried
from changesets.review.life_cycle import mark_merged_on_host, recount_approvals
from changesets.review.merged import Merge
from changesets.storage.text import storable_json
from changesets.storage.writing import audit, changed, locked
from changesets.syncing.merges import find_merge
from changesets.syncing.sync import observe
from gates.common.serial import from_json, to_json
from gates.judging import chain
from gates.models import Outcome, PlaneRecord, Run
from gates.plane.job import PlaneOutcome
from gates.policy.awaiting import awaits_counts
from gates.report.document import Report
from gates.report.gate import Gate, GateResult, Reason, State
from gates.runs import leases
from gates.runs.messages import Answer
from gates.runs.stored import failures_after, report_in, summary_of, uphold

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
    if outcomes and report.impact is None:
        outcomes = [outcome_after_push(run, outcomes)]
    record(run, chain.conclude(report, outcomes) if outcomes else chain.plane_lost(report), outcomes)


def give_up(run: Run) -> None:
    report = report_in(run)
    record(run, chain.plane_lost(report) if report else chain.obstructed("fault"))


def record(run: Run, report: Report, outcomes: Sequence[PlaneOutcome] = ()) -> None:
    """Does nothing unless this attempt still has the run."""
    environment = Environment.objects.filter(name=run.environment).first()
    if environment is None:
        leases.supersede(Run.objects.filter(pk=run.pk))
        return
    if on_counts := awaits_counts(report):
        report = ruled(environment, run, report)
    merge = _merge_behind(environment, run, report)
    with locked(environment.pk) as environment:
        change_set = change_sets_in_full().filter(current__run=run).first()
        if change_set is None:
            if leases.finish(run, report):
                record_for_resources(environment, run, report)
            return
        failures = [from_json(GateResult, failure) for failure in change_set.revision.failures]
        report = uphold(unless_sampled(report, change_set.revision), failures)
        if not leases.finish(run, report):
            return
        keep_answer(change_set, run, outcomes)
        if change_set.is_open and is_stale(run, inputs_of(change_set)):
            run_again(change_set, run.priority, may_reuse=True)
        elif merge:
            mark_merged_on_host(change_set, merge)
        elif change_set.is_open:
            if run.tree not in ("", environment.tip_tree):
                _keep_as_judged(change_set.revision, run, report)
            _record_for_revision(change_set, report, failures, on_counts)


def _keep_as_judged(revision: Revision, run: Run, report: Report) -> None:
    """A run that broke off does not take the place of one that came to an answer."""
    if revision.last_judged_id is None or summary_of(report).outcome != Outcome.COULD_NOT_RUN:
        revision.last_judged = run
        revision.save(update_fields=["last_judged"])


def _record_for_revision(change_set: ChangeSet, report: Report, failures: list[GateResult], on_counts: bool) -> None:
    revision, answer = change_set.revision, report.verdict.submit
    earlier, revision.sentence = revision.sentence, answer.sentence
    was_asked = revision.whole == Revision.Whole.ASKED
    revision.whole = whole_after(report, revision, ruled_on_counts=on_counts)
    revision.failures = storable_json([to_json(failure) for failure in failures_after(report, failures)])
    if report.items or answer.allowed:
        revision.items = storable_json([to_json(item) for item in report.items])
    revision.save(update_fields=["sentence", "failures", "items", "whole"])
    if answer.sentence != earlier or was_asked:
        outcome = summary_of(report).outcome
        said = {"sentence": answer.sentence, "allowed": answer.allowed, "outcome": outcome}
        moved = changed({"sentence": earlier}, {"sentence": answer.sentence})
        audit(SERVER, "change_set.judged", change_set, **said, changes=moved)
    if answer.sentence != earlier:
        events.verdict_changed(change_set, answer)
    for notification in report.policy.notifications if report.policy else ():
        events.policy_notified(change_set, notification)
    if report.verdict.approve.allowed:
        count_carried(change_set)
    recount_approvals(change_set)


def _merge_behind(environment: Environment, run: Run, report: Report) -> Merge | None:
    """A change that has gone in adds nothing to the tip, or conflicts with later edits, or has lost its branch."""
    inputs = inputs_in(run)
    if inputs is None or not inputs.tip:
        return None
    may_be_empty = bool(run.tree) and (run.tree == environment.tip_tree or inputs.tip != environment.tip)
    if not may_be_empty and report.obstacle not in ("conflict", "branch_missing"):
        return None
    change_set = change_sets_in_full().filter(current__run=run).first()
    merge = None
    with suppress(GitError, Refused):
        if change_set and (merge := find_merge(change_set, inputs.tip)):
            # The tip may have been fetched without the branch, and a newer revision be what went in.
            observe(environment, [change_set.pk])
    return merge

"""The steps from state to state that several actions share. Each is called under the environment's lock."""

from dataclasses import replace
from functools import partial

from django.db import transaction
from django.utils import timezone

from changesets.access.actor import SERVER, Actor
from changesets.judging.asking import new_run, run_again
from changesets.judging.unjudged import closed_first, stand_in
from changesets.judging.whole import whole_inherited
from changesets.models import Application, ChangeSet, Environment, Review, ReviewedSql, Revision
from changesets.repository import Commit
from changesets.review.approvals import approvals_of, items_of
from changesets.review.carrying import carry_approvals
from changesets.review.merged import Merge
from changesets.storage.text import storable
from changesets.storage.writing import audit, mark_moved, update
from gates.common.serial import from_json, to_json
from gates.models import Run
from gates.report.evidence import NoEvidence
from gates.report.gate import GateResult
from gates.runs.leases import supersede

MERGED_UNAPPROVED = "The environment's branch already holds this change, which was not approved here."
State = ChangeSet.State


def add_revision(actor: Actor, change_set: ChangeSet, head: Commit, earlier_tip: str, is_same: bool = False) -> None:
    """With `is_same`, it is the same change brought up to date: it stays in review, and sheds no refusal."""
    previous = change_set.current
    same = previous if is_same else None
    if previous:
        supersede(Run.objects.filter(pk=previous.run_id))
    revision = Revision.objects.create(
        change_set=change_set,
        number=change_set.revisions.count() + 1,
        head=head.id,
        tree=head.tree,
        subject=storable(head.subject[:200]),
        earlier_tip=earlier_tip,
        run=new_run(change_set.environment),
        failures=_failures_of(change_set, head.id) or (same.failures if same else []),
        whole=whole_inherited(change_set, head.tree) or (same.whole if same else ""),
    )
    told: dict[str, object]
    if same:
        kept = len(carry_approvals(change_set, revision))
        left = same.reviews.filter(kind=Review.Kind.APPROVAL, voided_at=None).update(voided_at=timezone.now())
        update(change_set, state=State.SUBMITTED, current=revision, branch_missing=False)
        told = {"same_diff": True, "approvals_kept": kept, "approvals_voided": left - kept}
    else:
        told = {"approvals_voided": back_to_draft(change_set, current=revision, branch_missing=False)}
    if previous:
        audit(actor, "change_set.revised", change_set, head=head.id, subject=revision.subject, **told)


def back_to_draft(change_set: ChangeSet, **columns: object) -> int:
    """Returns how many approvals that voided."""
    update(change_set, state=State.DRAFT, submitter=None, **columns)
    approvals = Review.objects.filter(revision__change_set=change_set, kind=Review.Kind.APPROVAL, voided_at=None)
    return approvals.update(voided_at=timezone.now())


def send_back(change_set: ChangeSet, reason: str) -> None:
    """For when the same revision has come to mean another change than the one that was reviewed."""
    audit(SERVER, "change_set.sent_back", change_set, reason=reason, approvals_voided=back_to_draft(change_set))


def count_approvals(change_set: ChangeSet) -> str | None:
    """Move between submitted and approved as the approvals now say. Returns the new state, if it moved."""
    if change_set.state not in ChangeSet.IN_REVIEW:
        return None
    state = State.APPROVED if approvals_of(change_set).is_met else State.SUBMITTED
    if state == change_set.state:
        return None
    update(change_set, state=state)
    return state


def recount_approvals(change_set: ChangeSet) -> None:
    """For when roles, groups, owners or the required number have moved."""
    if state := count_approvals(change_set):
        audit(SERVER, "change_set.approvals_recounted", change_set, state=state)


def mark_applied(actor: Actor, change_set: ChangeSet, commit: str, push: Application | None = None) -> None:
    """With no push of ours, it went in some other way."""
    if change_set.state == State.APPLIED:
        return
    supersede(Run.objects.filter(pk=change_set.revision.run_id))
    revision, by = (push.revision, push.user) if push else (change_set.revision, None)
    approvals = push.approvals if push else approvals_of(change_set).record()
    if push:
        # Either may have been replaced during the push. What stays on record is what was judged.
        revision.run_id = push.run_id
        revision.save(update_fields=["run"])
        _note_merge(change_set, None)
    update(change_set, state=State.APPLIED, current=revision, applied_commit=commit, applied_by=by, approvals=approvals)
    Application.objects.filter(revision__change_set=change_set).delete()
    items = [item for item in items_of(revision) if item.digest and item.action != "removed"]
    ReviewedSql.objects.bulk_create(ReviewedSql(change_set=change_set, name=i.name, digest=i.digest) for i in items)
    Environment.objects.filter(pk=change_set.environment_id).update(scanned_tip="")
    action = "change_set.applied" if by else "change_set.merged_on_host"
    audit(actor, action, change_set, **_merge_detail(change_set) | {"commit": commit})


def mark_closed(actor: Actor, change_set: ChangeSet, reason: str = "", merge: Merge | None = None) -> None:
    revision = change_set.revision
    if Run.objects.filter(pk=revision.run_id, stage__in=Run.UNDER_WAY).exists():
        supersede(Run.objects.filter(pk=revision.run_id))
        revision.run = revision.last_judged or Run.objects.create(
            environment=change_set.environment.name, **closed_first()
        )
        revision.save(update_fields=["run"])
    voided = back_to_draft(change_set)
    _note_merge(change_set, merge)
    update(change_set, state=State.CLOSED)
    audit(actor, "change_set.closed", change_set, reason=reason, approvals_voided=voided, **_merge_detail(change_set))


def mark_reopened(actor: Actor, change_set: ChangeSet, head: Commit, tip: str) -> None:
    update(change_set, state=State.DRAFT, branch_missing=False)
    audit(actor, "change_set.reopened", change_set)
    if head.id != change_set.revision.head:
        add_revision(actor, change_set, head, tip)
    else:
        run_again(change_set)


def mark_merged_on_host(change_set: ChangeSet, merge: Merge | None = None) -> None:
    """It keeps the report that it had before: against a tip that holds it, a change is empty and passes."""
    merge, revision = merge or Merge(ChangeSet.Merged.UNKNOWN), change_set.revision
    supersede(Run.objects.filter(pk=revision.run_id))
    if revision.last_judged is None:
        revision.earlier_tip = merge.onto or revision.earlier_tip
    revision.run = revision.last_judged or Run.objects.create(environment=change_set.environment.name, **stand_in())
    revision.save(update_fields=["run", "earlier_tip"])
    _note_merge(change_set, merge)
    if change_set.state == State.APPROVED:
        mark_applied(SERVER, change_set, merge.commit or change_set.environment.tip)
    elif change_set.is_open:
        mark_closed(SERVER, change_set, MERGED_UNAPPROVED, merge)


def move_tip(environment: Environment, tip: Commit | None, folder: str | None = None) -> None:
    """`folder` is the project's at the new tip."""
    environment.folder = environment.folder if folder is None else folder
    environment.tip, environment.tip_tree = (tip.id, tip.tree) if tip else ("", "")
    environment.inputs_moved = True
    environment.save(update_fields=["tip", "tip_tree", "folder", "inputs_moved"])
    # Their change sets may carry this one's overlays. Not before the commit: two locks at once could deadlock.
    for other in Environment.objects.exclude(pk=environment.pk):
        transaction.on_commit(partial(mark_moved, other))


def _note_merge(change_set: ChangeSet, merge: Merge | None) -> None:
    how, commit, beneath = (merge.how, merge.commit, merge.beneath) if merge else ("", "", None)
    update(change_set, merged=how, merged_commit=commit, merged_beneath_id=beneath)


def _merge_detail(change_set: ChangeSet) -> dict[str, object]:
    detail = {"merged": change_set.merged, "commit": change_set.merged_commit, "beneath": change_set.merged_beneath_id}
    return {name: value for name, value in detail.items() if value}


def _failures_of(change_set: ChangeSet, head: str) -> list[object]:
    """A commit keeps its failures when it is proposed again, but not the evidence that another author was shown."""
    same = Revision.objects.filter(change_set__environment=change_set.environment_id, head=head)
    earlier = same.select_related("change_set").order_by("id").last()
    if earlier is None or earlier.change_set.author_id == change_set.author_id:
        return list(earlier.failures) if earlier else []
    results = (from_json(GateResult, failure) for failure in earlier.failures)
    return [to_json(replace(result, findings=(), notes=(), evidence=NoEvidence())) for result in results]

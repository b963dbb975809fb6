"""One change set, as one viewer may see it."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from django.db import DatabaseError
from django.db.models import Exists, OuterRef

from changesets.access.actor import Actor
from changesets.access.lookup import find_change_set
from changesets.access.rights import grants_of
from changesets.judging.asking import ask
from changesets.judging.inputs import inputs_in
from changesets.judging.status import RunStatus, standing_of
from changesets.models import ChangeSet, Comment, Review, Revision
from changesets.queries.pulls import Linked, pull_requests_of
from changesets.review.allowed_actions import ActionState, AllowedActions
from changesets.review.approvals import Approvals
from gates.models import Outcome, Run
from gates.report.document import Report
from gates.report.visibility import cut_for


@dataclass(frozen=True)
class Judged:
    """What the report is of."""

    head: str
    tip: str
    # The merge of the two. Empty if there is none.
    tree: str
    release: str
    has_head_artifacts: bool
    has_base_artifacts: bool
    # None while it runs.
    at: datetime | None
    # Set where Dry run and Differential are those of an earlier run, which asked the plane the very same.
    data_read_at: datetime | None = None


@dataclass(frozen=True)
class Detail:
    change_set: ChangeSet
    revision: Revision
    report: Report
    outcome: Outcome
    # None until a worker has started on the present inputs.
    judged: Judged | None
    approvals: Approvals
    # For each of ACTIONS.
    offers: dict[str, ActionState]
    # The number of the latest revision that the viewer reviewed or, with no review, the first that they commented on.
    last_reviewed: int | None
    submit_costs_approval: bool = False
    pull_request: Linked | None = None


ACTIONS = (
    "submit",
    "approve",
    "request_changes",
    "apply",
    "close",
    "reopen",
    "describe",
    "edit",
    "comment",
    "run_whole",
    "check_again",
)


def detail(actor: Actor, change_set_id: str) -> Detail:
    change_set = find_change_set(actor, change_set_id, with_report=True)
    offers = AllowedActions(actor, change_set)
    _hurry(change_set, offers.standing)
    return Detail(
        change_set=change_set,
        revision=change_set.revision,
        report=_cut(actor, change_set, offers.standing),
        outcome=offers.standing.summary.outcome,
        judged=_judged(offers.standing),
        approvals=offers.approvals,
        offers={action: getattr(offers, action) for action in ACTIONS},
        last_reviewed=_last_reviewed(actor, change_set),
        submit_costs_approval=offers.submit_costs_approval,
        pull_request=pull_requests_of([change_set]).get(change_set.pk),
    )


def report(actor: Actor, change_set_id: str) -> Report:
    change_set = find_change_set(actor, change_set_id, with_report=True)
    standing = standing_of(change_set)
    _hurry(change_set, standing)
    return _cut(actor, change_set, standing)


def revisions(actor: Actor, change_set_id: str) -> list[Revision]:
    """Oldest first. `sentence` is each one's last verdict."""
    return list(find_change_set(actor, change_set_id).revisions.defer("items", "failures"))


def _cut(actor: Actor, change_set: ChangeSet, standing: RunStatus) -> Report:
    # An author's own items are theirs to read only as judged under the grants that they have now.
    judged, grants = inputs_in(standing.run), grants_of(actor, change_set.environment)
    is_author = actor.user == change_set.author and judged is not None and set(judged.grants) <= set(grants.patterns)
    return cut_for(standing.report(), grants, is_author)


def _hurry(change_set: ChangeSet, standing: RunStatus) -> None:
    """Somebody is looking, so a stale result goes to the front of the queue."""
    in_background = standing.run.stage == Run.Stage.QUEUED and standing.run.priority != Run.Priority.AWAITED
    if change_set.is_open and (standing.is_stale or in_background):
        with suppress(DatabaseError):
            ask(change_set)


def _judged(standing: RunStatus) -> Judged | None:
    run, inputs = standing.run, inputs_in(standing.run)
    if inputs is None or standing.is_stale:
        return None
    artifacts = bool(inputs.head_artifacts), bool(inputs.base_artifacts)
    return Judged(inputs.head, inputs.tip, run.tree, inputs.release, *artifacts, run.finished_at, run.data_read_at)


def _last_reviewed(actor: Actor, change_set: ChangeSet) -> int | None:
    """A comment is no sign of having read the rest, so it never moves the mark on."""
    reviewed = Review.objects.filter(revision=OuterRef("pk"), reviewer=actor.user, carried_from=None)
    commented = Comment.objects.filter(revision=OuterRef("pk"), author=actor.user, reply_to=None)
    numbers = change_set.revisions.values_list("number", flat=True)
    return numbers.filter(Exists(reviewed)).last() or numbers.filter(Exists(commented)).first()

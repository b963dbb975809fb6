"""Comments, and the timeline."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from changesets.access.actor import Actor
from changesets.access.lookup import find_change_set
from changesets.models import AuditEvent, ChangeSet, Comment
from changesets.repository import GitError
from changesets.review.following import Follower, Position
from gates.common.words import in_a_row

_TOLD = {
    "proposed": "proposed it",
    "linked": "It follows pull request {number}",
    "revised": "A push made revision {revision}",
    "edited": "edited {path}",
    "described": "edited the title or description",
    "judged": "Revision {revision} was judged",
    "whole_asked": "asked for a run of revision {revision} on all the data",
    "submitted": "submitted revision {revision}",
    "approved": "approved revision {revision}",
    "approval_carried": "The approval by {reviewer} was carried over from revision {from_revision} to {revision}",
    "changes_requested": "requested changes to revision {revision}",
    "approvals_recounted": "The approvals were counted again, and it is now {state}",
    "sent_back": "It went back to draft",
    "commented": "commented",
    "thread_resolved": "resolved the thread on {path}:{line}",
    "thread_reopened": "reopened the thread on {path}:{line}",
    "applied": "applied it",
    "merged_on_host": "It was merged on the git host",
    "branch_deleted": "The branch was deleted",
    "branch_restored": "The branch came back",
    "closed": "closed it",
    "reopened": "reopened it",
    "reports_removed": "The {reports} removed, at the age that an admin set",
}


@dataclass(frozen=True)
class PlacedComment:
    comment: Comment
    # Its line in the current whole diff. None for one on the whole, or on a line that has changed since.
    line: int | None
    # Its file's name in that diff, and the line that took the place of its own.
    path: str = ""
    replaced_by: int | None = None
    is_outdated: bool = False
    replies: tuple[Comment, ...] = ()

    @property
    def starts_thread(self) -> bool:
        return bool(self.comment.path) and self.comment.reply_to_id is None


@dataclass(frozen=True)
class Moment:
    at: datetime
    # The audit action, without `change_set.`.
    kind: str
    # Reads as one phrase: the account's name, or nothing, and then `told`.
    actor: str
    told: str
    revision: int
    # A verdict's sentence, or what a person wrote.
    text: str
    # The audit event's, such as `head`, `commit`, `outcome` and `allowed`.
    detail: dict[str, object]
    comment: Comment | None = None


def comments(actor: Actor, change_set_id: str) -> list[PlacedComment]:
    """Oldest first."""
    change_set = find_change_set(actor, change_set_id)
    made = _comments(change_set)
    positions, replies = {}, defaultdict(list)
    if firsts := [comment for comment in made if comment.path and not comment.reply_to_id]:
        with suppress(GitError):
            follower = Follower(change_set)
            positions = {comment.pk: follower.position(comment) for comment in firsts}
    for comment in made:
        replies[comment.reply_to_id].append(comment)
    placed = []
    for comment in made:
        found = positions.get(comment.reply_to_id or comment.pk)
        now = found or Position(comment.path)
        is_outdated = found is not None and found.line is None
        placed.append(PlacedComment(comment, now.line, now.path, now.replaced_by, is_outdated, (*replies[comment.pk],)))
    return placed


def timeline(actor: Actor, change_set_id: str) -> list[Moment]:
    """Oldest first."""
    change_set = find_change_set(actor, change_set_id)
    made = {comment.pk: comment for comment in _comments(change_set)}
    actions = [f"change_set.{kind}" for kind in _TOLD]
    events = AuditEvent.objects.filter(change_set=change_set.pk, action__in=actions).order_by("id")
    return [_moment(event, made.get(event.detail.get("comment"))) for event in events]


def _comments(change_set: ChangeSet) -> list[Comment]:
    made = Comment.objects.filter(revision__change_set=change_set).select_related("author", "revision", "resolved_by")
    return list(made.defer("revision__items", "revision__failures"))


def _reports_in(detail: dict[str, Any]) -> str:
    numbers = [str(number) for number in detail.get("removed", {}).get("reports_of_revisions", ())]
    return (
        f"reports of revisions {in_a_row(numbers)} were"
        if numbers[1:]
        else f"report of revision {''.join(numbers)} was"
    )


def _moment(event: AuditEvent, comment: Comment | None) -> Moment:
    kind, detail = event.action.removeprefix("change_set."), event.detail
    told = _TOLD[kind].format_map(detail | {"reports": _reports_in(detail)})
    if kind == "merged_on_host" and detail.get("merged") in (None, ChangeSet.Merged.BENEATH, ChangeSet.Merged.UNKNOWN):
        told = "It went in beneath another change set" if detail.get("beneath") else "It reached the target branch"
    actor = "" if told[0].isupper() else event.actor or "Redline"
    text = comment.body if comment else detail.get("body") or detail.get("reason") or ""
    return Moment(
        event.at,
        kind,
        actor,
        told,
        detail["revision"],
        detail["sentence"] if kind == "judged" else text,
        detail,
        comment,
    )

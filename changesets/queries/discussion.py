"""Comments, and the timeline."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from difflib import SequenceMatcher

from changesets.actor import Actor
from changesets.comparison import compare, lines_of
from changesets.lookup import find_change_set, mirror_of
from changesets.models import AuditEvent, ChangeSet, Comment
from changesets.repository import GitError

_TOLD = {
    "proposed": "proposed it",
    "revised": "A push made revision {revision}",
    "edited": "edited {path}",
    "described": "edited the title or description",
    "judged": "Revision {revision} was judged",
    "submitted": "submitted revision {revision}",
    "approved": "approved revision {revision}",
    "changes_requested": "requested changes to revision {revision}",
    "approvals_recounted": "The approvals were counted again, and it is now {state}",
    "sent_back": "It went back to draft",
    "commented": "commented",
    "applied": "applied it",
    "merged_on_host": "It was merged on the git host",
    "branch_deleted": "The branch was deleted",
    "branch_restored": "The branch came back",
    "closed": "closed it",
    "reopened": "reopened it",
}


@dataclass(frozen=True)
class PlacedComment:
    comment: Comment
    # Its line in the current whole diff. None for one on the whole, or on a line that has changed since.
    line: int | None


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
    lines: dict[int, int | None] = {}
    if on_lines := [comment for comment in made if comment.path]:
        with suppress(GitError):
            lines = _follow(change_set, on_lines)
    return [PlacedComment(comment, lines.get(comment.pk)) for comment in made]


def timeline(actor: Actor, change_set_id: str) -> list[Moment]:
    """Oldest first."""
    change_set = find_change_set(actor, change_set_id)
    made = {comment.pk: comment for comment in _comments(change_set)}
    actions = [f"change_set.{kind}" for kind in _TOLD]
    events = AuditEvent.objects.filter(change_set=change_set.pk, action__in=actions).order_by("id")
    return [_moment(event, made.get(event.detail.get("comment"))) for event in events]


def _comments(change_set: ChangeSet) -> list[Comment]:
    made = Comment.objects.filter(revision__change_set=change_set).select_related("author", "revision")
    return list(made.defer("revision__items", "revision__failures"))


def _moment(event: AuditEvent, comment: Comment | None) -> Moment:
    kind, detail = event.action.removeprefix("change_set."), event.detail
    told = _TOLD[kind].format(**detail)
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


def _follow(change_set: ChangeSet, on_lines: list[Comment]) -> dict[int, int | None]:
    mirror = mirror_of(change_set.environment)
    differences = mirror.differences(*compare(change_set, change_set.revision))
    now = {("old", each.old.path): each.old.id for each in differences if each.old}
    now |= {("new", each.new.path): each.new.id for each in differences if each.new}
    lines: dict[int, int | None] = {}
    for comment in on_lines:
        blob = now.get((comment.side, comment.path))
        if blob == comment.blob:
            lines[comment.pk] = comment.line
        elif blob and comment.line:
            with suppress(GitError):
                mirror.fetch([comment.revision.head])
                texts = mirror.blobs([comment.blob, blob])
                lines[comment.pk] = _moved(comment.line, lines_of(texts[comment.blob]), lines_of(texts[blob]))
    return lines


def _moved(line: int, old: list[str], new: list[str]) -> int | None:
    blocks = SequenceMatcher(None, old, new).get_matching_blocks()
    return next((line - block.a + block.b for block in blocks if block.a < line <= block.a + block.size), None)

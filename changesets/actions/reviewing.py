"""What a reviewer says."""

from changesets.access.actor import Actor
from changesets.access.lookup import find_change_set, find_revision, mirror_of
from changesets.actions.common import attempt, check_seen, using_git
from changesets.actions.proposing import TEXT_LIMIT
from changesets.errors import Invalid
from changesets.judging.asking import ask, deadline, wait_for_answer
from changesets.models import ChangeSet, Comment, Review, Role, TokenScope
from changesets.review.allowed_actions import AllowedActions
from changesets.review.diff_sides import compare, lines_of, readable, submodule_text
from changesets.review.life_cycle import back_to_draft, count_approvals
from changesets.storage.text import checked_text, storable
from changesets.storage.writing import audit, locked_change_set, update
from gates.models import Run

_QUOTED_ABOVE = 3


def approve(actor: Actor, change_set_id: str, revision: int | None = None, body: str = "") -> ChangeSet:
    """`revision` is the number of the one that the reviewer saw."""
    body = checked_text(body, "body", TEXT_LIMIT, required=False)
    until = deadline()
    with attempt(actor, change_set_id, "approve", Role.REVIEWER, TokenScope.REVIEW) as seen:
        change_set = ask(seen)
        check_seen(seen, change_set, revision)
        wait_for_answer(change_set, until)
        with locked_change_set(change_set) as change_set:
            check_seen(seen, change_set, revision)
            offers = AllowedActions(actor, change_set)
            offers.approve.check()
            _review(actor, change_set, Review.Kind.APPROVAL, body, offers.standing.run)
            count_approvals(change_set)
            detail = {"head": change_set.revision.head, "tree": offers.standing.run.tree}
            audit(actor, "change_set.approved", change_set, body=body, **detail)
        return change_set


def request_changes(actor: Actor, change_set_id: str, body: str, revision: int | None = None) -> ChangeSet:
    """It needs no fetch, so it can stop a change even while the git host is out of reach."""
    seen = find_change_set(actor, change_set_id)
    with locked_change_set(seen) as change_set:
        check_seen(seen, change_set, revision)
        AllowedActions(actor, change_set).request_changes.check()
        body = checked_text(body, "body", TEXT_LIMIT, required=False)
        _review(actor, change_set, Review.Kind.CHANGES_REQUESTED, body)
        voided = back_to_draft(change_set)
        audit(actor, "change_set.changes_requested", change_set, body=body, approvals_voided=voided)
    return change_set


def comment(
    actor: Actor,
    change_set_id: str,
    body: str,
    path: str = "",
    line: int | None = None,
    side: str = "new",
    revision: int | None = None,
    reply_to: int | None = None,
) -> Comment:
    """On the whole, on a line of a file as the whole diff of that revision shows it, or in a comment's thread."""
    change_set = find_change_set(actor, change_set_id)
    AllowedActions(actor, change_set).comment.check()
    made = Comment(revision=find_revision(change_set, revision), author=actor.account)
    made.body = checked_text(body, "comment", TEXT_LIMIT)
    if reply_to:
        if path:
            raise Invalid("A reply takes no path: it goes where its thread is.", "path")
        first = made.reply_to = _thread_of(change_set, reply_to)
        made.path, made.line, made.side, made.blob = first.path, first.line, first.side, first.blob
    elif path:
        _place(made, change_set, path, line, side)
    with locked_change_set(change_set) as change_set:
        made.save()
        update(change_set)
        place = {"path": made.path, "line": made.line} if made.path else {}
        audit(actor, "change_set.commented", change_set, revision=made.revision.number, comment=made.pk, **place)
    return made


def resolve(actor: Actor, change_set_id: str, comment_id: int, resolved: bool = True) -> Comment:
    """Marks a comment's thread as dealt with, or opens it again. Neither bears on the verdict."""
    with locked_change_set(find_change_set(actor, change_set_id)) as change_set:
        AllowedActions(actor, change_set).comment.check()
        first = _thread_of(change_set, comment_id)
        if resolved != (first.resolved_by_id is not None):
            first.resolved_by = actor.account if resolved else None
            first.save(update_fields=["resolved_by"])
            update(change_set)
            action = "change_set.thread_resolved" if resolved else "change_set.thread_reopened"
            audit(actor, action, change_set, thread=first.pk, path=first.path, line=first.line)
    return first


def _thread_of(change_set: ChangeSet, comment_id: int) -> Comment:
    """Its first comment."""
    found = Comment.objects.filter(revision__change_set=change_set, pk=comment_id).exclude(path="").first()
    if found is None:
        raise Invalid("This change set has no comment on a line with that id.", "reply_to")
    return found.reply_to or found


def _review(actor: Actor, change_set: ChangeSet, kind: Review.Kind, body: str, run: Run | None = None) -> None:
    Review.objects.create(revision=change_set.revision, reviewer=actor.account, kind=kind, body=body, run=run)
    update(change_set)


def _place(made: Comment, change_set: ChangeSet, path: str, line: int | None, side: str) -> None:
    if side not in Comment.Side.values:
        raise Invalid("The side is new or old.", "side")
    mirror = mirror_of(change_set.environment)
    with using_git():
        old, new = compare(change_set, made.revision)
        tree = new if side == Comment.Side.NEW else old
        if entry := mirror.entry(tree, storable(path)):
            lines = lines_of(mirror.blobs([entry.id])[entry.id])
        elif entry := next((each for each in mirror.submodules(tree) if each.path == path), None):
            lines = submodule_text(entry).splitlines()
    if entry is None:
        raise Invalid("That revision has no such file.", "path")
    if line is None or not 1 <= line <= len(lines):
        raise Invalid("That file has no such line.", "line")
    made.path, made.line, made.side = entry.path, line, side
    shown = lines[max(line - 1 - _QUOTED_ABOVE, 0) : line]
    made.blob, (*made.context, made.quoted) = entry.id, [storable(readable(each[:500])) for each in shown]

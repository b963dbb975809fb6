"""What a reviewer says."""

from changesets.actions.common import attempt, check_seen, using_git
from changesets.actions.proposing import TEXT_LIMIT
from changesets.actor import Actor
from changesets.comparison import compare, lines_of
from changesets.errors import Invalid
from changesets.judging.asking import ask, deadline, wait_for_answer
from changesets.life_cycle import back_to_draft, count_approvals
from changesets.lookup import find_change_set, find_revision, mirror_of
from changesets.models import ChangeSet, Comment, Review, Role, Scope
from changesets.offers import Offers
from changesets.text import checked_text, storable
from changesets.writing import audit, locked_change_set, update


def approve(actor: Actor, change_set_id: str, revision: int | None = None, body: str = "") -> ChangeSet:
    """`revision` is the number of the one that the reviewer saw."""
    body = checked_text(body, "body", TEXT_LIMIT, required=False)
    until = deadline()
    with attempt(actor, change_set_id, "approve", Role.REVIEWER, Scope.REVIEW) as seen:
        change_set = ask(seen)
        check_seen(seen, change_set, revision)
        wait_for_answer(change_set, until)
        with locked_change_set(change_set) as change_set:
            check_seen(seen, change_set, revision)
            offers = Offers(actor, change_set)
            offers.approve.check()
            _review(actor, change_set, Review.Kind.APPROVAL, body)
            count_approvals(change_set)
            detail = {"head": change_set.revision.head, "tree": offers.standing.run.tree}
            audit(actor, "change_set.approved", change_set, body=body, **detail)
        return change_set


def request_changes(actor: Actor, change_set_id: str, body: str, revision: int | None = None) -> ChangeSet:
    """It needs no fetch, so it can stop a change even while the git host is out of reach."""
    seen = find_change_set(actor, change_set_id)
    with locked_change_set(seen) as change_set:
        check_seen(seen, change_set, revision)
        Offers(actor, change_set).request_changes.check()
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
) -> Comment:
    """On the whole, or on a line of a file as the whole diff of that revision shows it."""
    change_set = find_change_set(actor, change_set_id)
    Offers(actor, change_set).comment.check()
    made = Comment(revision=find_revision(change_set, revision), author=actor.account)
    made.body = checked_text(body, "comment", TEXT_LIMIT)
    if path:
        _place(made, change_set, path, line, side)
    with locked_change_set(change_set) as change_set:
        made.save()
        update(change_set)
        place = {"path": made.path, "line": made.line} if path else {}
        audit(actor, "change_set.commented", change_set, revision=made.revision.number, comment=made.pk, **place)
    return made


def _review(actor: Actor, change_set: ChangeSet, kind: Review.Kind, body: str) -> None:
    Review.objects.create(revision=change_set.revision, reviewer=actor.account, kind=kind, body=body)
    update(change_set)


def _place(made: Comment, change_set: ChangeSet, path: str, line: int | None, side: str) -> None:
    if side not in Comment.Side.values:
        raise Invalid("The side is new or old.", "side")
    mirror = mirror_of(change_set.environment)
    with using_git():
        old, new = compare(change_set, made.revision)
        entry = mirror.entry(new if side == Comment.Side.NEW else old, storable(path))
        lines = lines_of(mirror.blobs([entry.id])[entry.id]) if entry else []
    if entry is None:
        raise Invalid("That revision has no such file.", "path")
    if line is None or not 1 <= line <= len(lines):
        raise Invalid("That file has no such line.", "line")
    made.path, made.line, made.side = entry.path, line, side
    made.blob, made.quoted = entry.id, storable(lines[line - 1][:500])

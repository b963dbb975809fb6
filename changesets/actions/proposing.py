"""What an author does."""

import hashlib

from changesets.access.actor import Actor
from changesets.access.lookup import find_change_set, find_environment, mirror_of
from changesets.actions.common import attempt, check_seen, using_git
from changesets.errors import Invalid, Refused
from changesets.judging.asking import ask, deadline, wait_for_answer
from changesets.judging.status import STOPPED
from changesets.models import ChangeSet, Environment, Role, TokenScope
from changesets.notices import events
from changesets.repository import Commit
from changesets.repository.address import checked_branch
from changesets.review.allowed_actions import AllowedActions
from changesets.review.life_cycle import add_revision, mark_closed, mark_reopened
from changesets.storage.text import checked_line, checked_text, storable
from changesets.storage.writing import audit, locked, locked_change_set, update
from changesets.syncing.sync import NO_BRANCH, observe

TITLE_LIMIT = 200
TEXT_LIMIT = 50_000
REWORDED = "The title or description has changed since you opened this form, so nothing was saved."


def propose(actor: Actor, environment: str, branch: str, title: str = "", description: str = "") -> ChangeSet:
    """The title defaults to the head's subject.

    Proposing one's own open branch again takes in its new commits, and the title and description if they are given.
    """
    return open_or_update(actor, environment, branch, title, description)[0]


def open_or_update(actor: Actor, environment: str, branch: str, title: str, description: str) -> tuple[ChangeSet, bool]:
    """As `propose`, and whether the change set is new."""
    target = find_environment(actor, environment, Role.AUTHOR, TokenScope.PROPOSE)
    branch, title = checked_branch(branch), checked_line(title, "title", TITLE_LIMIT, required=False)
    description = checked_text(description, "description", TEXT_LIMIT, required=False)
    if existing := _open_for(target, branch):
        if existing.author_id != actor.account.pk:
            raise _already_open(existing)
        with using_git():
            observe(target, [existing.pk], actor)
        existing = find_change_set(actor, existing.pk)
        wanted = title or existing.title, description or existing.description
        if wanted == (existing.title, existing.description):
            return existing, False
        return describe(actor, existing.pk, *wanted, seen=wording_of(existing)), False
    tip, head = _fetch_branch(target, branch)
    with locked(target.pk) as target:
        if existing := _open_for(target, branch):
            raise _already_open(existing)
        title = title or storable(head.subject[:TITLE_LIMIT]) or branch[:TITLE_LIMIT]
        change_set = ChangeSet.objects.create(
            environment=target, branch=branch, title=title, description=description, author=actor.account
        )
        add_revision(actor, change_set, head, tip)
        audit(actor, "change_set.proposed", change_set, title=title, branch=branch, head=head.id)
    return change_set, True


def submit(actor: Actor, change_set_id: str, revision: int | None = None) -> ChangeSet:
    """Fetch, ask again, wait a few seconds, and submit or refuse. On one already submitted, it only asks again.

    With a `revision`, any other is refused.
    """
    until = deadline()
    with attempt(actor, change_set_id, "submit", Role.AUTHOR, TokenScope.SUBMIT) as change_set:
        wait_for_answer(ask(change_set, STOPPED), until)
        with locked_change_set(change_set) as change_set:
            check_seen(change_set, change_set, revision)
            offers = AllowedActions(actor, change_set)
            offers.submit.check()
            if not (answer := offers.standing.verdict.submit).allowed:
                raise Refused(answer.sentence)
            if change_set.state == ChangeSet.State.DRAFT:
                update(change_set, state=ChangeSet.State.SUBMITTED, submitter=actor.account)
                audit(actor, "change_set.submitted", change_set, sentence=answer.sentence)
                events.review_requested(change_set, actor.account)
        return change_set


def wording_of(change_set: ChangeSet) -> str:
    """A digest of the title and description."""
    return hashlib.sha256(ascii((change_set.title, change_set.description)).encode()).hexdigest()[:16]


def describe(actor: Actor, change_set_id: str, title: str, description: str, seen: str = "") -> ChangeSet:
    """`seen` is the `wording_of` what is to be replaced."""
    with locked_change_set(find_change_set(actor, change_set_id)) as change_set:
        AllowedActions(actor, change_set).describe.check()
        if seen not in ("", wording_of(change_set)):
            raise Refused(REWORDED)
        title = checked_line(title, "title", TITLE_LIMIT)
        update(
            change_set, title=title, description=checked_text(description, "description", TEXT_LIMIT, required=False)
        )
        audit(actor, "change_set.described", change_set, title=title)
    return change_set


def close(actor: Actor, change_set_id: str, reason: str = "") -> ChangeSet:
    with locked_change_set(find_change_set(actor, change_set_id)) as change_set:
        AllowedActions(actor, change_set).close.check()
        mark_closed(actor, change_set, checked_text(reason, "reason", TEXT_LIMIT, required=False))
    return change_set


def reopen(actor: Actor, change_set_id: str) -> ChangeSet:
    """As a draft, at the branch's head."""
    change_set = find_change_set(actor, change_set_id)
    AllowedActions(actor, change_set).reopen.check()
    tip, head = _fetch_branch(change_set.environment, change_set.branch, change_set.fork_ref)
    with locked_change_set(change_set) as change_set:
        AllowedActions(actor, change_set).reopen.check()
        if existing := _open_for(change_set.environment, change_set.branch):
            raise _already_open(existing)
        mark_reopened(actor, change_set, head, tip)
    return change_set


def _fetch_branch(environment: Environment, branch: str, fork_ref: str = "") -> tuple[str, Commit]:
    """The environment's tip, and the branch's head."""
    if branch == environment.branch:
        raise Invalid("That is the environment's own branch. Propose a branch made from it.", "branch")
    with using_git():
        heads, mirror = observe(environment, []), mirror_of(environment)
        if environment.branch not in heads:
            raise Refused(NO_BRANCH)
        if fork_ref and (in_fork := mirror.refs([fork_ref]).get(fork_ref)):
            heads[branch] = in_fork
        if branch not in heads:
            raise Invalid(f"There is no branch {branch} in the repository. Push it first.", "branch")
        tip, head = heads[environment.branch], heads[branch]
        mirror.fetch([tip, head])
        if mirror.holds(tip, head):
            raise Invalid(f"The branch {branch} changes nothing in {environment.branch}.", "branch")
        return tip, mirror.commits([head])[head]


def _open_for(environment: Environment, branch: str) -> ChangeSet | None:
    return environment.change_sets.filter(branch=branch, state__in=ChangeSet.OPEN).first()


def _already_open(change_set: ChangeSet) -> Invalid:
    return Invalid(f"That branch already has an open change set, {change_set.pk}.", "branch")

"""What an author does."""

from changesets.actions.common import attempt, using_git
from changesets.actor import Actor
from changesets.errors import Invalid, Refused
from changesets.judging.asking import ask, deadline, run_again, wait_for_answer
from changesets.life_cycle import add_revision, mark_closed
from changesets.lookup import find_change_set, find_environment, mirror_of
from changesets.models import ChangeSet, Environment, Role, Scope
from changesets.notices import events
from changesets.offers import Offers
from changesets.repository import Commit
from changesets.repository.address import checked_branch
from changesets.sync import NO_BRANCH, observe
from changesets.text import checked_line, checked_text, storable
from changesets.writing import audit, locked, locked_change_set, update
from gates.models import Outcome

TITLE_LIMIT = 200
TEXT_LIMIT = 50_000
_ASKED_AGAIN = (Outcome.FAILED, Outcome.COULD_NOT_RUN, Outcome.BLOCKED, Outcome.UNREADABLE)


def propose(actor: Actor, environment: str, branch: str, title: str = "", description: str = "") -> ChangeSet:
    """The title defaults to the head's subject. Proposing one's own open branch again takes in its new commits."""
    target = find_environment(actor, environment, Role.AUTHOR, Scope.PROPOSE)
    branch, title = checked_branch(branch), checked_line(title, "title", TITLE_LIMIT, required=False)
    description = checked_text(description, "description", TEXT_LIMIT, required=False)
    if existing := _open_for(target, branch):
        if existing.author_id != actor.account.pk:
            raise _already_open(existing)
        with using_git():
            observe(target, [existing.pk], actor)
        return find_change_set(actor, existing.pk)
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
    return change_set


def submit(actor: Actor, change_set_id: str) -> ChangeSet:
    """Fetch, ask again, wait a few seconds, and submit or refuse. On one already submitted, it only asks again."""
    until = deadline()
    with attempt(actor, change_set_id, "submit", Role.AUTHOR, Scope.SUBMIT) as change_set:
        wait_for_answer(ask(change_set, _ASKED_AGAIN), until)
        with locked_change_set(change_set) as change_set:
            offers = Offers(actor, change_set)
            offers.submit.check()
            if not (answer := offers.standing.verdict.submit).allowed:
                raise Refused(answer.sentence)
            if change_set.state == ChangeSet.State.DRAFT:
                update(change_set, state=ChangeSet.State.SUBMITTED, submitter=actor.account)
                audit(actor, "change_set.submitted", change_set, sentence=answer.sentence)
                events.review_requested(change_set, actor.account)
        return change_set


def describe(actor: Actor, change_set_id: str, title: str, description: str) -> ChangeSet:
    with locked_change_set(find_change_set(actor, change_set_id)) as change_set:
        Offers(actor, change_set).describe.check()
        title = checked_line(title, "title", TITLE_LIMIT)
        update(
            change_set, title=title, description=checked_text(description, "description", TEXT_LIMIT, required=False)
        )
        audit(actor, "change_set.described", change_set, title=title)
    return change_set


def close(actor: Actor, change_set_id: str, reason: str = "") -> ChangeSet:
    with locked_change_set(find_change_set(actor, change_set_id)) as change_set:
        Offers(actor, change_set).close.check()
        mark_closed(actor, change_set, checked_text(reason, "reason", TEXT_LIMIT, required=False))
    return change_set


def reopen(actor: Actor, change_set_id: str) -> ChangeSet:
    """As a draft, at the branch's head."""
    change_set = find_change_set(actor, change_set_id)
    Offers(actor, change_set).reopen.check()
    tip, head = _fetch_branch(change_set.environment, change_set.branch)
    with locked_change_set(change_set) as change_set:
        Offers(actor, change_set).reopen.check()
        if existing := _open_for(change_set.environment, change_set.branch):
            raise _already_open(existing)
        update(change_set, state=ChangeSet.State.DRAFT, branch_missing=False)
        audit(actor, "change_set.reopened", change_set)
        if head.id != change_set.revision.head:
            add_revision(actor, change_set, head, tip)
        else:
            run_again(change_set)
    return change_set


def _fetch_branch(environment: Environment, branch: str) -> tuple[str, Commit]:
    """The environment's tip, and the branch's head."""
    if branch == environment.branch:
        raise Invalid("That is the environment's own branch. Propose a branch made from it.", "branch")
    with using_git():
        heads, mirror = observe(environment, []), mirror_of(environment)
        if environment.branch not in heads:
            raise Refused(NO_BRANCH)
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

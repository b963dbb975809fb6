"""What the actions on a change set share."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib.auth.models import User
from django.db import transaction

from changesets.access.actor import Actor
from changesets.access.lookup import find_change_set
from changesets.errors import Invalid, Refused
from changesets.models import ChangeSet, Role, TokenScope
from changesets.repository import GitError
from changesets.repository.writing import Person
from changesets.review.allowed_actions import AllowedActions
from changesets.storage.writing import audit
from changesets.syncing.sync import observe

UNSEEN = "The branch has a newer revision than the one you saw. Look at it first."


@contextmanager
def using_git() -> Iterator[None]:
    try:
        yield
    except GitError as error:
        raise Refused(str(error)) from None


@contextmanager
def attempt(actor: Actor, change_set_id: str, step: str, role: Role, scope: TokenScope) -> Iterator[ChangeSet]:
    """A step of the life cycle, on a branch that has just been fetched. A refusal is an audit event too."""
    change_set = find_change_set(actor, change_set_id)
    try:
        if barred := AllowedActions(actor, change_set).barred(role, scope):
            barred.check()
        with using_git():
            observe(change_set.environment, [change_set.pk])
            yield change_set
    except Invalid:
        raise
    except Refused as refusal:
        with transaction.atomic():
            audit(actor, "change_set.refused", find_change_set(actor, change_set_id), step=step, sentence=str(refusal))
        raise


def person_of(user: User) -> Person:
    return Person(user.get_full_name() or user.username, user.email or f"{user.username}@redline.invalid")


def check_seen(before: ChangeSet, now: ChangeSet, revision: int | None) -> None:
    """With no revision named, the one seen is the one that was known before the fetch."""
    if now.is_open and now.revision.number != (before.revision.number if revision is None else revision):
        raise Refused(UNSEEN)

"""Which event tells whom what. Only an admin's destinations get anything: a policy cannot name an address."""

import hashlib
from collections.abc import Iterable
from copy import copy

from django.contrib.auth.models import User
from django.db.models import QuerySet

from changesets.access.rights import people_with
from changesets.models import ChangeSet, Destination, Environment, Notice, Resource, Role, Topic
from changesets.review.approvals import is_own
from changesets.storage.text import storable, storable_json
from gates.models import Outcome
from gates.report.document import Answer
from gates.report.ruling import Notification


def review_requested(change_set: ChangeSet, submitter: User) -> None:
    reviewers = (user for user in people_with(change_set.environment, Role.REVIEWER) if not is_own(change_set, user))
    text = f"{submitter.username} asks for a review of a change to {change_set.environment.name}."
    destinations = _subscribed(change_set.environment, Topic.REVIEW_REQUESTED)
    _about(change_set, destinations, Topic.REVIEW_REQUESTED, "Review requested", text, reviewers)


def verdict_changed(change_set: ChangeSet, answer: Answer) -> None:
    people = [user for user in (change_set.author, change_set.submitter) if user and user.is_active]
    destinations = _subscribed(change_set.environment, Topic.VERDICT_CHANGED)
    heading = "Allowed" if answer.allowed else "Blocked"
    _about(change_set, destinations, Topic.VERDICT_CHANGED, heading, answer.sentence, people, allowed=answer.allowed)


def policy_notified(change_set: ChangeSet, notification: Notification) -> None:
    """To the destination named as its target, else as its channel, else to all that take the topic. Once."""
    subscribed = _subscribed(change_set.environment, Topic.POLICY_NOTIFY)
    by_name = {_folded(destination.name): destination for destination in subscribed}
    named = by_name.get(_folded(notification.target)) or by_name.get(_folded(notification.channel))
    key = hashlib.sha256(ascii((change_set.pk, notification)).encode()).hexdigest()
    if subscribed and not Notice.objects.filter(key=key).exclude(state=Notice.State.FAILED, attempts=0).exists():
        facts = {"rule": notification.rule, "channel": notification.channel, "target": notification.target}
        admins = people_with(change_set.environment, Role.ADMIN)
        destinations = [named] if named else subscribed
        _about(change_set, destinations, Topic.POLICY_NOTIFY, "Policy", notification.message, admins, key, **facts)


def new_warning(environment: Environment, resource: Resource, outcome: Outcome) -> None:
    branch, how = environment.branch, outcome.label.lower()
    if resource.kind == Resource.BROKEN_FILE:
        what = f"On {branch}, this file is missing or does not load."
    elif resource.affected_by:
        what = f"Since a push straight to {branch}, this does not pass the gates ({how})."
    elif resource.change_set_id:
        what = f"This came by a change set, and no longer passes the gates on {branch} ({how})."
    else:
        what = f"SQL was pushed straight to {branch}, and did not pass the gates ({how})."
    text = f"{what} {Resource.BLOCKS if resource.blocks else Resource.BLOCKS_NOTHING}"
    notice = Notice(
        topic=Topic.NEW_WARNING,
        subject=f"Warning in {environment.name}: {resource.name}",
        text=text,
        path="/warnings/",
        facts={"resource": resource.name, "outcome": outcome, "commit": resource.pushed_in, "blocks": resource.blocks},
    )
    _post_event(notice, _subscribed(environment, Topic.NEW_WARNING), people_with(environment, Role.ADMIN))


def post(notice: Notice, destinations: Iterable[Destination], people: Iterable[User] | QuerySet[User]) -> None:
    """One copy for each destination. `people` are those concerned, for one that names no address."""
    concerned: list[str] | None = None
    for destination in destinations:
        notice.pk, notice.destination, notice.recipients = None, destination, []
        if destination.kind == Destination.Kind.EMAIL:
            if concerned is None and not destination.address:
                concerned = sorted({user.email for user in people if user.email})
            notice.recipients = destination.address.split(", ") if destination.address else concerned
            if not notice.recipients:
                continue
        notice.save()


def _post_event(notice: Notice, destinations: list[Destination], people: Iterable[User]) -> None:
    """A copy that has nobody to go to is kept as failed, so that an admin can see why nothing came."""
    concerned = list(people) if destinations else []
    for destination in destinations:
        copied = copy(notice)
        post(copied, [destination], concerned)
        if copied.pk is None and not (notice.key and destination.notices.filter(key=notice.key).exists()):
            copied.state, copied.error = Notice.State.FAILED, _nobody_to_write_to(concerned)
            copied.save()


def _nobody_to_write_to(concerned: list[User]) -> str:
    if not concerned:
        return "It had nobody to go to: no active account is concerned, and the destination names no address."
    names = sorted({user.username for user in concerned})
    return f"It had nobody to go to: there is no e-mail address for {', '.join(names[:10])}{'…' * (len(names) > 10)}."


def _about(
    change_set: ChangeSet,
    destinations: list[Destination],
    topic: Topic,
    heading: str,
    text: str,
    people: Iterable[User],
    key: str = "",
    **facts: object,
) -> None:
    facts |= {"change_set": change_set.pk, "title": change_set.title, "revision": change_set.revision.number}
    notice = Notice(
        topic=topic,
        key=key,
        subject=f"{heading}: {change_set.title}",
        text=storable(text),
        path=f"/change-sets/{change_set.pk}/",
        facts=storable_json(facts),
    )
    _post_event(notice, destinations, people)


def _subscribed(environment: Environment, topic: Topic) -> list[Destination]:
    return [destination for destination in environment.destinations.all() if topic in destination.topics]


def _folded(name: str) -> str:
    return name.lstrip("#@").casefold()

"""Where an environment's notices go. Only its admins say."""

import re
from collections.abc import Iterable

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from changesets.access.actor import Actor
from changesets.access.lookup import find_environment
from changesets.addresses import url_fault
from changesets.errors import Invalid, NotFound
from changesets.models import Destination, Environment, Notice, Role, TokenScope, Topic
from changesets.notices.events import post
from changesets.storage.text import checked_line, storable
from changesets.storage.writing import audit, locked


def add_destination(
    actor: Actor, environment: str, name: str, kind: str, address: str, topics: Iterable[str] = tuple(Topic)
) -> Destination:
    """A webhook's `secret` signs its calls. E-mail takes several addresses, or none for the people concerned."""
    with locked(find_environment(actor, environment, Role.ADMIN, TokenScope.ADMIN).pk) as target:
        name, wanted = checked_line(name, "name", 100), set(topics)
        if not wanted or not wanted <= set(Topic.values):
            raise Invalid(f"Choose among the topics {', '.join(Topic.values)}.", "topics")
        if target.destinations.filter(name__iexact=name).exists():
            raise Invalid("There is already a destination of that name.", "name")
        chosen = [topic for topic in Topic.values if topic in wanted]
        destination = target.destinations.create(name=name, kind=kind, address=_checked(kind, address), topics=chosen)
        audit(actor, "destination.added", target, name=name, address=destination.shown_address, topics=chosen)
    return destination


def remove_destination(actor: Actor, environment: str, name: str) -> None:
    with locked(find_environment(actor, environment, Role.ADMIN, TokenScope.ADMIN).pk) as target:
        found = _find(target, name)
        removed = {"kind": found.kind, "address": found.shown_address, "topics": found.topics}
        removed["undelivered_notices"] = found.notices.filter(state=Notice.State.WAITING).count()
        found.delete()
        audit(actor, "destination.removed", target, name=name, removed=removed)


def send_test_notice(actor: Actor, environment: str, name: str) -> None:
    with locked(find_environment(actor, environment, Role.ADMIN, TokenScope.ADMIN).pk) as target:
        notice = Notice(topic="test", subject="Test notice", text=f"Notices of {target.name} arrive here.", path="/")
        post(notice, [_find(target, name)], [actor.user] if actor.user else [])
        if notice.pk is None:
            raise Invalid("Your account has no e-mail address to send the test to.")
        audit(actor, "destination.tested", target, name=name)


def _find(environment: Environment, name: str) -> Destination:
    destination = environment.destinations.filter(name=storable(name)).first()
    if destination is None:
        raise NotFound("There is no destination of that name.")
    return destination


def _checked(kind: str, address: str) -> str:
    address = checked_line(address, "address", 2000, required=kind == Destination.Kind.WEBHOOK)
    if kind == Destination.Kind.WEBHOOK:
        if not address.startswith(("https://", "http://")):
            raise Invalid("A webhook's address starts with https:// or http://.", "address")
        if fault := url_fault(address):
            raise Invalid(f"That is not a usable URL. {fault}", "address")
        return address
    if kind != Destination.Kind.EMAIL:
        raise Invalid("A destination is email or webhook.", "kind")
    recipients = [each for each in re.split(r"[,; ]+", address) if each]
    try:
        for recipient in recipients:
            validate_email(recipient)
    except ValidationError:
        raise Invalid("Give e-mail addresses, with commas between them.", "address") from None
    return ", ".join(recipients)

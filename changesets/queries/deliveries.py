"""What became of an environment's notices."""

from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet

from changesets.access.actor import Actor
from changesets.access.lookup import find_environment
from changesets.models import Destination, Notice, Role, TokenScope
from changesets.queries.admin import administered
from changesets.storage.text import storable


@dataclass(frozen=True)
class Tally:
    destination: Destination
    failed: int
    # Of those that wait: the ones that have failed at least once, and the rest.
    retrying: int
    queued: int
    delivered: int


def deliveries(actor: Actor, environment: str, destination: str = "", state: str = "") -> QuerySet[Notice]:
    """Latest first."""
    found = Notice.objects.filter(
        destination__environment=find_environment(actor, environment, Role.ADMIN, TokenScope.ADMIN)
    )
    wanted = {"destination__name": destination, "state": state}
    found = found.filter(**{lookup: storable(value) for lookup, value in wanted.items() if value})
    return found.select_related("destination").order_by("-id")


def tallies(actor: Actor, environment: str = "") -> list[Tally]:
    """For each destination of that environment, or of all that the actor is an admin of."""
    if environment:
        found = find_environment(actor, environment, Role.ADMIN, TokenScope.ADMIN).destinations.all()
    else:
        found = Destination.objects.filter(environment__in=administered(actor))
    waiting = Q(notices__state=Notice.State.WAITING)
    counted = found.annotate(
        failed=Count("notices", filter=Q(notices__state=Notice.State.FAILED)),
        retrying=Count("notices", filter=waiting & Q(notices__error__gt="")),
        queued=Count("notices", filter=waiting & Q(notices__error="")),
        delivered=Count("notices", filter=Q(notices__state=Notice.State.DELIVERED)),
    )
    return [Tally(each, each.failed, each.retrying, each.queued, each.delivered) for each in counted.order_by("name")]

"""What the frame of every page needs."""

from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from changesets.access.actor import Actor
from changesets.access.rights import environments_with, is_site_admin
from changesets.models import Role
from changesets.queries.admin import warnings_are_moving
from changesets.queries.listing import COUNT_LIMIT, waiting_count
from changesets.queries.resources import warning_count


def navigation(request: HttpRequest) -> dict[str, Any]:
    user = getattr(request, "user", None)
    if not isinstance(user, User):
        return {}
    section = request.path.split("/")[1] or "change-sets"
    return {"navigation": SimpleLazyObject(lambda: _counts(Actor(user))), "section": section}


def count_of_warnings(actor: Actor) -> dict[str, int]:
    # In this order, or a run that ends between the two would leave an old number for good.
    return {"is_moving": warnings_are_moving(actor), "number": warning_count(actor)}


def _counts(actor: Actor) -> dict[str, object]:
    waiting, administers = waiting_count(actor), bool(environments_with(actor, Role.ADMIN))
    return {
        "waiting": f"{COUNT_LIMIT - 1}+" if waiting >= COUNT_LIMIT else waiting,
        "administers": administers,
        "warnings": count_of_warnings(actor) if administers else None,
        "is_site_admin": is_site_admin(actor),
    }

"""What the frame of every page needs."""

from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from changesets.actor import Actor
from changesets.models import Role
from changesets.queries.listing import COUNT_LIMIT, waiting_count
from changesets.queries.resources import warning_count
from changesets.rights import environments_with, is_site_admin


def navigation(request: HttpRequest) -> dict[str, Any]:
    user = getattr(request, "user", None)
    if not isinstance(user, User):
        return {}
    section = request.path.split("/")[1] or "change-sets"
    return {"navigation": SimpleLazyObject(lambda: _counts(Actor(user))), "section": section}


def _counts(actor: Actor) -> dict[str, object]:
    waiting, administers = waiting_count(actor), bool(environments_with(actor, Role.ADMIN))
    return {
        "waiting": f"{COUNT_LIMIT - 1}+" if waiting >= COUNT_LIMIT else waiting,
        "administers": administers,
        "warnings": warning_count(actor) if administers else 0,
        "is_site_admin": is_site_admin(actor),
    }

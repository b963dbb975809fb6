"""The Overview tab: what is proposed, who must approve it, and all that has happened to it."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from changesets.access.actor import Actor
from changesets.queries import discussion
from changesets.queries.detail import detail
from console.views.change_set.frame import changed_paths, render_tab
from console.views.page import page


@page
def overview(request: HttpRequest, actor: Actor, change_set_id: str) -> HttpResponse:
    return render_overview(request, actor, change_set_id)


def render_overview(
    request: HttpRequest, actor: Actor, change_set_id: str, unsent: str = "", status: int = 200
) -> HttpResponse:
    """`unsent` is the text of a comment or a review that was refused."""
    shown = detail(actor, change_set_id)

    def context() -> dict[str, Any]:
        timeline = discussion.timeline(actor, change_set_id)
        return {"timeline": timeline, "unsent": unsent, "changed_paths": changed_paths(actor, shown)}

    return render_tab(request, shown, "overview", context, status)

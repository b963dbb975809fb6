"""The Overview tab: what is proposed, who must approve it, and all that has happened to it."""

from django.http import HttpRequest, HttpResponse

from changesets.actor import Actor
from changesets.queries import discussion
from changesets.queries.detail import detail
from console.views.change_set.frame import render_tab
from console.views.page import page


@page
def overview(request: HttpRequest, actor: Actor, change_set_id: str) -> HttpResponse:
    return render_overview(request, actor, change_set_id)


def render_overview(
    request: HttpRequest, actor: Actor, change_set_id: str, unsent: str = "", status: int = 200
) -> HttpResponse:
    """`unsent` is the text of a comment or a review that was refused."""
    return render_tab(
        request,
        detail(actor, change_set_id),
        "overview",
        lambda: {"timeline": discussion.timeline(actor, change_set_id), "unsent": unsent},
        status,
    )

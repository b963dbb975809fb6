"""The buttons. Each hands the request to its action, which decides, and says how it went."""

from collections.abc import Callable
from functools import wraps

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse

from changesets.actions import applying, proposing, reviewing
from changesets.actor import Actor
from changesets.errors import Forbidden, Refused
from changesets.lookup import find_change_set
from console.views.change_set.overview import render_overview
from console.views.page import View, next_url, page, reporting
from console.views.paging import whole_number

Step = Callable[[HttpRequest, Actor, str], HttpResponse | None]


def step(act: Step) -> View:
    """Acts on a POST only, and then goes back to the tab that the button was on."""

    @page
    @wraps(act)
    def view(request: HttpRequest, actor: Actor, change_set_id: str) -> HttpResponse:
        overview = reverse("change_set", args=[find_change_set(actor, change_set_id).pk])
        response = act(request, actor, change_set_id) if request.method == "POST" else None
        return response or HttpResponseRedirect(next_url(request, overview))

    return view


@step
def submit(request: HttpRequest, actor: Actor, change_set_id: str) -> None:
    with reporting(request, "It is submitted for review.", "Not submitted."):
        proposing.submit(actor, change_set_id)


@step
def approve(request: HttpRequest, actor: Actor, change_set_id: str) -> None:
    with reporting(request, "Your approval is recorded.", "Not approved."):
        reviewing.approve(actor, change_set_id, _revision_seen(request))


@step
def apply(request: HttpRequest, actor: Actor, change_set_id: str) -> None:
    with reporting(request, "It is applied, and the commit is on the branch.", "Not applied."):
        applying.apply(actor, change_set_id, _revision_seen(request))


@step
def close(request: HttpRequest, actor: Actor, change_set_id: str) -> None:
    with reporting(request, "It is closed. Its branch is left as it is.", "Not closed."):
        proposing.close(actor, change_set_id, request.POST.get("body", ""))


@step
def reopen(request: HttpRequest, actor: Actor, change_set_id: str) -> None:
    with reporting(request, "It is open again, as a draft.", "Not reopened."):
        proposing.reopen(actor, change_set_id)


@step
def request_changes(request: HttpRequest, actor: Actor, change_set_id: str) -> HttpResponse | None:
    try:
        reviewing.request_changes(actor, change_set_id, request.POST.get("body", ""), _revision_seen(request))
    except Refused as refusal:
        return _hand_back(request, actor, change_set_id, refusal)
    messages.success(request, "You requested changes, and it is a draft again.")
    return None


@step
def comment(request: HttpRequest, actor: Actor, change_set_id: str) -> HttpResponse:
    sent = request.POST
    place = sent.get("path", ""), whole_number(sent.get("line")), sent.get("side", "new")
    try:
        made = reviewing.comment(actor, change_set_id, sent.get("body", ""), *place, whole_number(sent.get("revision")))
    except Refused as refusal:
        return _hand_back(request, actor, change_set_id, refusal)
    overview = reverse("change_set", args=[change_set_id])
    return HttpResponseRedirect(f"{next_url(request, overview) if made.path else overview}#comment-{made.pk}")


def _revision_seen(request: HttpRequest) -> int:
    """0, which is no revision's number, if the form names none."""
    return whole_number(request.POST.get("revision")) or 0


def _hand_back(request: HttpRequest, actor: Actor, change_set_id: str, refusal: Refused) -> HttpResponse:
    """The Overview, with the refused text in its comment box."""
    messages.error(request, f"Not sent. {refusal}")
    status = 403 if isinstance(refusal, Forbidden) else 409
    return render_overview(request, actor, change_set_id, request.POST.get("body", ""), status)

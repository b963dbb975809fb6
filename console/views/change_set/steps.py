"""The buttons. Each hands the request to its action, which decides, and says how it went."""

from collections.abc import Callable
from functools import wraps

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse

from changesets.access.actor import Actor
from changesets.access.lookup import find_change_set
from changesets.actions import all_data, applying, checking, proposing, reviewing
from changesets.errors import Forbidden, Refused
from changesets.review.approvals import approvals_of
from console.views.change_set.overview import render_overview
from console.views.change_set.too_early import STILL_RUNNING, marked
from console.views.page import View, next_url, page, reporting
from console.views.paging import whole_number

Step = Callable[[HttpRequest, Actor, str], HttpResponse | None]
# By step: what is said when it is done, and before the reason when it is not.
_SAID = {
    "submit": ("It is submitted for review.", "Not submitted."),
    "approve": ("Your approval is recorded.", "Not approved."),
    "apply": ("It is applied, and the commit is on the branch.", "Not applied."),
}


def step(act: Step) -> View:
    """Acts on a POST only, and then goes back to the tab that the button was on."""

    @page
    @wraps(act)
    def view(request: HttpRequest, actor: Actor, change_set_id: str) -> HttpResponse:
        overview = reverse("change_set", args=[find_change_set(actor, change_set_id).pk])
        response = act(request, actor, change_set_id) if request.method == "POST" else None
        return response or HttpResponseRedirect(next_url(request, overview))

    return view


def on_verdict(act: Step) -> Step:
    """For a step that waits for the verdict. A message that the checks still run would stay after they had ended."""

    @wraps(act)
    def patient(request: HttpRequest, actor: Actor, change_set_id: str) -> HttpResponse | None:
        done, refused = _SAID[act.__name__]
        try:
            act(request, actor, change_set_id)
        except Forbidden:
            raise
        except Refused as refusal:
            if str(refusal) in STILL_RUNNING:
                back = next_url(request, reverse("change_set", args=[change_set_id]))
                return HttpResponseRedirect(marked(back, act.__name__))
            messages.error(request, f"{refused} {refusal}")
        else:
            messages.success(request, done)
        return None

    return patient


@step
@on_verdict
def submit(request: HttpRequest, actor: Actor, change_set_id: str) -> None:
    checking.submit_seen(actor, change_set_id, whole_number(request.POST.get("revision")))


@step
def check_again(request: HttpRequest, actor: Actor, change_set_id: str) -> None:
    with reporting(request, "The branch was fetched and the checks were asked again.", "Not checked again."):
        checking.check_again(actor, change_set_id)


@step
def run_whole(request: HttpRequest, actor: Actor, change_set_id: str) -> None:
    with reporting(request, "A run on all the data is asked for.", "Not run."):
        all_data.run_on_all_data(actor, change_set_id, _revision_seen(request))


@step
@on_verdict
def approve(request: HttpRequest, actor: Actor, change_set_id: str) -> None:
    reviewing.approve(actor, change_set_id, _revision_seen(request))


@step
@on_verdict
def apply(request: HttpRequest, actor: Actor, change_set_id: str) -> None:
    applying.apply(actor, change_set_id, _revision_seen(request))


@step
def close(request: HttpRequest, actor: Actor, change_set_id: str) -> None:
    with reporting(request, "It is closed. Its branch is left as it is.", "Not closed."):
        # The page asks before it voids approvals, but only about those that it knew of.
        given = len(approvals_of(change_set := find_change_set(actor, change_set_id)).standing)
        if (
            change_set.is_open
            and "approvals" in request.POST
            and given > (whole_number(request.POST["approvals"]) or 0)
        ):
            raise Refused("It was approved after you opened the page, and closing voids its approvals.")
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
    numbers = whole_number(sent.get("revision")), whole_number(sent.get("reply_to"))
    try:
        made = reviewing.comment(actor, change_set_id, sent.get("body", ""), *place, *numbers)
    except Refused as refusal:
        return _hand_back(request, actor, change_set_id, refusal)
    overview = reverse("change_set", args=[change_set_id])
    return HttpResponseRedirect(f"{next_url(request, overview) if made.path else overview}#comment-{made.pk}")


@step
def resolve(request: HttpRequest, actor: Actor, change_set_id: str) -> HttpResponse:
    """Whatever is in the thread's box goes with it, as a reply."""
    sent = request.POST
    thread = whole_number(sent.get("reply_to")) or 0
    try:
        reviewing.resolve(actor, change_set_id, thread, sent.get("resolved") != "no")
        if sent.get("body", "").strip():
            reviewing.comment(actor, change_set_id, sent["body"], reply_to=thread)
    except Refused as refusal:
        return _hand_back(request, actor, change_set_id, refusal)
    return HttpResponseRedirect(f"{next_url(request, reverse('changes', args=[change_set_id]))}#thread-{thread}")


def _revision_seen(request: HttpRequest) -> int:
    """0, which is no revision's number, if the form names none."""
    return whole_number(request.POST.get("revision")) or 0


def _hand_back(request: HttpRequest, actor: Actor, change_set_id: str, refusal: Refused) -> HttpResponse:
    """The Overview, with the refused text in its comment box."""
    messages.error(request, f"Not sent. {refusal}")
    status = 403 if isinstance(refusal, Forbidden) else 409
    return render_overview(request, actor, change_set_id, request.POST.get("body", ""), status)

"""Editing the title and description."""

from functools import partial

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from changesets.access.actor import Actor
from changesets.actions import proposing
from changesets.queries.detail import detail
from console.views.forms import Form, render_forms
from console.views.page import page
from console.views.pinning import PIN, pin


class DescriptionForm(Form):
    title = forms.CharField(max_length=proposing.TITLE_LIMIT)
    description = forms.CharField(required=False, widget=forms.Textarea({"rows": 8}))


@page
def describe(request: HttpRequest, actor: Actor, change_set_id: str) -> HttpResponse:
    shown = detail(actor, change_set_id)
    change_set, wording = shown.change_set, proposing.wording_of(shown.change_set)
    form = DescriptionForm.of(request, title=change_set.title, description=change_set.description)
    if not form.is_bound:
        shown.offers["describe"].check()
    if onward := pin(request, wording):
        return onward
    seen = request.GET.get(PIN, "")
    # `replacing` is sent only by the button that is shown with the newer wording.
    if form.attempt(partial(proposing.describe, actor, change_set_id, seen=request.POST.get("replacing") or seen)):
        return redirect("change_set", change_set_id)
    newer = wording if form.is_bound and seen not in ("", wording) else ""
    context = {"form": form, "change_set": change_set, "seen": seen, "newer": newer}
    return render_forms(request, "change_set/describe.html", context)

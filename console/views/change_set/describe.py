"""Editing the title and description."""

from functools import partial

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from changesets.actions import proposing
from changesets.actor import Actor
from changesets.queries.detail import detail
from console.views.forms import Form, render_forms
from console.views.page import page


class DescriptionForm(Form):
    title = forms.CharField(max_length=proposing.TITLE_LIMIT)
    description = forms.CharField(required=False, widget=forms.Textarea({"rows": 8}))


@page
def describe(request: HttpRequest, actor: Actor, change_set_id: str) -> HttpResponse:
    shown = detail(actor, change_set_id)
    form = DescriptionForm.of(request, title=shown.change_set.title, description=shown.change_set.description)
    if not form.is_bound:
        shown.offers["describe"].check()
    if form.attempt(partial(proposing.describe, actor, change_set_id)):
        return redirect("change_set", change_set_id)
    return render_forms(request, "change_set/describe.html", {"form": form, "change_set": shown.change_set})

"""The list of change sets, which is also each person's inbox."""

from django import forms
from django.http import HttpRequest, HttpResponse

from changesets.access.actor import Actor
from changesets.models import ChangeSet
from changesets.queries import admin, listing
from console.views.display.looks import look_of
from console.views.forms import Filters, search_field
from console.views.live import render_live
from console.views.page import page
from console.views.paging import page_of
from gates.models import Outcome

VIEWS = {"open": "Open", "waiting": "Waiting for me", "mine": "Mine", "all": "All"}


class ChangeSetFilters(Filters):
    view = forms.ChoiceField(choices=VIEWS, widget=forms.HiddenInput)
    text = search_field("Title, branch, author or id")
    environment = forms.ChoiceField(required=False)
    state = forms.ChoiceField(required=False, choices=[("", "Any"), *ChangeSet.State.choices])
    outcome = forms.ChoiceField(
        label="Verdict", required=False, choices=[("", "Any"), *((each, look_of(each).word) for each in Outcome.values)]
    )


@page
def change_sets(request: HttpRequest, actor: Actor) -> HttpResponse:
    environments = [environment for environment, _ in admin.environments(actor)]
    filters = ChangeSetFilters.of(request, view="open").offer("environment", environments, "Any")
    shown = page_of(request, listing.change_sets(actor, **filters.cleaned_data) if filters.is_valid() else [])
    context = {
        "page": shown,
        "filters": filters,
        "views": VIEWS,
        "view": filters.cleaned_data.get("view"),
        "is_filtered": bool(filters.errors) or any(filters.cleaned_data.get(f.name) for f in filters.visible_fields()),
        "environments": environments,
    }
    return render_live(
        request,
        "change_sets.html",
        lambda: context,
        running=any(row.change_set.is_open and not row.verdict.settled for row in shown.rows),
        shown=[(row.change_set.pk, row.change_set.updated_at, row.verdict, row.gates) for row in shown.rows],
    )

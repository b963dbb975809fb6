"""What is on an environment's branch."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from changesets.access.actor import Actor
from changesets.access.lookup import find_environment
from changesets.queries import admin
from changesets.queries import resources as queries
from console.views.display.highlight import lines_of
from console.views.forms import Filters, search_field
from console.views.live import render_live
from console.views.page import page
from console.views.paging import page_of

KINDS = {
    "": "Any",
    "asset": "Assets",
    "view": "Views",
    "semantic_model": "Semantic models",
    "table": "Source tables",
    "exposure": "Exposures",
}


class ResourceFilters(Filters):
    environment = forms.CharField(widget=forms.HiddenInput)
    text = search_field("Name")
    kind = forms.ChoiceField(required=False, choices=KINDS)


@page
def resources(request: HttpRequest, actor: Actor) -> HttpResponse:
    environments, name = [environment for environment, _ in admin.environments(actor)], request.GET.get("environment")
    if not environments and not name:
        return render(request, "resources.html")
    environment = find_environment(actor, name) if name else environments[0]
    filters = ResourceFilters.of(request, environment=environment.name)
    shown = page_of(request, queries.resources(actor, **filters.cleaned_data) if filters.is_valid() else [], 50)
    context = {"environment": environment, "environments": environments, "filters": filters, "page": shown}
    is_scanning = bool(environment.tip) and environment.scanned_tip != environment.tip and not environment.sync_error
    return render_live(
        request,
        "resources.html",
        lambda: context | {"is_scanning": is_scanning},
        running=is_scanning or any(each.next_run_id for each in shown.rows),
        shown=[(each.pk, each.outcome, each.commit) for each in shown.rows],
    )


@page
def resource(request: HttpRequest, actor: Actor, environment: str) -> HttpResponse:
    shown = queries.resource(actor, environment, request.GET.get("name", ""), request.GET.get("kind", ""))
    advice = f"{shown.resource.BLOCKS} {queries.PROTECTION}" if shown.resource.blocks else queries.ADVICE
    context = {"resource": shown.resource, "report": shown.report, "advice": advice}
    return render_live(
        request,
        "resource.html",
        lambda: context | {"lines": lines_of(shown.text or "", shown.resource.file)},
        running=shown.resource.next_run_id is not None,
        shown=(shown.resource.outcome, shown.resource.commit, shown.report),
    )

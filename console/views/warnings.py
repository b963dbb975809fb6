"""The admins' list of SQL that was pushed straight to a branch."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from changesets.access.actor import Actor
from changesets.models import Role
from changesets.queries import admin, resources
from console.views.context import count_of_warnings
from console.views.display.looks import look_of
from console.views.forms import Filters
from console.views.live import render_live
from console.views.page import page
from console.views.paging import page_of

STATES = ("failed", "unreadable", "could_not_run", "running", "unchecked", "passed")


class WarningFilters(Filters):
    environment = forms.ChoiceField(required=False)
    state = forms.ChoiceField(
        required=False,
        choices=[
            ("", "Any warning"),
            *((state, look_of(state).word) for state in STATES),
            ("all", "Every direct push"),
        ],
    )


@page
def warnings(request: HttpRequest, actor: Actor) -> HttpResponse:
    running = admin.warnings_are_moving(actor)
    blocking = list(resources.warnings(actor).filter(blocks=True))
    environments = [environment for environment, role in admin.environments(actor) if role == Role.ADMIN]
    filters = WarningFilters.of(request).offer("environment", environments, "Any")
    shown = page_of(request, resources.warnings(actor, **filters.cleaned_data) if filters.is_valid() else [])
    context = {"page": shown, "filters": filters, "environments": environments, "blocking": blocking}
    context |= {"advice": resources.PROTECTION}
    return render_live(
        request,
        "warnings.html",
        lambda: context,
        running=running,
        shown=[(each.pk, each.outcome, each.pushed_in) for each in (*blocking, *shown.rows)],
    )


@page
def count(request: HttpRequest, actor: Actor) -> HttpResponse:
    """The part of the masthead that follows a sync."""
    admin.administered(actor)
    return render(request, "parts/warning_count.html", {"count": count_of_warnings(actor)})

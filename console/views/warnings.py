"""The admins' list of SQL that was pushed straight to a branch."""

from django import forms
from django.http import HttpRequest, HttpResponse

from changesets.actor import Actor
from changesets.models import Role
from changesets.queries import admin, resources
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
    being_judged = resources.warnings(actor, state="all").exclude(next_run=None).exists()
    environments = [environment for environment, role in admin.environments(actor) if role == Role.ADMIN]
    is_scanning = any(each.tip and each.tip != each.scanned_tip and not each.sync_error for each in environments)
    filters = WarningFilters.of(request).offer("environment", environments, "Any")
    shown = page_of(request, resources.warnings(actor, **filters.cleaned_data) if filters.is_valid() else [])
    context = {"page": shown, "filters": filters, "environments": environments, "advice": resources.ADVICE}
    return render_live(
        request,
        "warnings.html",
        lambda: context,
        running=is_scanning or being_judged,
        shown=[(each.pk, each.outcome, each.commit) for each in shown.rows],
    )

"""Where an environment's notices go."""

from datetime import timedelta
from functools import partial
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from changesets.access.actor import Actor
from changesets.actions import destinations as actions
from changesets.models import Destination, Topic
from changesets.notices.delivery import MOST_ATTEMPTS
from changesets.queries import admin, deliveries
from console.views.admin.removal import remove
from console.views.forms import Filters, render_forms
from console.views.page import page, reporting
from console.views.paging import page_of
from console.views.secret import SecretForm, show_once
from console.views.stale import seal


class DestinationForm(SecretForm):
    name = forms.CharField(help_text="A policy’s notify action picks it by this name, in “target” or “channel”.")
    kind = forms.ChoiceField(choices=Destination.Kind.choices, initial="webhook", widget=forms.RadioSelect)
    address = forms.CharField(
        required=False,
        help_text="A webhook’s URL, such as Slack’s. For e-mail: addresses, or none to write to the people concerned.",
    )
    topics = forms.MultipleChoiceField(choices=Topic.choices, initial=Topic.values, widget=forms.CheckboxSelectMultiple)


class DeliveryFilters(Filters):
    to = forms.ChoiceField(label="Destination", required=False)
    state = forms.ChoiceField(
        required=False,
        choices=[("", "Any"), ("failed", "Failed"), ("waiting", "Failing or queued"), ("delivered", "Delivered")],
    )


@page
def notices(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    form, do, destination = DestinationForm.of(request), request.POST.get("do"), request.POST.get("destination", "")
    if do == "test":
        with reporting(request, "A test notice is on its way. Reload to see how it went."):
            actions.send_test_notice(actor, name, destination)
        return redirect("notices", name)
    if do == "remove":
        held = admin.environment_settings(actor, name).environment.destinations.all()
        stored = next((_at_stake(each) for each in held if each.name == destination), {})
        remove(
            request,
            partial(actions.remove_destination, actor, name, destination),
            "The destination is removed.",
            stored,
        )
        return redirect("notices", name)
    environment = admin.environment_settings(actor, name).environment

    def add(**values: Any) -> str:
        added = actions.add_destination(actor, environment.name, **values)
        messages.success(request, "The destination is added.")
        return added.secret if added.kind == Destination.Kind.WEBHOOK else ""

    def draw(secret: str) -> HttpResponse:
        context = {
            "environment": environment,
            "form": DestinationForm() if secret else form,
            "secret": secret,
            "has_mail": bool(settings.EMAIL_HOST),
        }
        return render_forms(request, "admin/notices.html", context | _deliveries(request, actor, name))

    return show_once(request, form, add, draw)


def _at_stake(destination: Destination) -> dict[str, object]:
    """One is never edited, but another may have taken its name."""
    return {"Address": destination.shown_address, "Topics": destination.topics}


def _deliveries(request: HttpRequest, actor: Actor, name: str) -> dict[str, object]:
    tallies, now = deliveries.tallies(actor, name), timezone.now()
    filters = DeliveryFilters.of(request).offer("to", (each.destination for each in tallies), "Any")
    wanted = filters.cleaned_data if filters.is_valid() else None
    found = deliveries.deliveries(actor, name, wanted["to"], wanted["state"]) if wanted else []
    return {
        "tallies": [(each, seal(_at_stake(each.destination))) for each in tallies],
        "filters": filters,
        "page": page_of(request, found, 20),
        "most_attempts": MOST_ATTEMPTS,
        "has_worker": any(worker.is_alive for worker in admin.workers(actor)),
        "now": now,
        "in_a_minute": now + timedelta(minutes=1),
    }

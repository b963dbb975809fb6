"""Where an environment's notices go."""

from functools import partial

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from changesets.actions import destinations as actions
from changesets.actor import Actor
from changesets.models import Destination, Topic
from changesets.queries import admin
from console.views.forms import Form, render_forms
from console.views.page import page, reporting


class DestinationForm(Form):
    name = forms.CharField(help_text="A policy’s notify finds it by this name, as its target or its channel.")
    kind = forms.ChoiceField(choices=Destination.Kind.choices, initial="webhook", widget=forms.RadioSelect)
    address = forms.CharField(
        required=False,
        help_text="A webhook’s URL, such as Slack’s. For e-mail: addresses, or none to write to the people concerned.",
    )
    topics = forms.MultipleChoiceField(choices=Topic.choices, initial=Topic.values, widget=forms.CheckboxSelectMultiple)


@page
def notices(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    form, do, destination = DestinationForm.of(request), request.POST.get("do"), request.POST.get("destination", "")
    if do == "test":
        with reporting(request, "A test notice is on its way. Reload to see how it went."):
            actions.send_test_notice(actor, name, destination)
        return redirect("notices", name)
    if do == "remove":
        with reporting(request, "The destination is removed."):
            actions.remove_destination(actor, name, destination)
        return redirect("notices", name)
    added = form.attempt(partial(actions.add_destination, actor, name))
    if added and added.kind == Destination.Kind.EMAIL:
        messages.success(request, "The destination is added.")
        return redirect("notices", name)
    current = admin.environment_settings(actor, name)
    context = {
        "environment": current.environment,
        "destinations": current.destinations,
        "form": DestinationForm() if added else form,
        "secret": added and added.secret,
        "has_mail": bool(settings.EMAIL_HOST),
    }
    return render_forms(request, "admin/notices.html", context)

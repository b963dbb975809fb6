"""Environments and their repositories."""

from functools import partial

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from changesets.actions import environments as actions
from changesets.actor import Actor
from changesets.queries import admin
from changesets.rights import is_site_admin, require_site_admin
from console.views.forms import Form, render_forms
from console.views.page import page, reporting

# These reach into the server's own machine.
FOR_SITE_ADMINS = ("repository_url", "branch", "plane_file")


class EnvironmentForm(Form):
    repository_url = forms.CharField(
        label="Repository",
        help_text="A path on the server, or an SSH or HTTPS address. The server must be able to fetch and to push.",
    )
    branch = forms.CharField(initial="main", help_text="Change sets are merged into it.")
    plane_file = forms.CharField(
        required=False,
        help_text="The full path of a plane.yml on the server. Leave it empty if the plane runs apart.",
    )
    required_approvals = forms.IntegerField(initial=1, min_value=1)
    allow_self_approval = forms.BooleanField(label="Authors and submitters may approve their own work", required=False)


class NewEnvironmentForm(EnvironmentForm):
    name = forms.CharField(help_text="It also picks the overlays in force: overlays/NAME.yml.")
    field_order = ["name"]


class SettingsForm(EnvironmentForm):
    metabase_stale_hours = forms.IntegerField(label="Hours until a Metabase snapshot is stale", min_value=1)


@page
def environments(request: HttpRequest, actor: Actor) -> HttpResponse:
    return render(request, "admin/environments.html", {"healths": admin.health(actor)})


@page
def new_environment(request: HttpRequest, actor: Actor) -> HttpResponse:
    require_site_admin(actor)
    form = NewEnvironmentForm.of(request, name="" if admin.environments(actor) else "prod")
    if added := form.attempt(partial(actions.add_environment, actor)):
        messages.success(request, f"Connected {added.name} to its repository. Now say who may work in it.")
        return redirect("access", added.name)
    return render_forms(request, "admin/new_environment.html", {"form": form})


@page
def environment(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    found = admin.environment_settings(actor, name).environment
    current = {field: getattr(found, field) for field in SettingsForm.base_fields}
    form = SettingsForm.of(request, **current | {"repository_url": found.repository})
    for field in FOR_SITE_ADMINS:
        form.fields[field].disabled = not is_site_admin(actor)
    hook_url = settings.RL_PUBLIC_URL + reverse("git_webhook", args=[name])
    context = {"form": form, "environment": found, "hook_url": hook_url}
    if form.attempt(partial(actions.update_environment, actor, name)):
        messages.success(request, "The settings are saved.")
        return redirect("environment", name)
    if request.POST.get("do") == "new_secret":
        context["secret"] = actions.rotate_webhook_secret(actor, name)
    elif request.POST.get("do") == "remove":
        with reporting(request, f"Removed {name}."):
            actions.remove_environment(actor, name)
        return redirect("environments")
    return render_forms(request, "admin/environment.html", context)

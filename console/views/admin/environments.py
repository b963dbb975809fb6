"""Environments and their repositories."""

from functools import partial

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from changesets.access.actor import Actor
from changesets.access.rights import is_site_admin, require_site_admin
from changesets.actions import environments as actions
from changesets.queries import admin
from console.views.admin.removal import remove
from console.views.forms import Form, render_forms
from console.views.page import page
from console.views.secret import SecretForm, show_once
from console.views.stale import EditForm

# These reach into the server's own machine.
FOR_SITE_ADMINS = ("repository_url", "branch", "folder", "plane_file")


class EnvironmentForm(Form):
    repository_url = forms.CharField(
        label="Repository",
        help_text="A path on the server, or an SSH or HTTPS address. The server must be able to fetch and to push.",
    )
    branch = forms.CharField(initial="main", help_text="Change sets are merged into it.")
    folder = forms.CharField(
        label="Project folder",
        required=False,
        help_text="The folder of redline.yml, or a full stop for the top. Leave it empty if the branch has only one.",
    )
    plane_file = forms.CharField(
        required=False,
        help_text="The full path of a plane.yml on the server. It sets up the plane, which runs SQL beside your data. "
        "Leave it empty if you start the plane yourself, with rl plane.",
    )
    required_approvals = forms.IntegerField(initial=1, min_value=1)
    allow_self_approval = forms.BooleanField(label="Authors and submitters may approve their own work", required=False)
    keep_approvals = forms.BooleanField(
        label="Keep approvals over a revision whose own diff is unchanged",
        required=False,
        help_text="As after a rebase, or a merge of the branch above. The new revision must still pass the gates.",
    )


class NewEnvironmentForm(EnvironmentForm):
    name = forms.CharField(help_text="It also picks the overlays in force: overlays/NAME.yml.")
    field_order = ["name"]


class SettingsForm(EditForm, EnvironmentForm):
    metabase_stale_hours = forms.IntegerField(label="Hours until a Metabase snapshot is stale", min_value=1)
    keep_reports_days = forms.IntegerField(
        label="Days to keep the report of a superseded revision",
        min_value=0,
        help_text="0 keeps them for ever. Verdicts always stay, as do approved reports and each change set’s last one.",
    )

    def clean(self) -> None:
        # A script may be older than these fields.
        if "keep_reports_days" not in self.data:
            self.errors.pop("keep_reports_days", None)
        if "folder" not in self.data:
            self.cleaned_data.pop("folder", None)


class WebhookSecretForm(EditForm, SecretForm):
    do = "new_secret"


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
    if request.POST.get("do") == "remove":
        if not is_site_admin(actor):
            # To one who has no role in it, it reads as missing.
            admin.environment_settings(actor, name)
        remove(request, partial(actions.remove_environment, actor, name), f"Removed {name}.")
        return redirect("environments")
    found = admin.environment_settings(actor, name).environment
    current = {field: getattr(found, field) for field in SettingsForm.base_fields}
    form = SettingsForm.of(request, **current | {"repository_url": found.repository})
    for field in FOR_SITE_ADMINS:
        form.fields[field].disabled = not is_site_admin(actor)
    if form.attempt(partial(actions.update_environment, actor, name)):
        messages.success(request, "The settings are saved.")
        return redirect("environment", name)
    secret_form = WebhookSecretForm.of(request, **{"Secrets made so far": admin.webhook_secrets_made(found)})
    hook_url = settings.RL_PUBLIC_URL + reverse("git_webhook", args=[name])
    context = {"form": form, "secret_form": secret_form, "environment": found, "hook_url": hook_url}
    return show_once(
        request,
        secret_form,
        partial(actions.rotate_webhook_secret, actor, name),
        lambda secret: render_forms(request, "admin/environment.html", context | {"secret": secret}),
    )

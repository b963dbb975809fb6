"""An environment's git host."""

from functools import partial

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from changesets.access.actor import Actor
from changesets.actions import hosts as actions
from changesets.hosts.registry import KINDS
from changesets.models import GitHost
from changesets.queries import admin
from console.doctor.git_host import git_host as observe
from console.views.admin.removal import remove
from console.views.forms import password_field, render_forms
from console.views.page import page
from console.views.stale import EditForm, seal


class HostForm(EditForm):
    kind = forms.ChoiceField(choices=[(kind, client.label) for kind, client in KINDS.items()], widget=forms.RadioSelect)
    url = forms.CharField(
        label="Address",
        required=False,
        help_text="Of its pages, such as https://git.example.com. Leave it empty for github.com or gitlab.com.",
    )
    project = forms.CharField(
        help_text="OWNER/NAME, as in the address of its page. It is this environment’s repository."
    )
    token = password_field(
        "Token", "new-password", help_text="Of a user who may write to the project. It is never shown again."
    )
    comment_group = forms.ChoiceField(
        label="The comment may show",
        required=False,
        help_text="Everyone who can read a pull request then reads that group’s findings and data changes.",
    )


@page
def git_host(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    environment, do = admin.environment_settings(actor, name).environment, request.POST.get("do")
    host = actions.host_of(environment)
    stored = {key: value or "" for key, value in actions.host_facts(host or GitHost()).items()}
    at_stake = {"Address": stored["url"], "Project": stored["project"]}
    if do == "remove":
        remove(request, partial(actions.remove_host, actor, name), actions.REMOVED, at_stake if host else {})
        return redirect("git_host", name)

    form = HostForm.of(request, **stored, **{"Tokens given so far": admin.host_tokens_given(environment)})
    views = [(group.name, f"What the group {group.name} may see") for group in admin.groups(actor)]
    form.offer("comment_group", views, "States and fixed sentences alone")
    if host:
        form.fields["token"].required = False
        form.fields["token"].help_text = "Leave it empty to keep the stored one. A new kind or address needs it again."
    if form.attempt(partial(actions.set_host, actor, name)):
        messages.success(request, "The git host is saved. Test it, to see what its branch requires.")
        return redirect("git_host", name)
    context = {
        "environment": environment,
        "host": host,
        "form": form,
        "seen": seal(at_stake),
        "hook_url": settings.RL_PUBLIC_URL + reverse("git_webhook", args=[name]),
        "checks": list(observe(actions.start_test(actor, name))) if do == "test" and host else None,
    }
    return render_forms(request, "admin/git_host.html", context)

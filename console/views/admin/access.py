"""Who holds which role and which grants in an environment."""

from functools import partial

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from changesets.actions import environments as actions
from changesets.actor import Actor
from changesets.models import Role
from changesets.queries import admin
from console.views.forms import Form, render_forms
from console.views.page import page, reporting


class RoleForm(Form):
    do = "give_role"
    holder = forms.ChoiceField(label="Who")
    role = forms.ChoiceField(choices=Role.choices)


class GrantForm(Form):
    do = "grant"
    group = forms.ChoiceField()
    pattern = forms.CharField(label="Tables", widget=forms.TextInput({"placeholder": "raw.*"}))


@page
def access(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    current, groups, sent = admin.environment_settings(actor, name), admin.groups(actor), request.POST
    holders = [
        ("Groups", [(f"group:{group.name}", group.name) for group in groups]),
        ("People", [(f"user:{user.username}", user.username) for user in admin.people(actor) if user.is_active]),
    ]
    role_form = RoleForm.of(request).offer("holder", holders, "Choose…")
    grant_form = GrantForm.of(request).offer("group", groups, "Choose…")
    if role_form.attempt(partial(_set_role, actor, name)):
        messages.success(request, "The role is given.")
    elif grant_form.attempt(partial(actions.add_grant, actor, name)):
        messages.success(request, "The grant is added.")
    elif sent.get("do") == "take_role":
        with reporting(request, "The role is taken away."):
            _set_role(actor, name, sent.get("holder", ""), None)
    elif sent.get("do") == "revoke":
        with reporting(request, "The grant is revoked."):
            actions.remove_grant(actor, name, sent.get("group", ""), sent.get("pattern", ""))
    else:
        context = {"environment": current.environment, "current": current, "role_form": role_form}
        return render_forms(request, "admin/access.html", context | {"grant_form": grant_form})
    return redirect("access", name)


def _set_role(actor: Actor, environment: str, holder: str, role: str | None) -> bool:
    kind, _, name = holder.partition(":")
    actions.set_role(actor, environment, role, user=name * (kind == "user"), group=name * (kind == "group"))
    return True

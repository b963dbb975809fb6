"""Who holds which role and which grants in an environment."""

from functools import partial

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from changesets.access.actor import Actor
from changesets.actions import environments as actions
from changesets.models import Membership, Role
from changesets.queries import admin
from console.views.admin.removal import remove
from console.views.forms import Form, render_forms
from console.views.page import page
from console.views.stale import EditForm, seal


class RoleForm(EditForm):
    do = "give_role"
    holder = forms.ChoiceField(label="Who")
    role = forms.ChoiceField(choices=Role.choices)

    def would_undo(self, name: str) -> bool:
        return name == _label(self.data.get("holder", "")) and self.stored[name] != self.data.get("role")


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
    roles = {_label(_holder(held)): held.role for held in current.memberships}
    without_role = {_label(holder): "" for _, choices in holders for holder, _ in choices}
    role_form = RoleForm.of(request, **without_role | roles).offer("holder", holders, "Choose…")
    grant_form = GrantForm.of(request).offer("group", groups, "Choose…")
    if role_form.attempt(partial(_set_role, actor, name)):
        messages.success(request, "The role is given.")
    elif grant_form.attempt(partial(actions.add_grant, actor, name)):
        messages.success(request, "The grant is added.")
    elif sent.get("do") == "take_role":
        remove(request, partial(_set_role, actor, name, sent.get("holder", ""), None), "The role is taken away.", roles)
    elif sent.get("do") == "revoke":
        revoke = partial(actions.remove_grant, actor, name, sent.get("group", ""), sent.get("pattern", ""))
        remove(request, revoke, "The grant is revoked.")
    else:
        rows = [(held, _holder(held), seal({_label(_holder(held)): held.role})) for held in current.memberships]
        context = {"environment": current.environment, "current": current, "roles": rows, "role_form": role_form}
        return render_forms(request, "admin/access.html", context | {"grant_form": grant_form})
    return redirect("access", name)


def _holder(held: Membership) -> str:
    return f"group:{held.group}" if held.group else f"user:{held.user}"


def _label(holder: str) -> str:
    kind, _, name = holder.partition(":")
    return f"Role of the group {name}" if kind == "group" else f"Role of {name}"


def _set_role(actor: Actor, environment: str, holder: str, role: str | None) -> bool:
    kind, _, name = holder.partition(":")
    actions.set_role(actor, environment, role, user=name * (kind == "user"), group=name * (kind == "group"))
    return True

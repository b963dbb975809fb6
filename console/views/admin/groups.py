"""Groups, which hold roles and grants, and which a model may name as its owner."""

from functools import partial

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from changesets.access.actor import Actor
from changesets.access.rights import require_site_admin
from changesets.actions import people as actions
from changesets.queries.groups import Holdings, after_removal, before_removal, holdings
from console.views.admin.removal import remove
from console.views.forms import Form, render_forms
from console.views.page import page
from console.views.stale import seal


class GroupForm(Form):
    name = forms.CharField(label="Name of a new group")


@page
def groups(request: HttpRequest, actor: Actor) -> HttpResponse:
    require_site_admin(actor)
    form = GroupForm.of(request)
    if added := form.attempt(partial(actions.add_group, actor)):
        messages.success(request, f"Added {added.name}. People join it on their own pages, under People.")
    elif request.POST.get("do") == "remove":
        _remove(request, actor, request.POST.get("group", ""))
    else:
        rows = [(each, before_removal(each), seal(_at_stake(each))) for each in holdings(actor).values()]
        return render_forms(request, "admin/groups.html", {"form": form, "groups": rows})
    return redirect("groups")


def _remove(request: HttpRequest, actor: Actor, name: str) -> None:
    held = holdings(actor).get(name)
    remove(
        request,
        partial(actions.remove_group, actor, name),
        lambda waited: f"The group is removed, with its roles and grants. {after_removal(waited)}",
        _at_stake(held) if held else {},
    )


def _at_stake(held: Holdings) -> dict[str, object]:
    waiting = [f"“{change_set.title}”" for change_set in held.waiting]
    return {"Members": held.members, "Roles": held.roles, "Grants": held.grants, "Waiting for its approval": waiting}

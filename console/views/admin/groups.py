"""Groups, which hold roles and grants, and which a model may name as its owner."""

from functools import partial

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from changesets.actions import people as actions
from changesets.actor import Actor
from changesets.queries import admin
from changesets.rights import require_site_admin
from console.views.forms import Form, render_forms
from console.views.page import page, reporting


class GroupForm(Form):
    name = forms.CharField(label="Name of a new group")


@page
def groups(request: HttpRequest, actor: Actor) -> HttpResponse:
    require_site_admin(actor)
    form = GroupForm.of(request)
    if added := form.attempt(partial(actions.add_group, actor)):
        messages.success(request, f"Added {added.name}. People join it on their own pages, under People.")
    elif request.POST.get("do") == "remove":
        with reporting(request, "The group is removed, with its roles and grants."):
            actions.remove_group(actor, request.POST.get("group", ""))
    else:
        return render_forms(request, "admin/groups.html", {"form": form, "groups": admin.groups(actor)})
    return redirect("groups")

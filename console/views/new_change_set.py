"""Proposing a branch."""

from functools import partial

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from changesets.access.actor import Actor
from changesets.access.lookup import find_environment
from changesets.actions.proposing import TITLE_LIMIT, propose
from changesets.errors import Refused
from changesets.queries import admin, files
from console.views.forms import Form, render_forms
from console.views.page import page

RECENT_BRANCHES = 8


class ProposalForm(Form):
    branch = forms.CharField(
        help_text="A branch that has been pushed to the repository.",
        widget=forms.TextInput({"list": "branches", "autocomplete": "off", "autocapitalize": "none"}),
    )
    title = forms.CharField(required=False, max_length=TITLE_LIMIT, help_text="Left empty, the last commit’s subject.")
    description = forms.CharField(required=False, widget=forms.Textarea({"rows": 5}))


@page
def new_change_set(request: HttpRequest, actor: Actor) -> HttpResponse:
    environments = [environment for environment, _ in admin.environments(actor)]
    name = request.POST.get("environment") or request.GET.get("environment")
    if not environments and not name and request.method != "POST":
        return render_forms(request, "new_change_set.html", {})
    environment = environments[0] if environments and not name else find_environment(actor, name or "")
    form, began = ProposalForm.of(request, branch=request.GET.get("branch", "")), timezone.now()
    # Without JavaScript, a branch is picked by a button of the form, which brings the typed text along.
    if picked := request.POST.get("pick"):
        form = ProposalForm(initial=request.POST.dict() | {"branch": picked})
    if change_set := form.attempt(partial(propose, actor, environment.name)):
        if change_set.created_at < began:
            typed = " and ".join(name for name in ("title", "description") if form.cleaned_data[name])
            taken = f" It now has the {typed} that you typed." if typed else ""
            messages.success(request, f"You had already proposed that branch, as this change set.{taken}")
        return redirect("change_set", change_set.pk)
    context = {"form": form, "environment": environment, "environments": environments}
    try:
        branches = files.branches(actor, environment.name)
        context |= {"branches": branches, "recent": branches[:RECENT_BRANCHES]}
    except Refused as unreachable:
        context["unreachable"] = str(unreachable)
    return render_forms(request, "new_change_set.html", context)

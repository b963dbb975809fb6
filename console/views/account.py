"""One's own roles, grants and password."""

from functools import partial

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from changesets.access.actor import Actor
from changesets.access.rights import grants_of
from changesets.actions.people import set_password
from changesets.queries import admin
from console.views.forms import NewPasswordForm, password_field, render_forms
from console.views.page import page


class OwnPasswordForm(NewPasswordForm):
    current = password_field("Current password", "current-password")
    field_order = ["current"]


@page
def account(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = OwnPasswordForm.of(request)
    if changed := form.attempt(partial(set_password, actor, actor.account.username)):
        update_session_auth_hash(request, changed)
        messages.success(request, "Your password is changed, and your other sessions are signed out.")
        return redirect("account")
    roles = [(each, role, grants_of(actor, each).patterns) for each, role in admin.environments(actor)]
    return render_forms(request, "account/account.html", {"form": form, "roles": roles})

"""Accounts."""

from functools import partial

from django import forms
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from changesets.access.actor import Actor
from changesets.access.rights import require_site_admin
from changesets.actions import people as actions
from changesets.queries import admin
from changesets.storage.matching import holding
from console.views.forms import Filters, Form, NewPasswordForm, password_field, render_forms, search_field
from console.views.page import page
from console.views.paging import page_of
from console.views.stale import EditForm


class PeopleFilters(Filters):
    text = search_field("Username")


class PersonForm(Form):
    email = forms.EmailField(label="E-mail", required=False, help_text="For notices, and for single sign-on.")
    host_login = forms.CharField(
        label="Login on the git host",
        required=False,
        help_text="Pull requests by it become this account’s change sets, and are judged with its grants.",
    )
    groups = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    is_admin = forms.BooleanField(
        label="Admin of the whole server",
        required=False,
        help_text="With this the account joins or leaves the group admins, and so gains or loses its grants.",
    )


class NewPersonForm(PersonForm):
    username = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))
    password = password_field(
        "Password", "new-password", required=False, help_text="At least 10 characters. None for single sign-on."
    )
    is_agent = forms.BooleanField(
        label="Agent",
        required=False,
        help_text="A program that works by token. It may propose and revise, and never submit, approve or apply.",
    )
    field_order = ["username", "email", "password"]


class ChangePersonForm(EditForm, PersonForm):
    is_active = forms.BooleanField(
        label="Active",
        required=False,
        help_text="Clearing this signs the account out, and revokes its tokens for good.",
    )

    def clean(self) -> None:
        # A script may be older than this field.
        if "host_login" not in self.data:
            self.cleaned_data.pop("host_login", None)


class SetPasswordForm(NewPasswordForm):
    do = "password"


@page
def people(request: HttpRequest, actor: Actor) -> HttpResponse:
    require_site_admin(actor)
    filters = PeopleFilters.of(request)
    found = admin.people(actor).filter(holding("username", filters.cleaned_data["text"])) if filters.is_valid() else []
    shown = page_of(request, found, 50)
    rows = [(user, admin.roles_held(user)) for user in shown.rows]
    return render(request, "admin/people.html", {"page": shown, "rows": rows, "filters": filters})


@page
def new_person(request: HttpRequest, actor: Actor) -> HttpResponse:
    require_site_admin(actor)
    form = NewPersonForm.of(request).offer("groups", admin.groups(actor))
    if added := form.attempt(partial(actions.add_user, actor)):
        messages.success(request, f"Added {added.username}. Roles and grants are given under an environment’s Access.")
        return redirect("people")
    return render_forms(request, "admin/new_person.html", {"form": form})


@page
def person(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    require_site_admin(actor)
    user = get_object_or_404(admin.people(actor), pk=number)
    groups = sorted(group.name for group in user.groups.all())
    login = str(getattr(user, "host_login", ""))
    form = ChangePersonForm.of(
        request, email=user.email, host_login=login, groups=groups, is_admin=user.is_superuser, is_active=user.is_active
    ).offer("groups", admin.groups(actor))
    password_form = SetPasswordForm.of(request)
    if saved := form.attempt(partial(actions.update_user, actor, user.username)):
        messages.success(request, " ".join([f"Saved {user.username}.", *admin.side_effects(user, saved)]))
        if saved == actor.user and not saved.is_superuser:
            return redirect("account")
    elif changed := password_form.attempt(partial(actions.set_password, actor, user.username)):
        update_session_auth_hash(request, changed)
        messages.success(request, f"Set the password of {user.username}.")
    else:
        context = {"person": user, "roles": admin.roles_held(user), "form": form, "password_form": password_form}
        return render_forms(request, "admin/person.html", context)
    return redirect("people")

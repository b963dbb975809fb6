"""Accounts."""

from functools import partial

from django import forms
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from changesets.actions import people as actions
from changesets.actor import Actor
from changesets.queries import admin
from changesets.rights import require_site_admin
from console.views.forms import Filters, Form, NewPasswordForm, password_field, render_forms, search_field
from console.views.page import page
from console.views.paging import page_of


class PeopleFilters(Filters):
    text = search_field("Username")


class PersonForm(Form):
    email = forms.EmailField(label="E-mail", required=False, help_text="For notices, and for single sign-on.")
    groups = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    is_admin = forms.BooleanField(label="Admin of the whole server", required=False)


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


class ChangePersonForm(PersonForm):
    is_active = forms.BooleanField(
        label="Active", required=False, help_text="An account that is not active has no role and no working token."
    )


class SetPasswordForm(NewPasswordForm):
    do = "password"


@page
def people(request: HttpRequest, actor: Actor) -> HttpResponse:
    require_site_admin(actor)
    filters = PeopleFilters.of(request)
    found = admin.people(actor).filter(username__icontains=filters.cleaned_data["text"]) if filters.is_valid() else []
    return render(request, "admin/people.html", {"page": page_of(request, found, 50), "filters": filters})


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
    groups = [group.name for group in user.groups.all()]
    form = ChangePersonForm.of(
        request, email=user.email, groups=groups, is_admin=user.is_superuser, is_active=user.is_active
    ).offer("groups", admin.groups(actor))
    password_form = SetPasswordForm.of(request)
    if form.attempt(partial(actions.update_user, actor, user.username)):
        messages.success(request, f"Saved {user.username}.")
    elif changed := password_form.attempt(partial(actions.set_password, actor, user.username)):
        update_session_auth_hash(request, changed)
        messages.success(request, f"Set the password of {user.username}.")
    else:
        context = {"person": user, "form": form, "password_form": password_form}
        return render_forms(request, "admin/person.html", context)
    return redirect("people")

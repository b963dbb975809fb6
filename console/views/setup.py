"""The first run: making the first admin."""

from django import forms
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache

from changesets.actions.people import create_first_admin
from changesets.errors import Forbidden, NotFound
from console.views.errors import refusal_page
from console.views.forms import NewPasswordForm, render_forms
from console.views.setup_link import setup_token


class SetupForm(NewPasswordForm):
    username = forms.CharField(widget=forms.TextInput({"autocomplete": "username", "autofocus": True}))
    email = forms.EmailField(label="E-mail", required=False)
    field_order = ["username", "email"]


@never_cache
def setup(request: HttpRequest, token: str) -> HttpResponse:
    expected = setup_token()
    if expected is None or not constant_time_compare(token, expected):
        return refusal_page(request, NotFound("This set-up link is wrong, or has been used."))
    form = SetupForm.of(request)
    try:
        admin = form.attempt(create_first_admin)
    except Forbidden as too_late:
        return refusal_page(request, too_late)
    if admin is None:
        return render_forms(request, "setup.html", {"form": form})
    login(request, admin, backend="django.contrib.auth.backends.ModelBackend")
    return redirect("new_environment")

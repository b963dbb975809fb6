"""Forms that make a secret, which is shown once. No reload, and no second press, makes another."""

import secrets
from collections.abc import Callable
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.crypto import salted_hmac

from console.views.forms import Form

SENT_BEFORE = "That form was sent before, so nothing more was made. A secret is shown only once."
_REMEMBERED = 50
_COOKIE_SECONDS = 120


class SecretForm(Form):
    # Tells one drawing of the form from the next. A script sends none.
    once = forms.CharField(required=False, max_length=64, initial=secrets.token_urlsafe, widget=forms.HiddenInput)

    def clean(self) -> None:
        self.cleaned_data.pop("once", None)


def show_once(
    request: HttpRequest, form: SecretForm, make: Callable[..., str], draw: Callable[[str], HttpResponse]
) -> HttpResponse:
    """`make` is given the form's values, and returns the secret, or "" for none. `draw` is given the one to show."""
    once, spent = form.data.get("once"), request.session.get("spent_forms", [])
    if once in spent:
        messages.info(request, SENT_BEFORE)
        return HttpResponseRedirect(request.path)
    # The secret crosses the redirect in a cookie, since a session would put it in the database.
    cookie = "made-" + salted_hmac("made", f"{request.session.session_key} {request.path}").hexdigest()[:16]
    if (secret := form.attempt(make)) is None:
        response = draw(request.get_signed_cookie(cookie, "", max_age=_COOKIE_SECONDS) or "")
        if cookie in request.COOKIES:
            response.delete_cookie(cookie, request.path)
        return response
    if secret and not once:
        return draw(secret)
    if once:
        request.session["spent_forms"] = [once, *spent][:_REMEMBERED]
    response = HttpResponseRedirect(request.path)
    if secret:
        safely: dict[str, Any] = {"secure": settings.SESSION_COOKIE_SECURE, "httponly": True, "samesite": "Strict"}
        response.set_signed_cookie(cookie, secret, max_age=_COOKIE_SECONDS, path=request.path, **safely)
    return response

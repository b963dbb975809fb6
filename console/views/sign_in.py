"""Signing in and out."""

from django.conf import settings
from django.contrib.auth import login, logout
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from changesets.actions import sign_in as actions
from changesets.errors import Refused
from console.views.page import next_url
from console.views.setup_link import setup_token
from console.views.sign_in_form import SignInForm
from console.views.unsent import render_unsent, unsent_in


@never_cache
def sign_in(request: HttpRequest) -> HttpResponse:
    form, status = SignInForm.of(request), 200
    if form.is_valid():
        try:
            login(request, actions.sign_in(**form.cleaned_data, address=request.META.get("REMOTE_ADDR", "")))
        except Refused as refusal:
            form.add_error(None, str(refusal))
            status = 429 if isinstance(refusal, actions.Throttled) else 400
    if unsent := unsent_in(request):
        return render_unsent(request, unsent, form, status)
    if request.user.is_authenticated and not form.errors:
        return HttpResponseRedirect(next_url(request))
    context = {"form": form, "next": next_url(request), "oidc": settings.OIDC_ENABLED, "is_new": bool(setup_token())}
    return render(request, "sign_in.html", context, status=status)


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    logout(request)
    return redirect("sign_in")

"""API tokens: one's own, and for an admin everyone's."""

from datetime import timedelta

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils import timezone

from changesets.access.actor import Actor
from changesets.access.lookup import find_user
from changesets.access.rights import FOR_PEOPLE
from changesets.actions.tokens import DEFAULT_SCOPES, issue_token, revoke_token
from changesets.models import TokenScope
from changesets.queries import admin
from console.views.forms import render_forms
from console.views.page import page, reporting
from console.views.paging import page_of, whole_number
from console.views.secret import SecretForm, show_once

LIFETIMES = {"30": "In 30 days", "90": "In 90 days", "365": "In a year", "0": "Never"}


class TokenForm(SecretForm):
    username = forms.ChoiceField(label="Account")
    name = forms.CharField(widget=forms.TextInput({"placeholder": "What it is for"}))
    days = forms.TypedChoiceField(label="Expires", choices=LIFETIMES, coerce=int, initial="90")
    environment = forms.ChoiceField(required=False)
    scopes = forms.MultipleChoiceField(
        label="Besides reading, it may",
        required=False,
        choices=[(scope.value, scope.label) for scope in TokenScope if scope != TokenScope.READ],
        initial=[scope.value for scope in DEFAULT_SCOPES],
        widget=forms.CheckboxSelectMultiple,
        help_text="Only within its account’s roles. An agent’s token never submits, approves, applies or administers.",
    )


@page
def tokens(request: HttpRequest, actor: Actor, everyones: bool = False) -> HttpResponse:
    found = admin.tokens(actor, everyones=everyones)
    if request.POST.get("do") == "revoke":
        with reporting(request, "The token is revoked."):
            revoke_token(actor, whole_number(request.POST.get("token")) or 0)
        return HttpResponseRedirect(request.path)

    def issue(name: str, days: int, environment: str, scopes: list[str], username: str = "") -> str:
        owner = Actor(find_user(username)) if username else actor
        possible = [scope for scope in scopes if not (owner.is_agent and scope in FOR_PEOPLE)]
        expires_at = timezone.now() + timedelta(days=days) if days else None
        return issue_token(actor, owner.account.username, name, possible, expires_at, environment or None)[1]

    def draw(secret: str) -> HttpResponse:
        context = {
            "form": _prepared(TokenForm(), actor, everyones) if secret else form,
            "secret": secret,
            "page": page_of(request, found, 50),
            "everyones": everyones,
            "public_url": settings.RL_PUBLIC_URL,
        }
        return render_forms(request, "admin/tokens.html" if everyones else "account/tokens.html", context)

    form = _prepared(TokenForm.of(request), actor, everyones)
    return show_once(request, form, issue, draw)


def _prepared(form: TokenForm, actor: Actor, everyones: bool) -> TokenForm:
    if everyones:
        form.offer("username", admin.people(actor).filter(is_active=True), "Choose…")
    else:
        del form.fields["username"]
    return form.offer("environment", [environment for environment, _ in admin.environments(actor)], "Any")

"""Text that was sent after its session or its form had expired. It travels in the page until it can be sent again."""

from dataclasses import dataclass

from django import forms
from django.conf import settings
from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers

from console.views.sign_in_form import SignInForm

# The fields that people type into on a change set's pages. No other form is carried, since it may hold a secret.
_TYPED = {
    "text": "The file",
    "message": "Commit message",
    "title": "Title",
    "description": "Description",
    "body": "Comment",
}
_PAGES = "/change-sets/"
_SALT = "unsent"


@dataclass(frozen=True)
class Unsent:
    url: str
    fields: dict[str, str]

    @property
    def typed(self) -> list[tuple[str, str]]:
        """Each text with its label."""
        return [(label, self.fields[name]) for name, label in _TYPED.items() if self.fields.get(name, "").strip()]

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return list(self.fields.items())

    @property
    def packed(self) -> str:
        return signing.dumps([self.url, self.fields], salt=_SALT, compress=True)


def unsent_in(request: HttpRequest) -> Unsent | None:
    """Only from this server's own pages: another site must not get its form offered for sending."""
    ours = (f"{request.scheme}://{request.get_host()}", *settings.CSRF_TRUSTED_ORIGINS)
    if request.method != "POST" or request.headers.get("Origin") not in ours:
        return None
    if request.path.startswith(_PAGES):
        fields = {name: request.POST.get(name, "") for name in request.POST if name != "csrfmiddlewaretoken"}
        unsent = Unsent(request.get_full_path(), fields)
        return unsent if unsent.typed else None
    try:
        return Unsent(*signing.loads(request.POST.get("unsent", ""), salt=_SALT))
    except signing.BadSignature:
        return None


def render_unsent(
    request: HttpRequest, unsent: Unsent, form: forms.Form | None = None, status: int = 403
) -> HttpResponse:
    """With the sign-in form, or for who is signed in, a button that sends it again."""
    context = {"unsent": unsent, "form": form or SignInForm(), "oidc": settings.OIDC_ENABLED}
    response = render(request, "unsent.html", context, status=status)
    add_never_cache_headers(response)
    return response

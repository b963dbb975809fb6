"""What every page behind the sign-in shares."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps

from django.contrib import messages
from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase
from django.utils.cache import add_never_cache_headers
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRefresh

from changesets.access.actor import Actor
from changesets.errors import Forbidden, NotFound, Refused
from console.views.errors import refusal_page
from console.views.unsent import render_unsent, unsent_in
from gates.errors import PlainError

View = Callable[..., HttpResponseBase]


def page(view: View) -> View:
    """The view is given who is asking, after the request. A refusal that it leaves uncaught becomes a page."""

    @require_http_methods(["GET", "HEAD", "POST"])
    @wraps(view)
    def signed_in(request: HttpRequest, **parts: object) -> HttpResponseBase:
        if not isinstance(request.user, User):
            if unsent := unsent_in(request):
                return render_unsent(request, unsent)
            return HttpResponseClientRefresh() if is_htmx(request) else redirect_to_login(request.get_full_path())
        try:
            response = view(request, Actor(request.user), **parts)
        except PlainError as error:
            response = refusal_page(request, error)
        # The Back button must show neither an old verdict nor a secret.
        add_never_cache_headers(response)
        return response

    return signed_in


def is_htmx(request: HttpRequest) -> bool:
    return bool(getattr(request, "htmx", False))


@contextmanager
def reporting(request: HttpRequest, done: str, refused: str = "") -> Iterator[None]:
    """Says on the next page how a button's action went. A forged request gets its 403 or 404 instead."""
    try:
        yield
    except (Forbidden, NotFound):
        raise
    except Refused as refusal:
        messages.error(request, f"{refused} {refusal}".strip())
    else:
        messages.success(request, done)


def next_url(request: HttpRequest, otherwise: str = "/") -> str:
    """Where the form asked to go afterwards, if that is on this server."""
    url = request.POST.get("next") or request.GET.get("next") or ""
    is_local = url.startswith("/") and url.isprintable() and url_has_allowed_host_and_scheme(url, None)
    return url if is_local and len(url) < 2000 else otherwise

"""Pages for requests that cannot be served. Each says why in a sentence."""

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from changesets.errors import Forbidden, Invalid, NotFound
from console.views.unsent import render_unsent, unsent_in
from gates.errors import PlainError


def error_page(request: HttpRequest | None, status: int, heading: str, sentence: str, icon: str) -> HttpResponse:
    context = {"heading": heading, "sentence": sentence, "icon": icon, "unsent": request and unsent_in(request)}
    return HttpResponse(render_to_string("error.html", context, request), status=status)


def refusal_page(request: HttpRequest, error: PlainError) -> HttpResponse:
    if isinstance(error, NotFound):
        return error_page(request, 404, "Not found", str(error), "search")
    if isinstance(error, Forbidden):
        return error_page(request, 403, "You may not do that", str(error), "lock")
    return error_page(request, 400 if isinstance(error, Invalid) else 409, "That cannot be done", str(error), "warning")


def bad_request(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    sentence = "The request was malformed, too large, or meant for another host name, so nothing was changed."
    # No request: a refused host or body would raise again as the frame is drawn.
    return error_page(None, 400, "That request could not be read", sentence, "unreadable")


def forbidden(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return refusal_page(request, Forbidden("Your account lacks the role that this needs, which an admin can give."))


def not_found(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return refusal_page(request, NotFound("There is nothing at this address."))


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    # Signing in again, in any tab, expires the forms of all the others.
    if unsent := unsent_in(request):
        return render_unsent(request, unsent)
    sentence = "Nothing was changed: go back, reload the page, and send the form again with cookies allowed."
    return error_page(request, 403, "That form has expired", sentence, "waiting")


def server_error(request: HttpRequest) -> HttpResponse:
    sentence = "The fault is the server's and is in its log; trying again may work."
    # No request: the frame reads the database, which may be what failed.
    return error_page(None, 500, "Something went wrong", sentence, "could-not-run")

"""Keeps a form's text and the version that it was based on together.

On Back, and in a duplicated tab, a browser asks for the page anew and puts the typed text into it, but leaves hidden
fields as the server sent them. Only the address comes back with the text, so the version is named there.
"""

from django.http import HttpRequest, HttpResponseRedirect

PIN = "at"


def pinned_url(request: HttpRequest, version: str, **others: str) -> str:
    query = request.GET.copy()
    query.pop("seen", None)
    for name, value in (others | {PIN: version}).items():
        query[name] = value
    return f"{request.path}?{query.urlencode(safe='/')}"


def pin(request: HttpRequest, version: str) -> HttpResponseRedirect | None:
    """Sends a browser on to the address that names the version. Other clients restore no text, and get the page."""
    if request.method == "POST" or request.GET.get(PIN) or "text/html" not in request.headers.get("Accept", ""):
        return None
    return HttpResponseRedirect(pinned_url(request, version))

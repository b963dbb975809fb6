"""Pages that follow a run. They poll only while it lasts, and are redrawn only when something has moved."""

import hashlib
from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def render_live(
    request: HttpRequest, template: str, context: Callable[[], dict[str, Any]], *, running: bool, shown: object
) -> HttpResponse:
    """`shown` is whatever the page must be redrawn for. Its `repr` must be the same in every process."""
    seen = hashlib.sha256(ascii((running, shown)).encode()).hexdigest()[:16]
    if request.GET.get("seen") == seen and request.headers.get("HX-Request"):
        return HttpResponse(status=204)
    query = request.GET.copy()
    query["seen"] = seen
    poll_url = f"{request.path}?{query.urlencode()}" if running else None
    return render(request, template, {**context(), "poll_url": poll_url})

"""Pages that follow a run. They poll only while it lasts, and are redrawn only when something has moved."""

import hashlib
from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.views.page import is_htmx


def render_live(
    request: HttpRequest,
    template: str,
    context: Callable[[], dict[str, Any]],
    *,
    running: bool,
    shown: object,
    path: str = "",
    status: int = 200,
) -> HttpResponse:
    """The template has a `#live` element, with `parts/poll.html` in it.

    `shown` is whatever it must be redrawn for, and its `repr` must be the same in every process.
    """
    seen = hashlib.sha256(ascii((running, shown)).encode()).hexdigest()[:16]
    if request.GET.get("seen") == seen and is_htmx(request):
        return HttpResponse(status=204)
    query = request.GET.copy()
    query["seen"] = seen
    poll_url = f"{path or request.path}?{query.urlencode()}" if running else None
    return render(request, template, {**context(), "is_live": True, "poll_url": poll_url}, status=status)

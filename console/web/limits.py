"""How much, and how often, one client may send."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from console.web.refusal import refuse

View = Callable[[HttpRequest], HttpResponse]

UPLOAD_ROUTES = "/api/v1/environments/"


def client_address(view: View) -> View:
    """Behind proxies, REMOTE_ADDR becomes the address that the outermost saw. What a client itself wrote is ignored."""

    def middleware(request: HttpRequest) -> HttpResponse:
        hops = [hop.strip() for hop in request.headers.get("X-Forwarded-For", "").split(",") if hop.strip()]
        if 0 < settings.RL_PROXIES <= len(hops):
            request.META["REMOTE_ADDR"] = hops[-settings.RL_PROXIES]
        return view(request)

    return middleware


def limit_size(view: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        uploading = request.path.startswith(UPLOAD_ROUTES)
        limit = settings.RL_UPLOAD_BYTES if uploading else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        length = str(request.META.get("CONTENT_LENGTH", ""))
        if length.isascii() and length.isdigit() and (len(length) > 18 or int(length) > limit):
            return refuse(request, 413, "too_large", f"The request is over the limit of {limit // 1024**2} MB.")
        return view(request)

    return middleware


class LimitRate:
    """Counts each address's requests in this process, a minute at a time. It needs no service, and no write."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()
        self._ends = 0.0

    def __call__(self, request: HttpRequest) -> HttpResponse:
        wait = self._count(request.META.get("REMOTE_ADDR", "")) if settings.RL_REQUESTS_PER_MINUTE else 0
        if not wait:
            return self._view(request)
        response = refuse(request, 429, "too_many_requests", f"Too many requests: try again in {wait} s.")
        response["Retry-After"] = str(wait)
        return response

    def _count(self, address: str) -> int:
        """The seconds to wait, or 0."""
        with self._lock:
            now = time.monotonic()
            if now >= self._ends:
                self._counts.clear()
                self._ends = now + 60
            self._counts[address] += 1
            return math.ceil(self._ends - now) if self._counts[address] > settings.RL_REQUESTS_PER_MINUTE else 0

"""One log event and one measurement for each request."""

import logging
import time
from contextlib import suppress

from django.http import HttpRequest, HttpResponse
from prometheus_client import CollectorRegistry, Counter, Histogram

from console.web.limits import View

logger = logging.getLogger("console.requests")

REQUEST_METRICS = CollectorRegistry()
_METHODS = ("GET", "HEAD", "POST", "PUT")
_REQUESTS = Counter("redline_requests", "Requests answered.", ["method", "route", "status"], registry=REQUEST_METRICS)
_SECONDS = Histogram("redline_request_seconds", "Time to answer a request.", ["route"], registry=REQUEST_METRICS)


def observe(view: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        started = time.perf_counter()
        response = view(request)
        seconds = time.perf_counter() - started
        # The pattern, not the path: a path may hold a secret, and there is no end of them.
        route = f"/{request.resolver_match.route}" if request.resolver_match else "none"
        method = request.method if request.method in _METHODS else "other"
        with suppress(OSError):  # the counts live in files, and the disk may be full
            _REQUESTS.labels(method, route, response.status_code).inc()
            _SECONDS.labels(route).observe(seconds)
        fields = {"method": method, "route": route, "status": response.status_code, "ms": round(seconds * 1000)}
        logger.info("Request", extra={"fields": fields | {"address": request.META.get("REMOTE_ADDR")}})
        return response

    return middleware

"""One log event and one measurement for each request."""

import logging
import mmap
import os
import threading
import time
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

from django.http import HttpRequest, HttpResponse
from prometheus_client.core import HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from console.web.limits import View

logger = logging.getLogger("console.requests")

_BOUNDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, float("inf"))
_STATUSES = ("1xx", "2xx", "3xx", "4xx", "5xx")
_ROWS = 256
# A count for each bound, and the sum.
_CELLS = len(_BOUNDS) + 1


class RequestTimes(Collector):
    """In memory that gunicorn's processes inherit and share, with a row for each, so that they need no common lock.

    prometheus_client's own way to do this maps files, which crashes the process when the disk is full.
    """

    def __init__(self) -> None:
        self._width = len(_STATUSES) * _CELLS
        self._cells = memoryview(mmap.mmap(-1, 8 * _ROWS * self._width)).cast("d")
        self._lock = threading.Lock()

    def add(self, status: int, seconds: float) -> None:
        start = os.getpid() % _ROWS * self._width + (status // 100 - 1) * _CELLS
        with self._lock:
            self._cells[start + bisect_left(_BOUNDS, seconds)] += 1
            self._cells[start + _CELLS - 1] += seconds

    def collect(self) -> Iterator[Metric]:
        metric = HistogramMetricFamily("redline_request_seconds", "Time to answer a request.", labels=["status"])
        bounds = [*map(str, _BOUNDS[:-1]), "+Inf"]
        for index, status in enumerate(_STATUSES):
            *counts, seconds = (sum(self._cells[index * _CELLS + cell :: self._width]) for cell in range(_CELLS))
            metric.add_metric([status], list(zip(bounds, accumulate(counts), strict=True)), seconds)
        yield metric


REQUEST_TIMES = RequestTimes()


def observe(view: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        started = time.perf_counter()
        response = view(request)
        seconds = time.perf_counter() - started
        REQUEST_TIMES.add(response.status_code, seconds)
        fields = {
            "method": request.method,
            # The pattern, since a path may hold a secret.
            "route": request.resolver_match and f"/{request.resolver_match.route}",
            "status": response.status_code,
            "ms": round(seconds * 1000),
            "address": request.META.get("REMOTE_ADDR"),
        }
        # Pages and `rl gates --wait` poll, which would drown the rest.
        is_read = request.method in ("GET", "HEAD") and response.status_code < 400
        logger.log(logging.DEBUG if is_read else logging.INFO, "Request", extra={"fields": fields})
        return response

    return middleware

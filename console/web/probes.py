"""Health, readiness and metrics. They are answered ahead of the checks on host and scheme, which probes fail."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from hmac import compare_digest
from typing import Any

from django.conf import settings
from django.db import Error as DatabaseError
from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, JsonResponse
from django.utils import timezone
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from changesets.access.rights import is_site_admin
from changesets.actions.tokens import authenticate_token
from changesets.models import ChangeSet, Environment, Notice, Resource
from console.broker.config import CONTROL_QUEUE
from console.broker.consume import queue_lengths
from console.celery import app
from console.web.limits import View
from console.web.observe import REQUEST_TIMES
from console.web.outage import DATABASE_DOWN
from console.web.refusal import problem
from gates.errors import PlainError
from gates.models import PlaneRecord, Run, WorkerRecord
from gates.release import RELEASE
from gates.runs.leases import has_live_worker
from gates.runs.messages import plane_queue


def health(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"status": "ok"})


def readiness(request: HttpRequest) -> HttpResponse:
    """Workers are reported and not required: without them the pages still work, and runs wait."""
    parts = {"database": False, "broker": False, "workers": False}
    with suppress(DatabaseError):
        parts |= {"workers": has_live_worker(), "database": True}
    with suppress(PlainError):
        parts["broker"] = bool(queue_lengths(app, [CONTROL_QUEUE]))
    ready = parts["database"] and parts["broker"]
    return JsonResponse({"status": "ok" if ready else "unavailable", **parts}, status=200 if ready else 503)


def metrics(request: HttpRequest) -> HttpResponse:
    registry = CollectorRegistry()
    registry.register(_State())
    registry.register(REQUEST_TIMES)
    try:
        if not _may_scrape(request.headers.get("Authorization", "").removeprefix("Bearer ")):
            return problem(401, "unauthorized", "Send RL_METRICS_TOKEN, or a site admin's token, as a bearer token.")
        return HttpResponse(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)
    except DatabaseError:
        return problem(503, "unavailable", DATABASE_DOWN)


PROBES = {"/healthz": health, "/readyz": readiness, "/metrics": metrics}


def answer_probes(view: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        probe = PROBES.get(request.path.rstrip("/"))
        if probe is None:
            return view(request)
        return probe(request) if request.method in ("GET", "HEAD") else HttpResponseNotAllowed(["GET", "HEAD"])

    return middleware


def _may_scrape(secret: str) -> bool:
    if settings.RL_METRICS_TOKEN and compare_digest(secret.encode(), settings.RL_METRICS_TOKEN.encode()):
        return True
    actor = authenticate_token(secret)
    return actor is not None and is_site_admin(actor)


class _State(Collector):
    """Read from the database at each scrape, so every web process gives the same figures."""

    def collect(self) -> Iterator[Metric]:
        now, environments = timezone.now(), list(Environment.objects.all())
        by_state = ChangeSet.objects.values_list("environment__name", "state").annotate(Count("pk"))
        runs = Run.objects.values_list("environment", "stage", "outcome").annotate(Count("pk"))
        oldest = Run.objects.filter(stage__in=Run.UNDER_WAY).aggregate(at=Min("created_at"))["at"] or now
        warned = Resource.objects.filter(outcome__in=Resource.WARNINGS).order_by()
        yield _gauge("info", "The release.", ["release"], [(RELEASE, 1)])
        yield _gauge("change_sets", "Change sets.", ["environment", "state"], by_state)
        yield _gauge("runs", "Runs of the gates.", ["environment", "stage", "outcome"], runs)
        yield _gauge("oldest_run_seconds", "Age of the oldest unfinished run.", [], [((now - oldest).total_seconds(),)])
        warnings = warned.values_list("environment__name").annotate(Count("pk"))
        yield _gauge("warnings", "Warnings on direct pushes.", ["environment"], warnings)
        yield _gauge("notices", "Notices.", ["state"], Notice.objects.values_list("state").annotate(Count("pk")))
        yield _gauge("workers", "Workers that report.", [], [(sum(w.is_alive for w in WorkerRecord.objects.all()),)])
        planes = [(plane.environment, plane.is_alive) for plane in PlaneRecord.objects.all()]
        yield _gauge("plane_up", "Whether the plane reports.", ["environment"], planes)
        synced = [(each.name, not each.sync_error) for each in environments]
        yield _gauge("sync_ok", "Whether the last sync worked.", ["environment"], synced)
        lengths: dict[str, int] = {}
        with suppress(PlainError):
            lengths = queue_lengths(app, [CONTROL_QUEUE, *(plane_queue(each.name) for each in environments)])
        yield _gauge("broker_up", "Whether the broker answers.", [], [(bool(lengths),)])
        yield _gauge("queue_messages", "Messages that wait.", ["queue"], lengths.items())


def _gauge(name: str, meaning: str, labels: list[str], rows: Iterable[Sequence[Any]]) -> Metric:
    gauge = GaugeMetricFamily(f"redline_{name}", meaning, labels=labels)
    for *values, amount in rows:
        gauge.add_metric(values, float(amount))
    return gauge

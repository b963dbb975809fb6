"""The threads that run beside a Celery worker. Any number of processes may run them."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from typing import Self

from django.db import close_old_connections, connection
from django.utils import timezone

from changesets.access.lookup import mirror_of
from changesets.judging import direct, examples, holding, scan, sweep, worker
from changesets.models import AuditEvent, Environment
from changesets.notices.delivery import deliver_due
from changesets.pulls import delivery, listing
from changesets.storage.writing import locked, mark_moved
from changesets.syncing import sync
from gates.errors import PlainError, class_and_place
from gates.models import WorkerRecord
from gates.release import RELEASE
from gates.runs import leases
from gates.runs.planes import embedded
from gates.sandbox.pool import STATIC

logger = logging.getLogger(__name__)

_SCAN_AGAIN_SECONDS = 30


class BackgroundThreads:
    """Each duty has its own thread, so that a git host or mail server that hangs holds up nothing else."""

    def __init__(self) -> None:
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._threads: list[threading.Thread] = []
        self._syncs: dict[int, threading.Thread] = {}
        self._listings: dict[int, threading.Thread] = {}
        self._deliveries: dict[int, threading.Thread] = {}
        self._scan_after: dict[tuple[int, str], float] = {}

    def __enter__(self) -> Self:
        STATIC.warm()
        worker.stopping.clear()
        duties: list[tuple[Callable[[], object], float]] = [
            (self._report, 2),
            (self._sweep, 0.5),
            (holding.cancel_unwanted, 0.2),
            (self._keep_planes_warm, 2),
            (self._start_syncs, 0.5),
            (self._start_listings, 0.5),
            (self._start_deliveries, 0.5),
            (self._scan, 0.5),
            (examples.search_next, 0.5),
            (deliver_due, 1),
            (self._tidy, 600),
        ]
        self._threads = [_start(self._repeat, duty, seconds) for duty, seconds in duties]
        return self

    def __exit__(self, *exception: object) -> None:
        worker.stopping.set()
        for thread in self._threads:
            thread.join(1)
        _attempt(lambda: leases.release(worker.in_hand.copy()))
        _attempt(lambda: WorkerRecord.objects.filter(name=self._name).delete())
        embedded.keep_only(set())

    def _repeat(self, duty: Callable[[], object], seconds: float) -> None:
        while not worker.stopping.is_set():
            worker.stopping.wait(seconds if _attempt(duty) else max(min(seconds, 60), 2))

    def _report(self) -> None:
        leases.renew(worker.in_hand.copy())
        if not WorkerRecord.objects.filter(name=self._name).update(seen_at=timezone.now()):
            WorkerRecord.objects.create(name=self._name, release=RELEASE, seen_at=timezone.now())

    def _sweep(self) -> None:
        sweep.drop_unwanted_runs()
        sweep.recover_runs()
        if leases.queued().exists():
            _start(_attempt, worker.work)
        sweep.follow_moved_inputs()

    def _keep_planes_warm(self) -> None:
        environments = list(Environment.objects.exclude(plane_file=""))
        embedded.keep_only({environment.name for environment in environments})
        for environment in environments:
            worker.load_plane(environment)

    def _start_syncs(self) -> None:
        for environment in sync.take_due(_busy(self._syncs)):
            self._syncs[environment.pk] = _start(_attempt, sync.sync, environment)

    def _start_listings(self) -> None:
        for host in listing.take_due(_busy(self._listings)):
            self._listings[host.pk] = _start(_attempt, listing.refresh, host)

    def _start_deliveries(self) -> None:
        began, latest = time.thread_time(), _latest_event()
        for host in delivery.with_work(_busy(self._deliveries)):
            self._deliveries[host.pk] = _start(_attempt, delivery.deliver, host)
        # The look grows with the open pull requests. While nothing happens, it gets at most a tenth of a core.
        until = time.monotonic() + 9 * (time.thread_time() - began)
        while time.monotonic() < until and _latest_event() == latest and not worker.stopping.wait(0.2):
            pass

    def _scan(self) -> None:
        for environment in sweep.unscanned():
            key = (environment.pk, environment.tip)
            if time.monotonic() >= self._scan_after.get(key, 0):
                try:
                    scan.scan(environment)
                except PlainError as error:
                    logger.warning("The branch of %s could not be read: %s", environment.name, error)
                    self._scan_after[key] = time.monotonic() + _SCAN_AGAIN_SECONDS

    def _tidy(self) -> None:
        sweep.prune()
        for environment in Environment.objects.all():
            # For what moves unannounced: a new release, a pass cut short, the age of a Metabase snapshot.
            with locked(environment.pk) as environment:
                mark_moved(environment)
                direct.judge_again(environment, faults_too=True)
            mirror_of(environment).tidy()


def _latest_event() -> int | None:
    return AuditEvent.objects.values_list("pk", flat=True).last()


def _busy(threads: dict[int, threading.Thread]) -> list[int]:
    return [key for key, thread in threads.items() if thread.is_alive()]


def _attempt(duty: Callable[..., object], *arguments: object) -> bool:
    try:
        duty(*arguments)
    except Exception as error:
        logger.error("A background duty failed, and will be tried again: %s", class_and_place(error))
        # After an outage the connection is dead, and Django only looks between requests.
        close_old_connections()
        return False
    return True


def _start(target: Callable[..., object], *arguments: object) -> threading.Thread:
    def run() -> None:
        try:
            target(*arguments)
        finally:
            connection.close()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread

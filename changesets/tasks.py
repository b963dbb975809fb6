"""What the control plane's workers take from the broker."""

from collections.abc import Iterator
from contextlib import contextmanager

from celery import shared_task
from celery.signals import worker_shutting_down
from django.db import close_old_connections

from changesets.judging import results, worker
from changesets.models import Environment
from gates.common.serial import from_json
from gates.runs import leases
from gates.runs.messages import PLANE_ANNOUNCEMENT, PLANE_ANSWER, WAKE, Announcement, Answer


@shared_task(name=WAKE)
def wake() -> None:
    with _live_connection():
        worker.work()


@shared_task(name=PLANE_ANSWER)
def plane_answered(message: object) -> None:
    with _live_connection():
        results.take_answer(from_json(Answer, message))
        worker.work()


@shared_task(name=PLANE_ANNOUNCEMENT)
def plane_announced(message: object) -> None:
    announcement = from_json(Announcement, message)
    with _live_connection():
        environment = Environment.objects.filter(name=announcement.environment, plane_file="").first()
        if environment:
            leases.renew(announcement.holding, environment.name)
            worker.cancel_on_plane(announcement)
            worker.note_plane(environment, announcement.info, announcement.started_at)


@worker_shutting_down.connect
def take_no_more_runs(**_: object) -> None:
    worker.stopping.set()


@contextmanager
def _live_connection() -> Iterator[None]:
    close_old_connections()
    try:
        yield
    finally:
        close_old_connections()

"""What goes through the broker. Any message may be lost, late or repeated: a run's row is what counts."""

import logging
from dataclasses import dataclass
from datetime import datetime

from celery import Celery

from gates.common.serial import to_json
from gates.plane.job import PlaneInfo, PlaneJob, PlaneOutcome

logger = logging.getLogger(__name__)

WAKE = "redline.wake"
PLANE_RUN = "redline.plane.run"
PLANE_CANCEL = "redline.plane.cancel"
PLANE_ANSWER = "redline.plane.answer"
PLANE_ANNOUNCEMENT = "redline.plane.announcement"


@dataclass(frozen=True)
class Order:
    run: int
    attempt: int
    jobs: tuple[PlaneJob, ...]
    version: int = 1


@dataclass(frozen=True)
class Announcement:
    environment: str
    info: PlaneInfo
    started_at: datetime
    # The runs and attempts that it has in hand, whose leases this renews.
    holding: tuple[tuple[int, int], ...] = ()
    version: int = 1
    # An earlier release's plane knows no `Cancellation`.
    can_cancel: bool = False


@dataclass(frozen=True)
class Cancellation:
    """The reply to an announcement that holds what nobody waits for."""

    attempts: tuple[tuple[int, int], ...]
    version: int = 1


@dataclass(frozen=True)
class Answer:
    environment: str
    run: int
    attempt: int
    # Of the plane that did the work.
    fingerprint: str
    outcomes: tuple[PlaneOutcome, ...]
    version: int = 1


def plane_queue(environment: str) -> str:
    return f"plane.{environment}"


def send(app: Celery, task: str, message: object = None, queue: str | None = None, expires: int | None = None) -> bool:
    """To the control queue unless another is named. False if the broker did not take it."""
    arguments = [] if message is None else [to_json(message)]
    try:
        app.send_task(task, arguments, queue=queue, expires=expires, argsrepr="(...)", ignore_result=True)
    except Exception as error:
        # Each transport has errors of its own, and their text may hold the broker's password.
        logger.warning("The broker did not take a message (%s).", type(error).__name__)
        return False
    return True

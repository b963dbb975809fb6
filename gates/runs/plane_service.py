"""A plane apart: it takes orders from its own queue, and talks back through the broker alone. No Django in here."""

import logging
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Self

from celery import Celery

from gates.common.serial import from_json
from gates.plane.plane import Plane
from gates.runs.messages import (
    PLANE_ANNOUNCEMENT,
    PLANE_ANSWER,
    PLANE_CANCEL,
    PLANE_RUN,
    Announcement,
    Answer,
    Cancellation,
    Order,
    plane_queue,
    send,
)
from gates.sandbox.cancelling import Cancelled, cancelled_by, stop_if_cancelled

__all__ = ["PlaneService", "plane_queue"]

logger = logging.getLogger(__name__)

ANNOUNCE_SECONDS = 2
_ANSWER_TRIES = 3


class PlaneService:
    """Enter it around a Celery worker on `plane_queue(environment)`.

    The task only hands the order to a thread. An order that waits here is announced, and so is known not to be lost.
    """

    def __init__(self, app: Celery, environment: str, plane: Plane, at_once: int = 2) -> None:
        self._app, self._environment, self._plane = app, environment, plane
        self._started_at = datetime.now(UTC)
        # Each with the event that cancels it.
        self._holding: dict[tuple[int, int], threading.Event] = {}
        self._taken: deque[tuple[int, int]] = deque(maxlen=1000)
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._announce_now = threading.Event()
        self._threads = ThreadPoolExecutor(at_once, "plane")

        @app.task(name=PLANE_RUN, shared=False, lazy=False)
        def run_order(message: object) -> None:
            self.take(from_json(Order, message))

        @app.task(name=PLANE_CANCEL, shared=False, lazy=False)
        def cancel_orders(message: object) -> None:
            self.cancel(from_json(Cancellation, message))

    def __enter__(self) -> Self:
        self._plane.warm()
        threading.Thread(target=self._keep_announcing, name="announce", daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self._announce_now.set()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def take(self, order: Order) -> None:
        attempt = (order.run, order.attempt)
        with self._lock:
            if attempt in self._taken or self._stopping.is_set():
                return
            self._taken.append(attempt)
            cancelled = self._holding[attempt] = threading.Event()
            if len(self._holding) > 1:
                # It may supersede one of the others, and the reply says so.
                self._announce_now.set()
        self._threads.submit(self._fill, order, cancelled)

    def cancel(self, cancellation: Cancellation) -> None:
        with self._lock:
            for attempt in self._holding.keys() & cancellation.attempts:
                self._holding[attempt].set()

    def announcement(self) -> Announcement:
        info = self._plane.info()
        with self._lock:
            return Announcement(self._environment, info, self._started_at, tuple(self._holding), can_cancel=True)

    def _fill(self, order: Order, cancelled: threading.Event) -> None:
        try:
            # First, so that a `setup` file edited in mid-run makes this answer stale.
            fingerprint = self._plane.fingerprint()
            with cancelled_by(cancelled):
                stop_if_cancelled()
                outcomes = tuple(self._plane.run(job) for job in order.jobs)
                stop_if_cancelled()
            answer = Answer(self._environment, order.run, order.attempt, fingerprint, outcomes)
            # What a closing plane broke off is no answer: the run is tried again.
            for _ in range(_ANSWER_TRIES):
                if self._stopping.is_set() or send(self._app, PLANE_ANSWER, answer):
                    break
                self._stopping.wait(ANNOUNCE_SECONDS)
        except Cancelled:
            logger.info("Attempt %s of run %s was cancelled: nobody waits for it.", order.attempt, order.run)
        finally:
            with self._lock:
                self._holding.pop((order.run, order.attempt), None)

    def _keep_announcing(self) -> None:
        while not self._stopping.is_set():
            try:
                send(self._app, PLANE_ANNOUNCEMENT, self.announcement(), expires=15 * ANNOUNCE_SECONDS)
            except Exception as error:
                logger.error("The plane could not announce itself (%s).", type(error).__name__)
            self._announce_now.wait(ANNOUNCE_SECONDS)
            self._announce_now.clear()

"""A plane apart: it takes orders from its own queue, and talks back through the broker alone. No Django in here."""

import logging
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Self

from celery import Celery

from gates.messages import PLANE_ANNOUNCEMENT, PLANE_ANSWER, PLANE_RUN, Announcement, Answer, Order, plane_queue, send
from gates.plane.plane import Plane
from gates.serial import from_json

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
        self._holding: set[tuple[int, int]] = set()
        self._taken: deque[tuple[int, int]] = deque(maxlen=1000)
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._threads = ThreadPoolExecutor(at_once, "plane")

        @app.task(name=PLANE_RUN, shared=False, lazy=False)
        def run_order(message: object) -> None:
            self.take(from_json(Order, message))

    def __enter__(self) -> Self:
        self._plane.warm()
        threading.Thread(target=self._keep_announcing, name="announce", daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def take(self, order: Order) -> None:
        attempt = (order.run, order.attempt)
        with self._lock:
            if attempt in self._taken or self._stopping.is_set():
                return
            self._taken.append(attempt)
            self._holding.add(attempt)
        self._threads.submit(self._fill, order)

    def _fill(self, order: Order) -> None:
        try:
            outcomes = tuple(self._plane.run(job) for job in order.jobs)
            answer = Answer(self._environment, order.run, order.attempt, self._plane.info().fingerprint, outcomes)
            # What a closing plane broke off is no answer: the run is tried again.
            for _ in range(_ANSWER_TRIES):
                if self._stopping.is_set() or send(self._app, PLANE_ANSWER, answer):
                    break
                self._stopping.wait(ANNOUNCE_SECONDS)
        finally:
            with self._lock:
                self._holding.discard((order.run, order.attempt))

    def _keep_announcing(self) -> None:
        while not self._stopping.is_set():
            try:
                info = self._plane.info()
                with self._lock:
                    announcement = Announcement(self._environment, info, self._started_at, tuple(self._holding))
                send(self._app, PLANE_ANNOUNCEMENT, announcement, expires=15 * ANNOUNCE_SECONDS)
            except Exception as error:
                logger.error("The plane could not announce itself (%s).", type(error).__name__)
            self._stopping.wait(ANNOUNCE_SECONDS)

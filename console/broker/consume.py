"""Runs a Celery worker in this process, and asks after the broker."""

import os
import signal
import socket
from collections.abc import Sequence
from typing import Any

from amqp.exceptions import AccessRefused, NotAllowed
from celery import Celery, signals
from celery.worker import state
from kombu.exceptions import KombuError

from gates.common.network import why_unreachable
from gates.errors import PlainError

_STOPS = (signal.SIGINT, signal.SIGTERM)


def consume(app: Celery, queue: str, threads: int) -> None:
    """Returns at Ctrl-C or SIGTERM, once the tasks under way are done. A second one ends the process at once."""
    # Celery's command-line worker would also print banners, take over logging, and restart itself at a hang-up.
    worker: Any = app.WorkController(
        hostname=f"{os.getpid()}@{socket.gethostname()}",
        queues=[queue],
        concurrency=threads,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    if worker.use_eventloop:
        # The loop sees that it was told to stop only when it wakes, and an idle AMQP connection lets it sleep for 10 s.
        worker.timer.call_repeatedly(0.25, lambda: None)
    for number in _STOPS:
        signal.signal(number, _stop)
    worker.start()
    if state.should_stop is None:
        raise PlainError("The worker stopped on a fault; its log says which.")


def _stop(number: int, frame: object) -> None:
    for each in _STOPS:
        signal.signal(each, signal.SIG_DFL)
    signals.worker_shutting_down.send(sender=None)
    state.should_stop = 0  # type: ignore[assignment]


def queue_lengths(app: Celery, queues: Sequence[str]) -> dict[str, int]:
    """Raises PlainError if the broker does not answer."""
    connection: Any
    with app.connection_for_write() as connection:
        faults = (OSError, KombuError, *connection.connection_errors, *connection.channel_errors)
        try:
            connection.ensure_connection(max_retries=0)
            declared: Any = app.amqp.queues
            return {queue: declared[queue](connection.default_channel).queue_declare()[1] for queue in queues}
        except faults as error:
            raise PlainError(_cause_of(error)) from None


def _cause_of(error: BaseException) -> str:
    """kombu wraps its transports' errors. Their text may hold the broker's password."""
    from redis import AuthenticationError  # only on a fault: most brokers are not Redis

    if isinstance(error.__cause__ or error, AccessRefused | NotAllowed | AuthenticationError):
        return "The broker does not let Redline in. Check the user, password and any virtual host in BROKER_URL."
    return f"The broker does not answer: {why_unreachable(error)}. Check BROKER_URL, and that the broker runs."

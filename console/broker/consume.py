"""Runs a Celery worker in this process, and asks after the broker."""

import os
import socket
import warnings
from collections.abc import Sequence

from celery import Celery, signals
from celery.exceptions import SecurityWarning
from kombu.exceptions import KombuError

from gates.errors import PlainError


def consume(app: Celery, queue: str, threads: int) -> None:
    """Returns at Ctrl-C or SIGTERM, once the tasks under way are done."""
    signals.setup_logging.connect(_leave_logging_alone)
    # Celery warns of running as root because of pickle, which is not accepted here.
    warnings.simplefilter("ignore", SecurityWarning)
    worker = app.Worker(
        hostname=f"{os.getpid()}@{socket.gethostname()}",
        queues=[queue],
        concurrency=threads,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    if worker.exitcode not in (None, 0, 1):
        raise PlainError("The worker stopped on a fault; its log says which.")


def queue_lengths(app: Celery, queues: Sequence[str]) -> dict[str, int]:
    """Raises PlainError if the broker does not answer."""
    with app.connection_for_write() as connection:
        faults = (OSError, KombuError, *connection.connection_errors, *connection.channel_errors)
        try:
            connection.ensure_connection(max_retries=0)
            return {queue: app.amqp.queues[queue](connection.default_channel).queue_declare()[1] for queue in queues}
        except faults:
            raise PlainError("The broker does not answer. Check BROKER_URL, and that the broker runs.") from None


def _leave_logging_alone(**_: object) -> None:
    """Celery sets up no logging of its own once this signal has a receiver."""

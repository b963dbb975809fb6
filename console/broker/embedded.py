"""The broker that needs no service: kombu's SQLAlchemy transport on a SQLite file of its own."""

import fcntl
import json
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import sqlalchemy as library
from sqlalchemy import Engine, event
from sqlalchemy.exc import IntegrityError, OperationalError

_OLDEST = "select min(m.id) from kombu_message m join kombu_queue q on q.id = m.queue_id where q.name = ?"


class Channel(library.Channel):  # type: ignore[misc]
    def _engine_from_config(self) -> Engine:
        engine: Engine = super()._engine_from_config()
        event.listen(engine, "connect", _tune)
        return engine

    def _open(self) -> Any:
        url = self.connection.client.hostname
        if url in self._engines:
            return self._engines[url]
        # Processes that start together would each find no tables, and each make them.
        with Path(f"{url.removeprefix('sqlite:///')}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return super()._open()

    def _get_or_create(self, queue: str) -> Any:
        try:
            return super()._get_or_create(queue)
        except IntegrityError:  # another process made the queue meanwhile
            self.session.rollback()
            return super()._get_or_create(queue)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        """The library takes the write lock at every poll and keeps delivered rows for ever. This does neither."""
        engine, _ = self._open()
        with engine.begin() as connection:
            if connection.exec_driver_sql(_OLDEST, (queue,)).scalar() is None:
                raise Empty
            taken = f"delete from kombu_message where id = ({_OLDEST}) returning payload"
            payload = connection.exec_driver_sql(taken, (queue,)).scalar()
        if payload is None:
            raise Empty
        return json.loads(payload)


class Transport(library.Transport):  # type: ignore[misc]
    Channel = Channel
    # As a transport option it would be passed on to SQLAlchemy. Untuned, a task starts after 650 ms.
    polling_interval = 0.03
    connection_errors = (OperationalError,)


def _tune(connection: Any, _: object) -> None:
    connection.execute("pragma busy_timeout = 10000")
    connection.execute("pragma journal_mode = wal")
    # A message is only a wake-up, so a power cut may lose the last few.
    connection.execute("pragma synchronous = normal")

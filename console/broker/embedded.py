"""The broker that needs no service: a kombu transport on a SQLite file of its own.

kombu's SQLAlchemy transport takes the write lock at every poll, keeps delivered rows for ever, and fails when two
processes declare a queue together. Its filesystem transport loses messages.
"""

import fcntl
import json
import sqlite3
import threading
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import virtual

_SET_UP = """
pragma journal_mode = wal;
pragma synchronous = normal;  -- a message is only a wake-up, so a power cut may lose the last few
create table if not exists message (id integer primary key, queue text not null, body text not null);
create index if not exists message_order on message (queue, id);
"""


class Channel(virtual.Channel):
    def __init__(self, connection: Any, **options: Any) -> None:
        super().__init__(connection, **options)
        self._file = Path(connection.client.transport_options["file"])
        self._lock = threading.Lock()
        self._connect()

    def close(self) -> None:
        super().close()
        with self._lock:
            self._database.close()

    def _put(self, queue: str, message: object, **_: object) -> None:
        self._change("insert into message (queue, body) values (?, ?)", queue, json.dumps(message))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        # The row's body is part of the claim, because SQLite gives a deleted row's id out again.
        while oldest := self._read("select id, body from message where queue = ? order by id limit 1", queue):
            if self._change("delete from message where id = ? and body = ?", *oldest):
                return json.loads(oldest[1])
        raise Empty

    def _size(self, queue: str) -> int:
        return int(self._read("select count(*) from message where queue = ?", queue)[0])

    def _purge(self, queue: str) -> int:
        return self._change("delete from message where queue = ?", queue)

    def _read(self, statement: str, *values: object) -> tuple[Any, ...]:
        with self._lock:
            rows = self._current().execute(statement, values).fetchall()
        return rows[0] if rows else ()

    def _change(self, statement: str, *values: object) -> int:
        with self._lock:
            return self._current().execute(statement, values).rowcount

    def _current(self) -> sqlite3.Connection:
        """If the file was deleted, those that had it open must not go on talking among themselves."""
        if not self._file.exists() or self._file.stat().st_ino != self._inode:
            self._database.close()
            self._connect()
        return self._database

    def _connect(self) -> None:
        # Changing the journal mode does not wait for others as a write does.
        with Path(f"{self._file}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not self._file.exists():
                for suffix in ("-wal", "-shm"):
                    Path(f"{self._file}{suffix}").unlink(missing_ok=True)
            self._database = sqlite3.connect(self._file, timeout=10, isolation_level=None, check_same_thread=False)
            self._database.executescript(_SET_UP)
            self._inode = self._file.stat().st_ino


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "sqlite"
    polling_interval = 0.02
    connection_errors = (*virtual.Transport.connection_errors, sqlite3.Error, OSError)

    def drain_events(self, connection: Any, timeout: float | None = None, **_: Any) -> None:
        # Only between calls does a worker see that it was told to stop, and Celery asks for two seconds.
        super().drain_events(connection, timeout=timeout and min(timeout, 0.2))

    def driver_version(self) -> str:
        return sqlite3.sqlite_version

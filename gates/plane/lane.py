"""One engine's part in one run."""

import re
from contextlib import suppress
from pathlib import Path

from gates.plane.background import in_background
from gates.plane.engines.pool import SessionPool
from gates.plane.engines.session import Session
from gates.plane.failure import Failure


class Lane:
    """It gets its database ready at once, in the background, while the sample is drawn."""

    def __init__(self, pool: SessionPool, database: str | None, setup: Path | None) -> None:
        self._pool, self._setup = pool, setup
        self._down: Failure | None = None
        self._session = in_background(lambda: self._open(database))

    @property
    def version(self) -> str:
        return self._session.result().version

    def session(self) -> Session:
        session = self._session.result()
        if self._down:
            raise Failure(*self._down.args)
        return session

    def give_up(self, failure: Failure) -> None:
        """An engine that is down is not waited for again with every model."""
        self._down = failure

    def defines(self, function: str) -> bool:
        with suppress(OSError):
            setup = self._setup.read_text(errors="replace") if self._setup else ""
            return re.search(rf"\b{re.escape(function)}\b", setup, re.IGNORECASE) is not None
        return False

    def release(self) -> None:
        if self._session.exception() is None:
            self._pool.give_back(self._session.result())

    def _open(self, database: str | None) -> Session:
        session = self._pool.take()
        try:
            session.open(database)
        except Failure as failure:
            self._down = failure
        return session

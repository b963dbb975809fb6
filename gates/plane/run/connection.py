"""One engine's part in one run."""

import re
from contextlib import suppress
from typing import Self

from gates.common.background import in_background
from gates.plane.engines.pool import SessionPool
from gates.plane.engines.registry import engine_label
from gates.plane.engines.session import Session
from gates.plane.failure import ErrorClass, Failure


class EngineConnection:
    """It gets its database ready at once, in the background, while the sample is drawn."""

    def __init__(self, engine: str, pool: SessionPool, database: str | None) -> None:
        self._engine, self._pool, self._database = engine, pool, database
        self._twin: EngineConnection | None = None
        self._down: Failure | None = None
        self._session = in_background(lambda: self._open(database))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if self._twin:
            self._twin.__exit__(error)
        if error:  # a query may still be running on it
            self._pool.discard(self._session)
        elif self._session.exception() is None:
            self._pool.give_back(self._session.result())

    @property
    def version(self) -> str:
        return self._session.result().version

    def session(self) -> Session:
        session = self._session.result()
        if self._down:
            raise Failure(*self._down.args)
        return session

    def twin(self) -> "EngineConnection":
        """A second one with a database of its own, where the engine can have two. Else this one."""
        if self._twin is None and self._pool.provider.has_twins:
            self._twin = EngineConnection(self._engine, self._pool, self._database)
        return self._twin or self

    def give_up(self, failure: Failure) -> Failure:
        """An engine that is down is not waited for again with every model."""
        sentence = f"The {engine_label(self._engine)} engine is not available. {failure.detail or ''}"
        self._down = self._down or Failure(ErrorClass.ENGINE_DOWN, sentence.strip())
        return self._down

    def defines(self, function: str) -> bool:
        with suppress(OSError):
            setup = self._pool.setup.read_text(errors="replace") if self._pool.setup else ""
            return re.search(rf"\b{re.escape(function)}\b", setup, re.IGNORECASE) is not None
        return False

    def _open(self, database: str | None) -> Session:
        session = self._pool.take()
        try:
            session.open(database)
        except Failure as failure:
            self.give_up(failure)
        return session

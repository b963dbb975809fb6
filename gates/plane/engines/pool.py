"""Sessions of one engine, made ready before a run asks for one."""

import threading
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gates.common.background import in_background
from gates.plane.engines.interface import Bounds
from gates.plane.engines.plugin import Provider
from gates.plane.engines.session import Session
from gates.plane.failure import Failure

_KEEP = 4
# `rl check` closes the plane within this time, and need not wait for a database that nobody will use.
_PAUSE_SECONDS = 0.25
_PATIENCE_SECONDS = 2


@dataclass(frozen=True)
class _Spare:
    session: Session
    ready: Future[None]
    hurry: threading.Event


class SessionPool:
    """Safe to share between threads."""

    def __init__(self, provider: Provider, bounds: Bounds, setup: Path | None) -> None:
        self.provider, self._bounds, self.setup = provider, bounds, setup
        self._spares: list[_Spare] = []
        self._closing: list[Future[None]] = []
        self._lock = threading.Lock()
        self._closed = False

    def warm(self) -> None:
        with self._lock:
            if not self._spares and not self._closed and not self.provider.is_lazy:
                self._keep(Session(self.provider, self._bounds, self.setup), used=False)

    def take(self) -> Session:
        with self._lock:
            spare = self._spares.pop(0) if self._spares else None
        if spare is None:
            return Session(self.provider, self._bounds, self.setup)
        spare.hurry.set()
        spare.ready.result()
        return spare.session

    def give_back(self, session: Session) -> None:
        if self.provider.is_external:
            session.empty()
        with self._lock:
            if not self._closed and len(self._spares) < _KEEP:
                self._keep(session, used=not self.provider.is_external)
                return
        session.empty()
        session.close()

    def discard(self, session: Future[Session]) -> None:
        """Close it as soon as it is idle."""
        closing = in_background(lambda: session.result().close(server_stays=not self._closed))
        with self._lock:
            self._closing = [closing, *(each for each in self._closing if not each.done())]

    def close(self) -> None:
        with self._lock:
            self._closed = True
            spares, self._spares = self._spares, []
        for spare in spares:
            spare.hurry.set()
            spare.ready.exception()
            spare.session.close()
        self.provider.close()
        wait(self._closing, _PATIENCE_SECONDS)  # past this it ends with the process, and leaves its database to a sweep

    def _keep(self, session: Session, used: bool) -> None:
        hurry = threading.Event()

        def prepare() -> None:
            if used:
                hurry.wait(_PAUSE_SECONDS)
                if not self._closed:
                    session.empty()
            # An idle plane keeps nothing on a server that is not its own.
            if not self._closed and not self.provider.is_external:
                with suppress(Failure):  # the run tries again, and reports it
                    session.open()

        self._spares.append(_Spare(session, in_background(prepare), hurry))

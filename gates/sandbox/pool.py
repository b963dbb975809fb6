"""Sandboxes kept warm between uses, with their caches."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from gates.sandbox.process import DEFAULT_MEMORY, Sandbox


class SandboxPool:
    """Safe to share between threads. Its processes end with this one."""

    def __init__(
        self, preload: Sequence[str] = (), memory: int = DEFAULT_MEMORY, keep: int = 4, *, forked: bool = False
    ) -> None:
        self._start, self._keep = partial(Sandbox, preload, memory, forked=forked), keep
        self._idle: list[Sandbox] = []
        self._lent: set[Sandbox] = set()
        self._lock = threading.Lock()

    def warm(self) -> None:
        """Have one start in the background, unless one is ready."""
        with self.borrow():
            pass

    @contextmanager
    def borrow(self) -> Iterator[Sandbox]:
        with self._lock:
            # The one used last has the warmest caches.
            sandbox = self._idle.pop() if self._idle else self._start()
            self._lent.add(sandbox)
        try:
            yield sandbox
        finally:
            with self._lock:
                if sandbox in self._lent and len(self._idle) < self._keep:
                    self._idle.append(sandbox)
                else:
                    sandbox.close()
                self._lent.discard(sandbox)

    def close(self) -> None:
        """Also breaks off the calls that are under way."""
        with self._lock:
            while self._lent:
                self._lent.pop().kill()
            while self._idle:
                self._idle.pop().close()


# For all that needs no data. It is here, and not in the chain, so that `rl` can start one before it imports that.
STATIC = SandboxPool(preload=["gates.judging.static_checks"], forked=True)

"""Sandboxes kept warm between uses: a fresh one costs a third of a second."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gates.sandbox.process import DEFAULT_MEMORY, Sandbox


class SandboxPool:
    """Safe to share between threads. Its processes end with this one."""

    def __init__(self, preload: Sequence[str] = (), memory: int = DEFAULT_MEMORY, keep: int = 4) -> None:
        self._preload, self._memory, self._keep = preload, memory, keep
        self._idle: list[Sandbox] = []
        self._lock = threading.Lock()

    def warm(self) -> None:
        """Have one start in the background, unless one is ready."""
        with self.borrow():
            pass

    @contextmanager
    def borrow(self) -> Iterator[Sandbox]:
        with self._lock:
            # The one used last has the warmest caches.
            sandbox = self._idle.pop() if self._idle else Sandbox(self._preload, self._memory)
        try:
            yield sandbox
        finally:
            with self._lock:
                if len(self._idle) < self._keep:
                    self._idle.append(sandbox)
                else:
                    sandbox.close()

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()


# For all that needs no data. It is here, and not in the chain, so that `rl` can start one before it imports that.
STATIC = SandboxPool(preload=["gates.examination"])

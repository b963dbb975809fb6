"""The parent's end of a sandbox."""

import os
import signal
import socket
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import TypeVar, TypeVarTuple, cast

from gates.sandbox.budget import KEY_BYTES
from gates.sandbox.cancelling import is_answered, stop_if_cancelled
from gates.sandbox.channel import Channel
from gates.sandbox.launch import Process, launch

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

DEFAULT_MEMORY = 4 * 1024**3
MAX_SPENT_STEPS = 16
# Crashes that a step brings on itself. SIGKILL is not one: it may come from anywhere.
_OWN_DEATHS = (signal.SIGPROF, signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT)


class SandboxError(Exception):
    """No answer came. The message holds nothing that the sandbox read."""


class SandboxTimeout(SandboxError):
    pass


class SandboxDied(SandboxError):
    def __init__(self, returncode: int) -> None:
        super().__init__(f"the sandbox ended with status {returncode}")
        self.returncode = returncode


class SandboxFault(SandboxError):
    """The function raised something other than a `PlainError`."""

    def __init__(self, error_class: str, description: str) -> None:
        super().__init__(description)
        self.error_class = error_class


class Sandbox:
    """One subprocess with a memory limit and none of the parent's secrets, for one thread at a time.

    It starts at once and imports `preload` meanwhile, keeps its state between calls, and starts anew after a death.
    One that is `forked` starts much sooner. Its `preload` must survive a fork, and it has no NumPy or pandas.
    """

    def __init__(self, preload: Sequence[str] = (), memory: int = DEFAULT_MEMORY, *, forked: bool = False) -> None:
        self._preload, self._memory, self._forked = tuple(preload), memory, forked
        self._process: Process | None = None
        self._start()

    def call(self, function: Callable[[*Arguments], T], *arguments: *Arguments, seconds: float) -> T:
        """Call a module-level function there. A `PlainError` is raised here as it was there."""
        stop_if_cancelled()
        deadline = time.monotonic() + seconds
        spent: frozenset[bytes] = frozenset()
        while True:
            try:
                kind, value = self._exchange((function, arguments, spent, seconds), deadline)
                break
            except (EOFError, OSError):
                step, returncode = self._bury()
                if not step.strip() or -returncode not in _OWN_DEATHS or len(spent) >= MAX_SPENT_STEPS:
                    raise SandboxDied(returncode) from None
                spent |= {step}
            except BaseException:
                self.close()
                raise
        if kind == "plain":
            raise cast(Exception, value)
        if kind == "fault":
            raise SandboxFault(*cast(tuple[str, str], value))
        return cast(T, value)

    def kill(self) -> None:
        """For any thread. A call that is under way raises `SandboxDied`."""
        if process := self._process:
            process.kill()

    def close(self) -> None:
        if self._process is None:
            return
        self._process.kill()
        self._process.wait()
        self._process = None
        self._channel.close()
        self._marker.close()
        os.close(self._lifeline)

    def _exchange(self, message: object, deadline: float) -> tuple[str, object]:
        if self._process is None or self._process.poll() is not None:
            self.close()
            self._start()
        self._channel.send(message)
        left = deadline - time.monotonic()
        if left <= 0 or not is_answered(self._channel, self._lifeline, left):
            raise SandboxTimeout("the sandbox ran out of time")
        return cast(tuple[str, object], self._channel.recv())

    def _bury(self) -> tuple[bytes, int]:
        """The step that the process died in, and its status."""
        if self._process is None:
            return b"", 1
        process, step = self._process, os.pread(self._marker.fileno(), KEY_BYTES, 0)
        self.close()
        return step, process.wait()

    def _start(self) -> None:
        marker = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        ours, theirs = socket.socketpair()
        watched, lifeline = os.pipe()
        passed = (theirs.fileno(), watched, marker.fileno())
        try:
            self._process = launch(passed, self._memory, self._preload, forked=self._forked)
        except OSError:
            os.close(lifeline)
            raise
        finally:
            theirs.close()
            os.close(watched)
        self._channel, self._marker, self._lifeline = Channel(ours), marker, lifeline

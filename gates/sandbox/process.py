"""The parent's end of a sandbox."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TypeVar, TypeVarTuple, cast

from gates.sandbox.budget import KEY_BYTES

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

DEFAULT_MEMORY = 4 * 1024**3
MAX_SPENT_STEPS = 16
_ROOT = Path(__file__).resolve().parents[2]
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONHOME", "TMPDIR")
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
    """

    def __init__(self, preload: Sequence[str] = (), memory: int = DEFAULT_MEMORY) -> None:
        self._preload, self._memory = tuple(preload), memory
        self._process: subprocess.Popen[bytes] | None = None
        self._start()

    def call(self, function: Callable[[*Arguments], T], *arguments: *Arguments, seconds: float) -> T:
        """Call a module-level function there. A `PlainError` is raised here as it was there."""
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
        if left <= 0 or not self._channel.poll(left):
            raise SandboxTimeout("the sandbox ran out of time")
        return cast(tuple[str, object], self._channel.recv())

    def _bury(self) -> tuple[bytes, int]:
        """The step that the process died in, and its status."""
        if self._process is None:
            return b"", 1
        process, step = self._process, os.pread(self._marker.fileno(), KEY_BYTES, 0)
        self.close()
        return step, process.returncode

    def _start(self) -> None:
        marker = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        ours, theirs = socket.socketpair()
        watched, lifeline = os.pipe()
        passed = (theirs.fileno(), watched, marker.fileno())
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        # Each allocator arena and each thread reserves address space, which the memory limit counts.
        environment |= {"TZ": "UTC", "PYTHONUTF8": "1", "MALLOC_ARENA_MAX": "2", "OMP_NUM_THREADS": "1"}
        environment["PYDANTIC_DISABLE_PLUGINS"] = "1"  # or it reads the metadata of every installed package
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "gates.sandbox.child", *map(str, (*passed, self._memory)), *self._preload],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=_ROOT,  # never the project's folder, where an author's file could pose as a module
                env=environment,
                pass_fds=passed,
                start_new_session=True,
            )
        except OSError:
            os.close(lifeline)
            raise
        finally:
            theirs.close()
            os.close(watched)
        self._channel, self._marker, self._lifeline = Connection(ours.detach()), marker, lifeline

"""Keeps a server's parts running, each in a process group of its own, and takes them all down with it."""

import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from console.server.lifeline import GRACE_SECONDS, LIFELINE

logger = logging.getLogger(__name__)

_ROOT = Path(__file__).resolve().parents[2]
_TICK_SECONDS = 0.1
_STEADY_SECONDS = 3
_LONGEST_PAUSE_SECONDS = 10


@dataclass(frozen=True)
class Part:
    # For the Python interpreter.
    arguments: tuple[str, ...]
    descriptors: tuple[int, ...] = ()


class _Child:
    def __init__(self, name: str, part: Part, lifeline: int) -> None:
        self.name, self.part, self._lifeline = name, part, lifeline
        self._process: subprocess.Popen[bytes] | None = None
        self._due = self._started = self._pause = 0.0

    def tend(self) -> None:
        now = time.monotonic()
        if self._process is not None and self._process.poll() is not None:
            logger.warning("The %s ended with status %s, and starts again.", self.name, self._process.returncode)
            self.kill()
            # One that fails as it starts would otherwise spin.
            steady = now - self._started > _STEADY_SECONDS
            self._pause = 0 if steady else min(2 * self._pause or 0.25, _LONGEST_PAUSE_SECONDS)
            self._due = now + self._pause
        if self._process is None and now >= self._due:
            self._started = now
            self._process = subprocess.Popen(
                [sys.executable, *self.part.arguments],
                stdin=subprocess.DEVNULL,
                stdout=sys.stderr,
                cwd=_ROOT,  # never the caller's folder, where a file could pose as a module
                env=os.environ | {LIFELINE: str(self._lifeline)},
                pass_fds=(self._lifeline, *self.part.descriptors),
                start_new_session=True,
            )

    def ask_to_stop(self) -> None:
        if self._process is not None:
            self._process.terminate()

    def kill(self, *, wait_until: float = 0) -> None:
        """The whole group: gunicorn's workers and any git command go too."""
        if self._process is None:
            return
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(max(0, wait_until - time.monotonic()))
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._process = None


class Supervisor:
    """A context manager. Inside it, Ctrl-C, SIGTERM and a hang-up only end `run_until`."""

    def __init__(self, parts: Mapping[str, Part]) -> None:
        self._stopping = False
        self._lifeline, self._held = os.pipe()
        self._children = [_Child(name, part, self._lifeline) for name, part in parts.items()]

    def __enter__(self) -> Self:
        signal.signal(signal.SIGINT, self._stop)
        signal.signal(signal.SIGTERM, self._stop)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(signal.SIGHUP, self._stop)
        return self

    def __exit__(self, *_: object) -> None:
        for child in self._children:
            child.ask_to_stop()
        deadline = time.monotonic() + GRACE_SECONDS
        for child in self._children:
            child.kill(wait_until=deadline)
        os.close(self._lifeline)
        os.close(self._held)

    def run_until(self, done: Callable[[], bool]) -> bool:
        """False if it was told to stop first."""
        while not self._stopping:
            for child in self._children:
                child.tend()
            if done():
                return True
            time.sleep(_TICK_SECONDS)
        return False

    def _stop(self, number: int, frame: object) -> None:
        self._stopping = True

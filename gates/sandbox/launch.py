"""Starts a sandbox's process, with none of this one's secrets: as a fork of the fork server, or else afresh."""

import os
import select
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[2]
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONHOME", "TMPDIR")
# Elsewhere the system's own libraries do not survive a fork.
_CAN_FORK = sys.platform == "linux"


class Forked:
    """As much of `subprocess.Popen` as a sandbox needs. `kill` is for any thread."""

    def __init__(self, link: socket.socket) -> None:
        self._link = link
        self._lock = threading.Lock()
        self.returncode: int | None = None

    def kill(self) -> None:
        with self._lock, suppress(OSError):
            self._link.send(b"k", socket.MSG_NOSIGNAL | socket.MSG_DONTWAIT)

    def poll(self) -> int | None:
        if self.returncode is not None:
            return self.returncode
        watching = select.poll()
        watching.register(self._link, select.POLLIN)
        return self.wait() if watching.poll(0) else None

    def wait(self) -> int:
        if self.returncode is None:
            status = b""
            with suppress(OSError):
                status = self._link.recv(16)
            # With no word, the fork server was killed, and took its sandboxes along.
            self.returncode = int(status) if status else -signal.SIGKILL
            with self._lock:
                self._link.close()
        return self.returncode


Process = subprocess.Popen[bytes] | Forked


class _ForkServer:
    """Safe to share between threads. It starts with the first request, and ends after this process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket, dict[str, str]] | None = None

    def fork(self, passed: Sequence[int], arguments: Sequence[str]) -> Forked:
        """It does not wait for the imports."""
        ours, theirs = socket.socketpair()
        request = [" ".join(arguments).encode()], [*passed, theirs.fileno()], socket.MSG_NOSIGNAL
        with theirs, self._lock:
            try:
                socket.send_fds(self._requests(), *request)
            except ConnectionError:
                self.let_go()
                socket.send_fds(self._requests(), *request)
        return Forked(ours)

    def let_go(self) -> None:
        if self._running:
            process, requests, _ = self._running
            self._running = None
            requests.close()
            threading.Thread(target=process.wait, daemon=True).start()

    def _requests(self) -> socket.socket:
        environment = _environment()
        if self._running is None or self._running[2] != environment:
            self.let_go()
            ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with theirs:
                self._running = _spawn("fork_server", [theirs.fileno()], ()), ours, environment
        return self._running[1]


_server = _ForkServer()


def launch(passed: Sequence[int], memory: int, preload: Sequence[str], *, forked: bool) -> Process:
    """`passed` are the descriptors that `gates.sandbox.child` takes."""
    arguments = [str(memory), *preload]
    return _server.fork(passed, arguments) if forked and _CAN_FORK else _spawn("child", passed, arguments)


def _environment() -> dict[str, str]:
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    # Each allocator arena and each thread reserves address space, which the memory limit counts.
    environment |= {"TZ": "UTC", "PYTHONUTF8": "1", "MALLOC_ARENA_MAX": "2", "OMP_NUM_THREADS": "1"}
    environment["PYDANTIC_DISABLE_PLUGINS"] = "1"  # or it reads the metadata of every installed package
    return environment


def _spawn(module: str, passed: Sequence[int], arguments: Sequence[str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-m", f"gates.sandbox.{module}", *map(str, passed), *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=_ROOT,  # never the project's folder, where an author's file could pose as a module
        env=_environment(),
        pass_fds=passed,
        start_new_session=True,
    )

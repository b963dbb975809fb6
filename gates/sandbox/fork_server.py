"""The process that sandboxes are forked from, so that each library is imported once. It never sees SQL or a row.

A request holds the arguments of `gates.sandbox.child`, and a socket. A byte on that socket kills the new process, and
its status comes back there. Linux only.
"""

import ctypes
import gc
import importlib
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from typing import NoReturn

from gates.common.imports import do_without_data_frames
from gates.sandbox import child

_PR_SET_PDEATHSIG = 1
_REQUEST_BYTES = 65536


class _Server:
    def __init__(self, requests: socket.socket) -> None:
        self._requests: socket.socket | None = requests
        # By process id. None once its owner has let go.
        self._owners: dict[int, socket.socket | None] = {}
        self._woken, self._waker = socket.socketpair()
        self._waker.setblocking(False)
        signal.set_wakeup_fd(self._waker.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def serve(self) -> None:
        """It outlives its parent for as long as a sandbox takes to clear up."""
        while self._requests or self._owners:
            watching = select.poll()
            for each in self._sockets():
                watching.register(each, select.POLLIN)
            ready = dict(watching.poll())
            for pid, owner in self._owners.items():
                if owner and owner.fileno() in ready:
                    self._hear(pid, owner)
            if self._woken.fileno() in ready:
                self._woken.recv(4096)
                self._reap()
            if self._requests and self._requests.fileno() in ready:
                self._answer(self._requests)

    def _sockets(self) -> list[socket.socket]:
        return [each for each in (self._requests, self._woken, *self._owners.values()) if each]

    def _hear(self, pid: int, owner: socket.socket) -> None:
        if owner.recv(1):
            os.kill(pid, signal.SIGKILL)  # it is not reaped yet, so the id is still its own
        else:
            owner.close()
            self._owners[pid] = None

    def _reap(self) -> None:
        for pid in list(self._owners):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended and (owner := self._owners.pop(pid)):
                with owner, suppress(OSError):
                    owner.send(b"%d" % os.waitstatus_to_exitcode(status))

    def _answer(self, requests: socket.socket) -> None:
        request, descriptors, _, _ = socket.recv_fds(requests, _REQUEST_BYTES, 4)
        if not request:
            requests.close()
            self._requests = None
            return
        (memory, *modules), (*passed, last) = request.decode().split(), descriptors
        owner, server = socket.socket(fileno=last), os.getpid()
        try:
            _import(modules)
            if (pid := os.fork()) == 0:
                owner.close()
                self._become_sandbox(server, [*map(str, passed), memory, *modules])
            self._owners[pid] = owner
        except OSError:
            owner.close()
        for descriptor in passed:
            os.close(descriptor)

    def _become_sandbox(self, server: int, arguments: list[str]) -> NoReturn:
        try:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for each in (*self._sockets(), self._waker):
                each.close()
            os.setsid()
            # Nobody else could kill it.
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            if os.getppid() == server:
                sys.argv[1:] = arguments
                gc.enable()
                child.main()
        finally:
            os._exit(1)


def _import(modules: list[str]) -> None:
    for module in modules:
        with suppress(Exception):  # the sandbox meets it again
            importlib.import_module(module)
    gc.freeze()  # or a collection in the sandbox would copy every page


def main() -> NoReturn:
    gc.disable()
    do_without_data_frames()
    _Server(socket.socket(fileno=int(sys.argv[1]))).serve()
    os._exit(0)


if __name__ == "__main__":
    main()

"""The web server and workers under one supervisor: what `rl serve` and `rl demo` share."""

import os
import socket
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection, HTTPException

from console.server.listener import local_url
from console.server.supervisor import Part, Supervisor


def claim_public_url(listener: socket.socket) -> str:
    """Call it before Django is loaded. The port may have been chosen only just now."""
    if not os.environ.get("RL_PUBLIC_URL"):
        os.environ["RL_PUBLIC_URL"] = local_url(listener)
    return os.environ["RL_PUBLIC_URL"].rstrip("/")


def run_server(listener: socket.socket, announce: Callable[[], None], *, web_processes: int, workers: int) -> None:
    """Returns when told to stop. `announce` is called once the web server answers."""
    from django.db import connections

    connections.close_all()
    descriptor = listener.fileno()
    parts = {"web server": Part(("-m", "console.server.web", str(descriptor), str(web_processes)), (descriptor,))}
    parts |= {f"worker {number + 1}": Part(("-m", "console.cli", "worker")) for number in range(workers)}
    with Supervisor(parts) as supervisor:
        if supervisor.run_until(lambda: _answers(listener)):
            announce()
            supervisor.run_until(lambda: False)


def _answers(listener: socket.socket) -> bool:
    with closing(HTTPConnection(local_url(listener).removeprefix("http://"), timeout=1)) as connection:
        try:
            connection.request("GET", "/healthz")
            return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False

"""What a sandbox still does when its parent is gone, such as removing its tables from a server."""

import os
import signal
import threading
from collections.abc import Callable
from typing import NoReturn

STEPS: list[Callable[[], None]] = []
_SECONDS = 60
_first = threading.Lock()


def leave(status: int) -> NoReturn:
    """For any thread. One that comes second waits here for the end."""
    _first.acquire()
    try:
        signal.alarm(_SECONDS)
        for step in tuple(STEPS):
            step()
    finally:
        os._exit(status)

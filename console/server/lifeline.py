"""How a part learns that its supervisor is gone, however it went: a pipe that only the supervisor holds open."""

import os
import signal
import threading
import time

LIFELINE = "RL_LIFELINE"
GRACE_SECONDS = 6


def end_with_supervisor() -> bool:
    """False, and nothing more, in a process that was started by hand."""
    descriptor = os.environ.pop(LIFELINE, None)
    if descriptor is not None:
        os.set_inheritable(int(descriptor), False)
        threading.Thread(target=_watch, args=(int(descriptor),), daemon=True).start()
    return descriptor is not None


def _watch(descriptor: int) -> None:
    os.read(descriptor, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os.killpg(0, signal.SIGKILL)

"""The process inside a sandbox: `python -m gates.sandbox.child CHANNEL LIFELINE MARKER MEMORY [MODULE ...]`."""

import gc
import importlib
import os
import resource
import signal
import socket
import sys
import threading
from contextlib import suppress

from gates.errors import PlainError, class_and_place
from gates.sandbox import farewell
from gates.sandbox.budget import WATCH
from gates.sandbox.channel import Channel

STACK_BYTES = 256 * 1024 * 1024
RECURSION_LIMIT = 20_000


def serve(channel: Channel, modules: list[str]) -> None:
    try:
        for module in modules:
            importlib.import_module(module)
        gc.freeze()
        while True:
            _answer(channel)
    finally:
        farewell.leave(1)


def _answer(channel: Channel) -> None:
    function, arguments, WATCH.spent, seconds = channel.recv()
    signal.alarm(int(seconds) + 5)  # in case the parent is gone, and this step never lets another thread run
    try:
        channel.send(("value", function(*arguments)))
    except PlainError as error:
        channel.send(("plain", error))
    except Exception as error:
        channel.send(("fault", (type(error).__name__, class_and_place(error))))
    signal.alarm(0)


def main() -> None:
    # Modules and syntax trees are many small objects that live long, which the default thresholds walk again and again.
    gc.set_threshold(1_000_000, 5, 10)
    channel, lifeline, WATCH.marker, memory = (int(word) for word in sys.argv[1:5])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    sys.setrecursionlimit(RECURSION_LIMIT)
    threading.stack_size(STACK_BYTES)
    threading.Thread(target=serve, args=(Channel(socket.socket(fileno=channel)), sys.argv[5:]), daemon=True).start()
    threading.stack_size(0)
    os.read(lifeline, 1)  # returns when the parent is gone, however it went, or dismisses this process
    farewell.leave(0)


if __name__ == "__main__":
    main()

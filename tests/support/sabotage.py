"""Faults at a chosen step inside a real sandbox."""

import os
import signal
import struct
import sys
import time

from gates.sandbox.process import Sandbox


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def time_out():
    time.sleep(600)


def exception():
    raise RuntimeError


def short_read():
    """The start of an answer, and then the end of the channel."""
    os.write(int(sys.argv[1]), struct.pack("!QQ", 1, 1000) + b"\x80\x04")
    os._exit(0)


def intercept(monkeypatch, step, act):
    """Before the nth call of the function named `step`, calls `act(n)`. A fault that it gives runs in its place."""
    call, calls = Sandbox.call, []

    def intercepted(sandbox, function, *arguments, seconds):
        if getattr(function, "func", function).__name__ == step:
            calls.append(sandbox)
            if fault := act(len(calls)):
                return call(sandbox, fault, seconds=0.05 if fault is time_out else seconds)
        return call(sandbox, function, *arguments, seconds=seconds)

    monkeypatch.setattr(Sandbox, "call", intercepted)
    return calls

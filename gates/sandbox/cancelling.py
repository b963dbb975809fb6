"""Calling off work that nobody waits for. Nearly all of its time is spent waiting for a sandbox, so it ends there."""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import partial
from threading import Event
from typing import TypeVar

from gates.common.background import in_background
from gates.sandbox.channel import Channel

T = TypeVar("T")

_LOOK_SECONDS = 0.05
# For a sandbox to stop its query on a server, and remove its tables there. Past this, that is left to a sweep.
_FAREWELL_SECONDS = 2

_scope: ContextVar[tuple[Event | None, float]] = ContextVar("cancelling", default=(None, 0))
_stops: ContextVar[list[Callable[[], object]]] = ContextVar("stops")


class Cancelled(BaseException):
    """Not an `Exception`, so that nothing on the way up can make a result of it."""

    def __init__(self, *, in_a_call: bool) -> None:
        super().__init__()
        # If so, the sandbox has lost all that it held.
        self.in_a_call = in_a_call


@contextmanager
def cancelled_by(event: Event | None, patience: float = 0.25) -> Iterator[None]:
    """Once `event` is set, this thread's calls to a sandbox raise `Cancelled`. With None they never do.

    A call may first last `patience` seconds, since one that ends by itself leaves its sandbox warm.
    """
    token = _scope.set((event, patience))
    try:
        yield
    finally:
        _scope.reset(token)


def cancelled_with_caller(work: Callable[[], T]) -> Callable[[], T]:
    """For another thread, whose work serves this caller alone."""
    return partial(copy_context().run, work)


def left_if_cancelled(work: Callable[[], T]) -> T:
    """For work that also waits elsewhere, as on a source. It is left behind, to end at its next step."""
    event, _ = _scope.get()
    if event is None:
        return work()
    stop_if_cancelled()
    context, stops = copy_context(), list[Callable[[], object]]()
    context.run(_stops.set, stops)
    working = in_background(partial(context.run, work))
    while not wait([working], _LOOK_SECONDS).done:
        if event.is_set():
            for stop in stops:
                in_background(stop)
            raise Cancelled(in_a_call=False)
    return working.result()


def when_left(stop: Callable[[], object]) -> None:
    """How another thread may break off what this work waits for."""
    _stops.get([]).append(stop)


def stop_if_cancelled() -> None:
    event, _ = _scope.get()
    if event and event.is_set():
        raise Cancelled(in_a_call=False)


def is_answered(channel: Channel, lifeline: int, seconds: float) -> bool:
    """Waits as `channel.poll` does."""
    event, patience = _scope.get()
    if event is None:
        return channel.poll(seconds)
    started = time.monotonic()
    while (waited := time.monotonic() - started) < seconds:
        if event.is_set() and waited >= patience:
            _dismiss(channel, lifeline)
            raise Cancelled(in_a_call=True)
        if channel.poll(min(seconds - waited, _LOOK_SECONDS)):
            return True
    return False


def _dismiss(channel: Channel, lifeline: int) -> None:
    """The sandbox leaves as it does when its parent is gone. Its channel closes when it has."""
    deadline = time.monotonic() + _FAREWELL_SECONDS
    with suppress(EOFError, OSError):
        os.write(lifeline, b"\n")
        while channel.poll(max(0, deadline - time.monotonic())):
            channel.recv()

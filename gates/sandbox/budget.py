"""A budget of processor time for one step inside a sandbox.

Compiled parsers do not stop for Python's signal handlers, and can crash outright. So a step that overruns
ends the whole process; the parent notes which step it was and calls again, and this time the step raises.
"""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

KEY_BYTES = 256


class BudgetSpent(Exception):
    """The step ran out of time, memory or stack."""


@dataclass
class Watch:
    # Where the parent reads the step that a dead process was in. None outside a sandbox.
    marker: int | None = None
    spent: frozenset[bytes] = frozenset()
    steps: list[bytes] = field(default_factory=list)


WATCH = Watch()


@contextmanager
def budget(key: str, seconds: float) -> Iterator[None]:
    """`key` names the step and its input, the same on every call. An inner step stops the outer one's clock."""
    mark = key.encode()[:KEY_BYTES].ljust(KEY_BYTES)
    if mark in WATCH.spent:
        raise BudgetSpent
    outer = _enter(mark, seconds)
    try:
        yield
    except (RecursionError, MemoryError):
        raise BudgetSpent from None
    finally:
        _leave(outer)


def _enter(mark: bytes, seconds: float) -> float:
    if WATCH.marker is None:
        return 0
    WATCH.steps.append(mark)
    os.pwrite(WATCH.marker, mark, 0)
    # Processor time, so that a busy machine raises no false alarm. SIGPROF's default action ends the process.
    return signal.setitimer(signal.ITIMER_PROF, seconds)[0]


def _leave(outer_seconds: float) -> None:
    if WATCH.marker is None:
        return
    signal.setitimer(signal.ITIMER_PROF, outer_seconds)
    WATCH.steps.pop()
    os.pwrite(WATCH.marker, WATCH.steps[-1] if WATCH.steps else b" " * KEY_BYTES, 0)

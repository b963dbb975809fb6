"""The attempts that this process works on. The keeper renews their leases, and cancels those that have lost theirs."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

from gates.models import Run
from gates.runs import leases

in_hand: set[tuple[int, int]] = set()
_cancellations: dict[tuple[int, int], Event] = {}


@contextmanager
def holding(run: Run) -> Iterator[Event]:
    """Only the outermost lets go. The event is set once nothing that this attempt finds would be kept."""
    attempt = (run.pk, run.attempt)
    is_outermost = attempt not in in_hand
    in_hand.add(attempt)
    try:
        yield _cancellations.setdefault(attempt, Event())
    finally:
        if is_outermost:
            in_hand.discard(attempt)
            _cancellations.pop(attempt, None)


def cancel_unwanted() -> None:
    events = _cancellations.copy()
    for attempt in leases.lost(events):
        events[attempt].set()

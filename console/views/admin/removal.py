"""The buttons that take something away."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from django.contrib import messages
from django.http import HttpRequest

from changesets.errors import Forbidden, NotFound, Refused
from console.views.stale import Change, changed_names, seen_in

T = TypeVar("T")


def remove(
    request: HttpRequest, action: Callable[[], T], done: str | Callable[[T], str], stored: Mapping[str, object] = {}
) -> None:
    """Says on the next page how it went. What is gone already is no fault: two people may press the same button.

    `stored` is what would go now, by label. If the page showed something else, nothing is removed.
    """
    seen = seen_in(request.POST) or {}
    if changes := [str(Change.of(name, seen[name], stored[name])) for name in changed_names(seen, stored)]:
        messages.error(request, f"Not removed: it was changed after you opened the page. {' '.join(changes)}")
        return
    try:
        outcome = action()
    except Forbidden:
        raise
    except NotFound as missing:
        messages.info(request, f"There was nothing left to remove. {missing}")
    except Refused as refusal:
        messages.error(request, str(refusal))
    else:
        messages.success(request, done if isinstance(done, str) else done(outcome))

"""Pages of a list. Nothing is counted, so a page costs the same however long the list is."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest

PAGE_SIZE = 25
MAX_DIGITS = 7


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    number: int
    has_next: bool

    @property
    def has_previous(self) -> bool:
        return self.number > 1


def whole_number(text: str | None) -> int | None:
    """A positive number from an address or a form, small enough for any database."""
    return int(text) or None if text and text.isascii() and text.isdigit() and len(text) <= MAX_DIGITS else None


def page_of(request: HttpRequest, rows: Any, size: int = PAGE_SIZE) -> Page:
    """`rows` is a query set or a list."""
    number = whole_number(request.GET.get("page")) or 1
    found = list(rows[(number - 1) * size : number * size + 1])
    return Page(found[:size], number, len(found) > size)

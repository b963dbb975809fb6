"""Long lists of a report: a page shows the first of each, and all of the one that its address asks for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django import template

from console.views.paging import whole_number

register = template.Library()


@dataclass(frozen=True)
class Fold:
    rows: Sequence[Any]
    count: int
    # Names the list in the address, and is the id of the element that holds it.
    key: str
    is_asked_for: bool

    @property
    def has_more(self) -> bool:
        return len(self.rows) < self.count


@register.simple_tag(takes_context=True)
def fold(context: template.Context, rows: Sequence[Any], most: int, *name: object) -> Fold:
    key = "-".join(map(str, name))
    asked = context["request"].GET.get("all", "") if "request" in context else ""
    # A list in a row of this one has a key that ends in the row's number, and that row must be there.
    row = whole_number(asked.removeprefix(f"{key}-")) if asked.startswith(f"{key}-") else None
    return Fold(rows if asked == key else rows[: max(most, row or 0)], len(rows), key, asked == key)

"""Conditions on text in which case does not matter. SQLite's own know only ASCII, but its patterns are Python's."""

import re

from django.db.models import Q

from changesets.storage.text import storable


def equal(field: str, text: str) -> Q:
    text = storable(text)
    return Q((f"{field}__iexact", text) if text.isascii() else (f"{field}__iregex", f"^{re.escape(text)}$"))


def holding(field: str, text: str) -> Q:
    text = storable(text)
    return Q((f"{field}__icontains", text) if text.isascii() else (f"{field}__iregex", re.escape(text)))

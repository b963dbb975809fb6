"""The name that was probably meant."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_PLAIN = re.compile(r'[a-z_][a-z0-9_$]*|".*"')
_LONGEST_NAME = 300


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The caller passes only names that the author may see."""
    by_lower_case = {other.lower(): other for other in sorted(known) if len(other) <= _LONGEST_NAME}
    close = get_close_matches(name[:_LONGEST_NAME].lower(), by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[close[0]] if close else None


def typed(name: str) -> str:
    """A column's name as one has to write it."""
    return name if _PLAIN.fullmatch(name) else '"' + name.replace('"', '""') + '"'


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    near = nearest(name, known)
    return f"Did you mean {typed(near)}?" if near else None

"""A seed's columns, with the types that dbt would give them."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import lru_cache

from gates.project.model import Seed
from gates.project.seeds import distinct_cells, is_blank

# dbt takes these around and inside a number.
_NUMBER = re.compile(r"[-+]?[$£€¥]?(?:\d[\d,]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?%?")
_WHOLE = re.compile(r"[^.eE]*(?:\.0*)?%?")


@lru_cache(maxsize=64)
def inferred_types(seed: Seed) -> list[str]:
    """By position, in the spelling of dbt's SQL adapters."""
    return [_type_of({cell.strip() for cell in cells if not is_blank(cell)}) for cells in distinct_cells(seed)[1]]


def _type_of(values: set[str]) -> str:
    tests: Sequence[tuple[str, Callable[[str], object]]] = (
        ("integer", lambda value: value.isdecimal() or (_NUMBER.fullmatch(value) and _WHOLE.fullmatch(value))),
        ("float8", _NUMBER.fullmatch),
        ("date", lambda value: _is_time(value, r"\d{4}-\d\d-\d\d")),
        ("timestamp without time zone", lambda value: _is_time(value, r"\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d|T.+)")),
        ("boolean", lambda value: value.lower() in ("true", "false")),
    )
    return next((name for name, test in tests if all(map(test, values))), "text")


def _is_time(value: str, pattern: str) -> bool:
    try:
        return bool(re.fullmatch(pattern, value) and datetime.fromisoformat(value))
    except ValueError:
        return False

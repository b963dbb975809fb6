"""One label against one value."""

import operator
import re
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any, Literal

from gates.policy.truth import Truth

Operator = Literal[
    "exists", "absent", "is_true", "is_false",
    "eq", "ne", "in", "not_in", "matches", "gt", "ge", "lt", "le",
    "intersects", "subset_of", "not_subset_of", "superset_of",
]  # fmt: skip


class Absent(Enum):
    """No such key, which is not the same as a key set to null."""

    KEY = "absent"


PRESENCE: dict[str, Callable[[Any], bool]] = {
    "exists": lambda found: found is not Absent.KEY,
    "absent": lambda found: found is Absent.KEY,
    "is_true": lambda found: found is not Absent.KEY and bool(found),
    "is_false": lambda found: found is not Absent.KEY and not found,
}
ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "gt": operator.gt,
    "ge": operator.ge,
    "lt": operator.lt,
    "le": operator.le,
}
SETS: dict[str, Callable[[Any, Any], bool]] = {
    "intersects": lambda found, value: any(each in value for each in found),
    "subset_of": lambda found, value: all(each in value for each in found),
    "not_subset_of": lambda found, value: any(each not in value for each in found),
    "superset_of": lambda found, value: all(each in found for each in value),
}


def look_up(labels: Mapping[str, Any], key: str) -> Any:
    """A dotted key walks maps. A label whose own name has dots is found too."""
    found: Any = labels
    for part in key.split("."):
        if not isinstance(found, Mapping) or part not in found:
            return labels.get(key, Absent.KEY)
        found = found[part]
    return found


def suits(op: Operator, value: object) -> bool:
    """Whether the policy's side of a comparison has the type that the operator wants."""
    if op in ORDERINGS:
        return _is_number(value)
    return _is_list(value) if op in SETS or op in ("in", "not_in") else True


def compare(found: Any, op: Operator, value: Any) -> Truth:
    if op in PRESENCE:
        return Truth.of(PRESENCE[op](found))
    if found is Absent.KEY:
        return Truth.MISSING
    if not suits(op, value):
        return Truth.ERROR
    if op in ORDERINGS:
        return Truth.of(ORDERINGS[op](found, value)) if _is_number(found) else Truth.ERROR
    if op in SETS:
        return Truth.of(SETS[op](found, value)) if _is_list(found) else Truth.ERROR
    if op == "matches":
        is_text = found is not None and not _is_list(found) and not isinstance(found, Mapping)
        return Truth.of(re.fullmatch(value, str(found))) if is_text else Truth.ERROR
    met = found == value if op in ("eq", "ne") else found in value
    return Truth.of(met == (op in ("eq", "in")))


def _is_number(value: object) -> bool:
    # NaN is below and above nothing, so it would switch off every ordering.
    return isinstance(value, int | float) and not isinstance(value, bool) and value == value


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple)

"""Kleene's three-valued logic, with the cause of an unknown kept."""

from collections.abc import Iterable
from enum import Enum


class Truth(Enum):
    TRUE = "true"
    FALSE = "false"
    # Unknown for want of a label.
    MISSING = "missing"
    # Unknown because a label has the wrong type, or lineage is unresolved.
    ERROR = "error"
    # Unknown because the plane gave no such count. It is settled as an error is.
    NO_DATA = "no_data"

    @classmethod
    def of(cls, value: object) -> "Truth":
        return cls.TRUE if value else cls.FALSE

    @property
    def unknown(self) -> bool:
        return self in (Truth.MISSING, Truth.ERROR, Truth.NO_DATA)

    def negated(self) -> "Truth":
        return self if self.unknown else Truth.of(self is Truth.FALSE)


def all_of(values: Iterable[Truth]) -> Truth:
    return _first_present(values, Truth.FALSE, Truth.TRUE)


def any_of(values: Iterable[Truth]) -> Truth:
    return _first_present(values, Truth.TRUE, Truth.FALSE)


def _first_present(values: Iterable[Truth], decisive: Truth, neutral: Truth) -> Truth:
    present = set(values)
    # An error outranks a missing label, so that `on_missing_meta: fail_open` cannot hide it.
    ranked = (decisive, Truth.ERROR, Truth.NO_DATA, Truth.MISSING)
    return next((truth for truth in ranked if truth in present), neutral)

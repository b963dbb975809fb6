"""When a plane's answer may stand for another: it was asked the very same, and nothing got in its way."""

import hashlib
import json
from dataclasses import fields, is_dataclass

from gates.plane.failure import ErrorClass
from gates.plane.job import PlaneOutcome
from gates.report.gate import State

# What a limit or an outage may have left unchecked.
_CUT_SHORT = frozenset({"reader_not_run", "reader_unsure", "test_not_run", "whole_too_large"})
_LASTING = frozenset({None, ErrorClass.BEYOND_ENGINE, *(each for each in ErrorClass if each.is_fault_of_sql)})


def digest_of(*question: object) -> str:
    """Of every field, also those that `==` leaves out, and the same in any process. Empty where there can be none."""
    try:
        return hashlib.sha256(json.dumps(question, default=_plain).encode()).hexdigest()
    except (TypeError, ValueError, RecursionError):  # an author's labels may have any key and any shape
        return ""


def is_conclusive(outcome: PlaneOutcome) -> bool:
    """If not, asking again may well give a fuller answer."""
    states = {result.state for result in (outcome.dry_run, outcome.differential) if result}
    return (
        State.COULD_NOT_RUN not in states
        and (outcome.differential is not None or outcome.dry_run.state != State.PASSED)
        and _CUT_SHORT.isdisjoint(each.reason for each in outcome.unchecked)
        and all(each.error_class in _LASTING for each in outcome.before_after)
    )


def _plain(value: object) -> object:
    if is_dataclass(value):
        return [type(value).__name__, *(getattr(value, field.name) for field in fields(value))]
    return sorted(map(repr, value)) if isinstance(value, set | frozenset) else [type(value).__name__, repr(value)]

"""Frozen dataclasses to JSON values and back, for the database, the broker and the API."""

from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter

T = TypeVar("T")


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def to_json(value: object) -> dict[str, Any]:
    kind: type = type(value)
    return cast(dict[str, Any], _adapter(kind).dump_python(value, mode="json"))


def from_json(kind: type[T], data: object) -> T:
    """Unknown keys are ignored, so that parts of different releases can talk."""
    return cast(T, _adapter(cast(type, kind)).validate_python(data))

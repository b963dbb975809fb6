"""A question of ours to a source: which rows have these keys, or lie in this range. It holds values, and no SQL."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from typing import Literal
from uuid import UUID

from gates.sql.types import Family, SqlType

Constant = Decimal | str | date | datetime | UUID
Operator = Literal["in", "<", "<=", ">", ">="]


class Kind(Enum):
    """Types whose values compare alike on every engine."""

    EXACT = "exact"
    DOUBLE = "double"
    TEXT = "text"
    PADDED = "padded"
    DATE = "date"
    MOMENT = "moment"
    UUID = "uuid"


_KINDS = {
    **dict.fromkeys((Family.INTEGER, Family.LONG, Family.DECIMAL, Family.NUMBER), Kind.EXACT),
    Family.DATE: Kind.DATE,
    Family.TIMESTAMP: Kind.MOMENT,
    Family.UUID: Kind.UUID,
}


def kind_of(declared: SqlType | None) -> Kind | None:
    """None also for `real`, which engines widen in different ways to meet a constant."""
    if declared is None:
        return None
    name = (declared.name or "").partition("(")[0]
    if declared.family is Family.TEXT:
        return Kind.PADDED if name in ("char", "bpchar") else Kind.TEXT
    return Kind.DOUBLE if name == "double" else _KINDS.get(declared.family)


@dataclass(frozen=True)
class Key:
    """A column, as it is declared."""

    name: str
    kind: Kind


@dataclass(frozen=True)
class Comparison:
    key: Key
    operator: Operator
    # Several only for `in`.
    values: tuple[Constant, ...]


@dataclass(frozen=True)
class Partners:
    """The rows that join those of another probe."""

    of: Probe
    # Ours, and theirs.
    keys: tuple[tuple[Key, Key], ...]


@dataclass(frozen=True)
class Probe:
    table: str
    # A row meets each of these, by meeting any of its comparisons.
    conditions: tuple[tuple[Comparison, ...], ...] = ()
    partners: Partners | None = None


@dataclass(frozen=True)
class Found:
    """A source's answer to a probe, for it to copy all of those rows later in the same draw."""

    rows: int
    # The stored columns that decide whether a row is among them.
    columns: tuple[str, ...]
    # In the source's own SQL.
    condition: str = field(repr=False)
    # The table is too large to scan.
    by_index: bool = False

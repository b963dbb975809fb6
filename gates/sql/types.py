"""Type families, the type that a spelling stands for, and which may be stored in which."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from gates.profiles import PORTABLE, profile_of
from gates.profiles.types import spellings


class Family(StrEnum):
    INTEGER = "integer"
    LONG = "long"
    DECIMAL = "decimal"
    FLOAT = "float"
    # Surely a number, but the engines disagree on which kind, or (Snowflake) do not tell them apart.
    NUMBER = "number"
    TEXT = "text"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"
    TIME = "time"
    INTERVAL = "interval"
    BINARY = "binary"
    UUID = "uuid"
    JSON = "json"
    ARRAY = "array"
    STRUCT = "struct"
    MAP = "map"


# Each family may be stored in those after it.
WIDENING = (Family.INTEGER, Family.LONG, Family.DECIMAL, Family.FLOAT)
NUMBERS = frozenset({*WIDENING, Family.NUMBER})


@dataclass(frozen=True, slots=True)
class SqlType:
    family: Family
    # One spelling for each type, such as `decimal(12,2)` or `timestamptz`. None if only the family is certain.
    name: str | None = None
    # Digits after the point, where certain.
    scale: int | None = None
    element: "SqlType | None" = None
    # A struct's members, in lower case. Empty if unknown.
    members: "tuple[tuple[str, SqlType | None], ...]" = ()
    # For `Family.NUMBER`: the narrowest that it is on any engine. An average is no integer on any.
    at_least: Family = Family.INTEGER

    @property
    def narrowest(self) -> int:
        """A number's place in `WIDENING`, or the lowest that it may have."""
        return WIDENING.index(self.at_least if self.family is Family.NUMBER else self.family)

    def __str__(self) -> str:
        return self.name or self.family.value


_SIZE = re.compile(r" ?\( ?(\d{1,9}|max) ?(?:, ?(-?\d{1,9}) ?)?\)")
_ARRAY = re.compile(r"(.+?) ?(?:\[\d*\]| array(?: ?\[\d*\])?)|array ?[<(](.+)[>)]")
_NESTED = re.compile(r"(struct|map) ?[<(](.*)[>)]")
_MEMBER = re.compile(r' ?(?:["`]([^"`]+)["`]|(\w+)) ?:? ?(.*)')
_LONGEST_SPELLING = 4000


@lru_cache(maxsize=4096)
def parse_type(text: str | None, dialect: str = PORTABLE) -> SqlType | None:
    """None for a spelling that is not known here, which then fits anything."""
    if not text or len(text) > _LONGEST_SPELLING:
        return None
    text = " ".join(text.lower().split())
    if array := _ARRAY.fullmatch(text):
        return array_of(parse_type(array[1] or array[2], dialect))
    if nested := _NESTED.fullmatch(text):
        members = _members(nested[2], dialect) if nested[1] == "struct" else ()
        return SqlType(Family(nested[1]), text, members=members)
    if text.startswith("interval "):
        return SqlType(Family.INTERVAL, text)
    size = _SIZE.search(text)
    found = spellings().get(_SIZE.sub("", text, count=1))
    if found is None or not found.type:
        return None
    kind, name, profile = Family(found.family), found.type, profile_of(dialect)
    scale = int(size[2] or 0) if size and kind is Family.DECIMAL else None
    if size:
        name = f"{'varchar' if name == 'text' else name}({size[1]}{'' if scale is None else f',{scale}'})"
    if profile.one_exact_type and kind in (Family.INTEGER, Family.LONG, Family.DECIMAL):
        return SqlType(Family.NUMBER, name, scale)
    if profile.one_integer_type and kind is Family.INTEGER:
        return SqlType(Family.LONG, "bigint")
    return SqlType(kind, name, scale)


def family(type_text: str | None, dialect: str = PORTABLE) -> Family | None:
    parsed = parse_type(type_text, dialect)
    return parsed.family if parsed else None


def array_of(element: SqlType | None) -> SqlType:
    return SqlType(Family.ARRAY, f"{element.name}[]" if element and element.name else None, element=element)


def fits(value: SqlType | None, target: SqlType | None) -> bool:
    """False only where it is proven that `value` would have to narrow, or is of another family."""
    if value is None or target is None:
        return True
    if value.family in NUMBERS and target.family in NUMBERS:
        return target.family is Family.NUMBER or value.narrowest <= target.narrowest
    if value.family is target.family:
        return fits(value.element, target.element)
    return (value.family, target.family) == (Family.DATE, Family.TIMESTAMP)


def loses_scale(value: SqlType | None, target: SqlType | None) -> bool:
    if value is None or target is None or value.scale is None or target.scale is None:
        return False
    return value.scale > target.scale


def _members(text: str, dialect: str) -> tuple[tuple[str, SqlType | None], ...]:
    parts, depth, start = [], 0, 0
    for index, char in enumerate(text + ","):
        depth += (char in "<(") - (char in ">)")
        if char == "," and not depth:
            parts.append(_MEMBER.fullmatch(text[start:index]))
            start = index + 1
    if not all(part and part[3] for part in parts):
        return ()
    return tuple((part[1] or part[2], parse_type(part[3], dialect)) for part in parts if part)

"""Type families, the spellings that belong to each, and which may be stored in which."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache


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
    # For `Family.NUMBER`: the narrowest that it is on any engine. An average is no integer on either.
    at_least: Family = Family.INTEGER

    @property
    def narrowest(self) -> int:
        """A number's place in `WIDENING`, or the lowest that it may have."""
        return WIDENING.index(self.at_least if self.family is Family.NUMBER else self.family)

    def __str__(self) -> str:
        return self.name or self.family.value


# The first spelling of each row is the type's name.
_SPELLINGS = {
    Family.INTEGER: (
        "tinyint|int1|byte|byteint",
        "smallint|int2|short|int16|smallserial",
        "integer|int|int4|int32|signed|serial",
        "utinyint",
        "usmallint",
    ),
    Family.LONG: ("bigint|int8|long|int64|bigserial", "hugeint|int128", "uinteger", "ubigint", "uhugeint"),
    Family.DECIMAL: ("decimal|numeric|dec|number", "bignumeric|bigdecimal"),
    Family.FLOAT: ("real|float4", "double|double precision|float8|float64", "float"),
    Family.TEXT: ("text|string|varchar|character varying|char varying|nvarchar", "char|character|bpchar|nchar"),
    Family.BOOLEAN: ("boolean|bool|logical",),
    Family.DATE: ("date",),
    Family.TIMESTAMP: (
        "timestamp|timestamp without time zone|datetime|timestamp_ntz|timestampntz|timestamp_us",
        "timestamptz|timestamp with time zone|timestamp_tz",
        "timestamp_ltz|timestampltz|timestamp with local time zone",
        "timestamp_s",
        "timestamp_ms",
        "timestamp_ns",
    ),
    Family.TIME: ("time|time without time zone", "timetz|time with time zone"),
    Family.INTERVAL: ("interval",),
    Family.BINARY: ("bytea|blob|binary|varbinary|bytes|varbyte",),
    Family.UUID: ("uuid",),
    Family.JSON: ("json", "jsonb"),
    Family.ARRAY: ("array",),
    Family.STRUCT: ("struct",),
    Family.MAP: ("map",),
}
_BY_SPELLING = {
    spelling: (kind, row.split("|")[0])
    for kind, rows in _SPELLINGS.items()
    for row in rows
    for spelling in row.split("|")
}
_SIZE = re.compile(r" ?\( ?(\d{1,9}|max) ?(?:, ?(-?\d{1,9}) ?)?\)")
_ARRAY = re.compile(r"(.+?) ?(?:\[\d*\]| array(?: ?\[\d*\])?)|array ?[<(](.+)[>)]")
_NESTED = re.compile(r"(struct|map) ?[<(](.*)[>)]")
_MEMBER = re.compile(r' ?(?:["`]([^"`]+)["`]|(\w+)) ?:? ?(.*)')
_LONGEST_SPELLING = 4000


@lru_cache(maxsize=4096)
def parse_type(text: str | None, dialect: str = "portable") -> SqlType | None:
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
    found = _BY_SPELLING.get(_SIZE.sub("", text, count=1))
    if found is None:
        return None
    kind, name = found
    scale = int(size[2] or 0) if size and kind is Family.DECIMAL else None
    if size:
        name = f"{'varchar' if name == 'text' else name}({size[1]}{'' if scale is None else f',{scale}'})"
    if dialect == "snowflake" and kind in (Family.INTEGER, Family.LONG, Family.DECIMAL):
        return SqlType(Family.NUMBER, name, scale)
    if dialect == "bigquery" and kind is Family.INTEGER:
        return SqlType(Family.LONG, "bigint")
    return SqlType(kind, name, scale)


def family(type_text: str | None, dialect: str = "portable") -> Family | None:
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

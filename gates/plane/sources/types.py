"""Declared types, as DuckDB holds them."""

import re

from gates.profiles import PORTABLE
from gates.sql.types import Family, SqlType, parse_type

MAX_DIGITS = 38
# Of a column that was written with nothing but NULLs.
NO_TYPE = '"NULL"'

_BY_FAMILY = {
    Family.TEXT: "VARCHAR",
    Family.BOOLEAN: "BOOLEAN",
    Family.DATE: "DATE",
    Family.INTERVAL: "INTERVAL",
    Family.BINARY: "BLOB",
    Family.UUID: "UUID",
    Family.JSON: "JSON",
}
_BY_NAME = {
    "real": "FLOAT",
    "double": "DOUBLE",
    # Eight bytes in PostgreSQL and four in DuckDB. The wider loses nothing.
    "float": "DOUBLE",
    "timestamptz": "TIMESTAMPTZ",
    "timestamp_ltz": "TIMESTAMPTZ",
    "timestamp": "TIMESTAMP",
    "timestamp_s": "TIMESTAMP",
    "timestamp_ms": "TIMESTAMP",
    "timestamp_ns": "TIMESTAMP_NS",
    "time": "TIME",
    "timetz": "TIMETZ",
}


def duckdb_type(declared: str | None, dialect: str = PORTABLE) -> str | None:
    """None where the declaration does not settle it: an unknown type, `decimal` with no size, a struct or a map.

    The result is never the declaration's own text, so it is safe to put in SQL.
    """
    return _spell(parse_type(declared, dialect))


def declarable(duckdb_name: str) -> str:
    """DuckDB's name for a type, as a catalog would declare it. An enum's type lists its values, so it goes."""
    if duckdb_name == NO_TYPE:
        return "VARCHAR"
    return re.sub(r"^FLOAT\b", "REAL", re.sub(r"ENUM\((?:'(?:[^']|'')*'(?:, )?)*\)", "VARCHAR", duckdb_name))


def canonical(written: str | None) -> str | None:
    """`character varying(20)` is `varchar(20)`. A struct keeps the case of its members."""
    kind = parse_type(written)
    return kind.name if kind and kind.name and '"' not in kind.name else written


def size_of(kind: SqlType) -> int | None:
    """The 12 of `decimal(12,2)` or `varchar(12)`."""
    size = re.search(r"\((\d+)", kind.name or "")
    return int(size[1]) if size else None


def _spell(kind: SqlType | None) -> str | None:
    if kind is None:
        return None
    name = (kind.name or "").partition("(")[0]
    if kind.family is Family.ARRAY:
        element = _spell(kind.element)
        return element and f"{element}[]"
    if kind.family in (Family.INTEGER, Family.LONG):
        return name.upper()
    if kind.family in (Family.DECIMAL, Family.NUMBER):
        digits = size_of(kind)
        if digits is None or kind.scale is None or not 0 <= kind.scale <= digits <= MAX_DIGITS or not digits:
            return None
        return f"DECIMAL({digits},{kind.scale})"
    return _BY_FAMILY.get(kind.family) or _BY_NAME.get(name)

"""SQL that gives a stored column its declared type, and SQL that finds the values which that would change."""

import re
from dataclasses import dataclass

from gates.plane.sources.types import NO_TYPE, size_of
from gates.project.names import quote
from gates.sql.types import NUMBERS, Family, SqlType, parse_type

_DATE = r"\d{4,}-\d\d-\d\d"
_MICROSECONDS = r"\d\d:\d\d(:\d\d(\.\d{1,6}0*)?)?"
_UTC, _ANY_ZONE = r"(Z|[-+]00(:?00)?)?", r"(Z|[-+]\d\d(:?\d\d){0,2})?"
# DuckDB's casts are lenient: they round 1.5 to an integer, drop a time or an offset, and take 24-01-02 for year 24.
_STRICTLY = {
    "DATE": rf"{_DATE}([ T]00:00(:00(\.0*)?)?{_UTC})?|-?infinity",
    "TIMESTAMP": rf"{_DATE}([ T]{_MICROSECONDS}{_UTC})?|-?infinity",
    "TIMESTAMP_NS": rf"{_DATE}([ T]\d\d:\d\d(:\d\d(\.\d{{1,9}}0*)?)?{_UTC})?",
    "TIMESTAMPTZ": rf"{_DATE}([ T]{_MICROSECONDS}{_ANY_ZONE})?|-?infinity",
    "TIME": _MICROSECONDS,
    "TIMETZ": _MICROSECONDS + _ANY_ZONE,
    "INTERVAL": r".*[a-zA-Z:].*",
}
_FLOAT = r"[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:nan|inf|infinity))"


@dataclass(frozen=True)
class Fit:
    # The column's name in the file, and SQL for its value in the declared type.
    stored: str
    value: str
    # True for a value that does not fit. None where all do.
    misfit: str | None = None


def fit(name: str, stored: str, target: str, declared: SqlType | None) -> Fit:
    """`stored` and `target` are DuckDB's names for the types."""
    column = quote(name)
    if stored == NO_TYPE:
        return Fit(name, f"NULL::{target}")
    was, wanted = parse_type(stored), parse_type(target)
    if stored == target or (was and wanted and was.name == wanted.name and was.name):
        return Fit(name, column, _too_long(column, declared))
    value = f"TRY(CAST({column} AS {target}))"
    if wanted and wanted.family is Family.TEXT and stored != "BLOB":
        return Fit(name, value, _too_long(value, declared))
    if stored == "VARCHAR":
        value, fits = _from_text(column, value, target, wanted)
    elif stored == "BLOB" and target == "VARCHAR":
        value, fits = f"TRY(decode({column}))", "true"
    elif was and wanted and was.family in NUMBERS and wanted.family is Family.FLOAT:
        fits = f"isfinite({value}) OR NOT isfinite({column}::DOUBLE)"
    else:
        fits = f"TRY(CAST({value} AS {stored})) IS NOT DISTINCT FROM {column}"
    return Fit(name, value, f"{column} IS NOT NULL AND ({value} IS NOT NULL AND ({fits})) IS NOT TRUE")


def _from_text(column: str, value: str, target: str, wanted: SqlType | None) -> tuple[str, str]:
    kind = wanted.family if wanted else None
    if wanted and kind in (Family.INTEGER, Family.LONG, Family.DECIMAL):
        return value, _matches(column, rf"[-+]?(\d+\.?|\d*\.\d{{0,{wanted.scale or 0}}}0*)")
    if kind is Family.FLOAT:
        return value, f"{_matches(column, _FLOAT)} AND (isfinite({value}) OR NOT regexp_matches({column}, '\\d'))"
    if kind is Family.BINARY:  # PostgreSQL's spelling, or else DuckDB's
        hexadecimal = _matches(column, r"\\x([0-9a-fA-F]{2})*")
        return f"CASE WHEN {hexadecimal} THEN TRY(unhex({column}[3:])) ELSE {value} END", "true"
    if kind is Family.ARRAY:
        if target.startswith(("VARCHAR", "JSON")):  # JSON, for its escapes; else DuckDB's own spelling
            return f"coalesce(TRY({column}::JSON::{target}), {value})", "true"
        if re.match(r"DECIMAL|\w*INT(EGER)?\[", target):
            doubles = "DOUBLE" + target[target.index("[") :]
            return value, f"{value}::{doubles} IS NOT DISTINCT FROM TRY({column}::{doubles})"
    return value, _matches(column, _STRICTLY[target]) if target in _STRICTLY else "true"


def _matches(column: str, pattern: str) -> str:
    return f"regexp_full_match({column}, '{pattern}')"


def _too_long(text: str, declared: SqlType | None) -> str | None:
    size = size_of(declared) if declared and declared.family is Family.TEXT else None
    return f"length(rtrim({text})) > {size}" if size else None

"""Spark's types, and the SQL that turns their values into text and back."""

import re
from collections.abc import Sequence
from typing import Any

from gates.plane.clusters.spelling import DAYS, WIDER, ClusterSpelling, interval_from_text, months_in, seconds_in
from gates.plane.engines.common_types import TypeTree, array_of, map_of, tree_of

_OWN = {
    **WIDER,
    **{name.upper(): name for name in ("tinyint", "smallint", "integer", "bigint", "double", "boolean", "date")},
    "BLOB": "binary",
    "INTERVAL": DAYS,
}
# By its name in a schema's JSON.
_COMMON = {
    **{name: name.upper() for name in ("integer", "float", "double", "boolean", "date", "timestamp")},
    "byte": "TINYINT",
    "short": "SMALLINT",
    "long": "BIGINT",
    "void": "INTEGER",
    "binary": "BLOB",
    "timestamp_ntz": "TIMESTAMP",
    "variant": "JSON",
}


class SparkSpelling(ClusterSpelling):
    text = "string"

    def quoted(self, *parts: str) -> str:
        return ".".join("`" + part.replace("`", "``") + "`" for part in parts)

    def type_name(self, kind: TypeTree) -> str:
        if kind.parts:
            named = kind.name == "STRUCT"
            parts = (f"{self.quoted(name)}: " * named + self.type_name(part) for name, part in kind.parts)
            return f"{kind.name.lower()}<{', '.join(parts)}>"
        if kind.own or kind.name.startswith("DECIMAL"):
            return kind.own or kind.name.lower()
        return "timestamp" if kind.name.startswith("TIMESTAMP") else _OWN.get(kind.name, "string")

    def leaf_as_text(self, value: str, kind: TypeTree) -> str:
        if kind.name == "BLOB":
            return f"concat(chr(92), 'x', lower(hex({value})))"
        if kind.own == "variant":
            return f"to_json({value})"
        if kind.name != "INTERVAL":
            # With ANSI mode off, a plain cast writes a small decimal with an exponent.
            return f"try_cast({value} as string)"
        if kind.own == "interval":
            days, hours, minutes, seconds = (
                f"extract({part} from {value})" for part in ("day", "hour", "minute", "second")
            )
            months = f"extract(year from {value}) * 12 + extract(month from {value})"
            return f"concat({months}, ' months ', {_clock(f'make_dt_interval({days}, {hours}, {minutes}, {seconds})')})"
        if re.search("year|month", kind.own):
            return f"concat(cast(cast({value} as interval month) as integer), ' months')"
        return _clock(value)

    def leaf_from_text(self, text: str, kind: TypeTree) -> str:
        if kind.name == "BLOB":
            return f"unhex(substr({text}, 3))"
        if kind.name == "INTERVAL":
            months, seconds = (
                f"make_ym_interval(0, {months_in(text)})",
                f"make_dt_interval(0, 0, 0, {seconds_in(text)})",
            )
            return interval_from_text(text, kind, months, seconds)
        return f"cast({text} as {self.type_name(kind)})"

    def struct(self, values: Sequence[str], kind: TypeTree) -> str:
        members = (f"{value} as {self.quoted(name)}" for (name, _), value in zip(kind.parts, values, strict=True))
        return f"struct({', '.join(members)})"

    def as_json(self, value: str) -> str:
        return f"to_json({value}, map('ignoreNullFields', 'false'))"

    def from_json(self, text: str, kind: TypeTree) -> str:
        return f"from_json({text}, {literal(self.type_name(kind))}, map('mode', 'FAILFAST'))"

    def hashed(self, texts: Sequence[str]) -> str:
        return f"xxhash64({', '.join(texts)})"

    def forcing(self, values: Sequence[str]) -> str:
        return f"count_if(hash({', '.join(values)}) % 2 < 2)"

    def about_distinct(self, value: str) -> str:
        return f"approx_count_distinct({value})"

    def to_nine_digits(self, number: str) -> str:
        return f"format_string('%.8e', cast({number} as double) + 0)"


def own_type(common_type: str) -> str:
    return SparkSpelling().type_name(tree_of(common_type))


def literal(text: str) -> str:
    """In hex, since what a backslash or two quotes mean in a string is a setting."""
    return f"cast(x'{text.encode(errors='replace').hex()}' as string)"


def tree_from(described: Any) -> TypeTree:
    """From a type's JSON."""
    if isinstance(described, str):
        if described.startswith(("decimal", "interval")):
            is_decimal = described.startswith("decimal")
            return TypeTree(described.upper()) if is_decimal else TypeTree("INTERVAL", own=described)
        if described.startswith("time("):
            return TypeTree("TIME", own=described)
        return TypeTree(_COMMON.get(described, "VARCHAR"), own=described * (described in ("timestamp_ntz", "variant")))
    match described["type"]:
        case "array":
            return array_of(tree_from(described["elementType"]))
        case "map":
            return map_of(tree_from(described["keyType"]), tree_from(described["valueType"]))
        case "struct" if described["fields"]:
            return TypeTree("STRUCT", tuple((each["name"], tree_from(each["type"])) for each in described["fields"]))
    return TypeTree("VARCHAR")


def _clock(interval: str) -> str:
    return f"regexp_extract(cast(cast({interval} as interval hour to second) as string), '-?[0-9][0-9:.]*', 0)"

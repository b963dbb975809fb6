"""Trino's types, and the SQL that turns their values into text and back."""

from collections.abc import Sequence
from typing import Any

from gates.plane.clusters.spelling import (
    DAYS,
    MONTHS,
    WIDER,
    ClusterSpelling,
    interval_from_text,
    months_in,
    seconds_in,
)
from gates.plane.engines.common_types import TypeTree, array_of, map_of, tree_of
from gates.plane.failure import ErrorClass, Failure

# An array may be written with 254.
_ELEMENTS = 100
_ALIKE = ("tinyint", "smallint", "integer", "bigint", "double", "boolean", "date", "json", "uuid")
_OWN = {
    **WIDER,
    **{name.upper(): name for name in _ALIKE},
    "BLOB": "varbinary",
    "INTERVAL": DAYS,
    # Without a size they keep milliseconds.
    **dict.fromkeys(("TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS"), "timestamp(6)"),
    "TIMESTAMP_NS": "timestamp(9)",
    **dict.fromkeys(("TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE"), "timestamp(6) with time zone"),
    "TIME": "time(6)",
    **dict.fromkeys(("TIMETZ", "TIME WITH TIME ZONE"), "time(6) with time zone"),
}
_COMMON = {
    **{
        name: name.upper() for name in (*_ALIKE, "time", "timestamp", "time with time zone", "timestamp with time zone")
    },
    "real": "FLOAT",
    "varbinary": "BLOB",
    "unknown": "INTEGER",
}


class TrinoSpelling(ClusterSpelling):
    text = "varchar"

    def type_name(self, kind: TypeTree) -> str:
        if kind.parts:
            named = kind.name == "STRUCT"
            parts = (f"{self.quoted(name)} " * named + self.type_name(part) for name, part in kind.parts)
            return f"{'row' if named else kind.name.lower()}({', '.join(parts)})"
        return kind.own or (kind.name.lower() if kind.name.startswith("DECIMAL") else _OWN.get(kind.name, "varchar"))

    def leaf_as_text(self, value: str, kind: TypeTree) -> str:
        text = f"cast({value} as varchar)"
        match kind.name:
            case "VARCHAR" if not kind.own.startswith(("char", "ipaddress")) and kind.own:
                raise Failure(ErrorClass.BEYOND_ENGINE)  # a sketch or a geometry, which has no text
            case "BLOB":
                return rf"'\x' || lower(to_hex({value}))"
            case "JSON":
                return f"json_format({value})"
            case "FLOAT":  # its own text has only seven digits
                return f"cast(cast({value} as double) as varchar)"
            case "TIMESTAMP WITH TIME ZONE":
                in_utc = f"cast(cast({value} at time zone 'UTC' as timestamp(9)) as varchar)"
                return f"{_without_zeros(in_utc)} || '+00'"
            case "TIMESTAMP" | "TIME":
                return _without_zeros(text)
            case "INTERVAL" if kind.own == MONTHS:
                return f"regexp_replace({text}, '^(-?)([0-9]+)-([0-9]+)$', '$1$2 years $1$3 months')"
            case "INTERVAL":
                return f"regexp_replace({text}, '^(-?)([0-9]+) ', '$1$2 days $1')"
        return text

    def leaf_from_text(self, text: str, kind: TypeTree) -> str:
        own = self.type_name(kind)
        if kind.name == "BLOB":
            return f"from_hex(substr({text}, 3))"
        if kind.name == "JSON":
            return f"json_parse({text})"
        if kind.name == "INTERVAL":
            seconds = f"interval '0.001' second * cast({seconds_in(text)} * 1000 as bigint)"
            return interval_from_text(text, kind, f"interval '1' month * {months_in(text)}", seconds)
        if own in ("double", "real"):
            text = f"regexp_replace(regexp_replace({text}, 'inf$', 'Infinity'), '^-?nan$', 'NaN')"
        elif own.endswith("time zone"):
            text = f"regexp_replace({text}, '(:[0-9.]+[+-][0-9][0-9])$', '$1:00')"
        return f"cast({text} as {own})"

    def struct(self, values: Sequence[str], kind: TypeTree) -> str:
        return f"cast(row({', '.join(values)}) as {self.type_name(kind)})"

    def member(self, value: str, kind: TypeTree, place: int) -> str:
        return f"{value}[{place + 1}]"

    def as_json(self, value: str) -> str:
        return f"json_format(cast({value} as json))"

    def from_json(self, text: str, kind: TypeTree) -> str:
        return f"cast(json_parse({text}) as {self.type_name(kind)})"

    def hashed(self, texts: Sequence[str]) -> str:
        return f"from_big_endian_64(xxhash64(to_utf8(array_join(array[{', '.join(texts)}], '|'))))"

    def forcing(self, values: Sequence[str]) -> str:
        arrays = (", ".join(values[at : at + _ELEMENTS]) for at in range(0, len(values), _ELEMENTS))
        return f"count_if({' + '.join(f'cardinality(array_distinct(array[{each}]))' for each in arrays)} >= 0)"

    def about_distinct(self, value: str) -> str:
        return f"approx_distinct({value})"

    def to_nine_digits(self, number: str) -> str:
        return f"format('%.8e', cast({number} as double) + 0)"


def own_type(common_type: str) -> str:
    return TrinoSpelling().type_name(tree_of(common_type))


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def tree_from(signature: Any) -> TypeTree:
    """From a type's signature in the protocol."""
    name, arguments = signature["rawType"].lower(), [each["value"] for each in signature["arguments"]]
    match name:
        case "array":
            return array_of(tree_from(arguments[0]))
        case "map":
            return map_of(*map(tree_from, arguments))
        case "row":
            names = [(each.get("fieldName") or {}).get("name") or f"col{at}" for at, each in enumerate(arguments, 1)]
            kinds = (tree_from(each["typeSignature"]) for each in arguments)
            return TypeTree("STRUCT", tuple(zip(names, kinds, strict=True)))
        case "decimal":
            return TypeTree(f"DECIMAL({arguments[0]},{arguments[1]})")
        case "char":
            return TypeTree("VARCHAR", own=f"char({arguments[0]})")
    if name in (MONTHS, DAYS):
        return TypeTree("INTERVAL", own=name)
    word, _, zone = name.partition(" ")
    own = f"{word}({arguments[0]}) {zone}".strip() if name.startswith("time") and arguments else ""
    return TypeTree(_COMMON.get(name, "VARCHAR"), own=own if name in (*_COMMON, "varchar") else name)


def _without_zeros(text: str) -> str:
    return f"regexp_replace({text}, '[.]0+$|([.][0-9]*[1-9])0+$', '$1')"

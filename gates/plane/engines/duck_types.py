"""DuckDB's types, and the SQL that turns their values into text and back."""

import re

from gates.plane.engines.interface import Kind, ResultColumn

_ARRAY = re.compile(r"(.+)\[\d*\]", re.DOTALL)
# Their text does not say which type a value has, and their JSON does.
_UNTAGGED_IN_TEXT = re.compile(r"\b(UNION\(|VARIANT\b)")
_KINDS = {
    r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM": Kind.INTEGER,
    r"DECIMAL.*": Kind.DECIMAL,
    r"DOUBLE": Kind.DOUBLE,
    r"FLOAT": Kind.REAL,
    r"BOOLEAN": Kind.BOOLEAN,
    r"JSON": Kind.JSON,
    r"BLOB": Kind.BYTES,
    r"DATE|TIMESTAMP.*": Kind.MOMENT,
    r"TIME(_NS| WITH TIME ZONE)?": Kind.TIME,
    r"INTERVAL": Kind.INTERVAL,
    r"TUPLE\(.*": Kind.TUPLE,
}


def split_array(type_name: str) -> tuple[str, int]:
    """The type of the innermost elements, and how deep they lie."""
    depth = 0
    while array := _ARRAY.fullmatch(type_name):
        type_name, depth = array[1], depth + 1
    return type_name, depth


def kind_of(type_name: str) -> Kind:
    element = split_array(type_name)[0]
    return next((kind for pattern, kind in _KINDS.items() if re.fullmatch(pattern, element)), Kind.TEXT)


def describe(name: str, type_name: str) -> ResultColumn:
    stored = type_name.replace('"NULL"', "INTEGER")  # as CREATE TABLE AS has it
    return ResultColumn(name, kind_of(stored), split_array(stored)[1] > 0, stored, stored)


def as_text(value: str, type_name: str) -> str:
    element, depth = split_array(type_name)
    if element == "BLOB":
        text = _each(value, depth, r"'\x' || lower(hex({}))")
    elif _UNTAGGED_IN_TEXT.search(element):
        text = _each(value, depth, "cast(cast({} as json) as varchar)")
    else:
        text = f"cast({value} as varchar{'[]' * depth})"
    return f"cast(to_json({text}) as varchar)" if depth else text


def from_text(value: str, type_name: str) -> str:
    element, depth = split_array(type_name)
    if depth:
        value = f"cast(cast({value} as json) as varchar{'[]' * depth})"
    # PostgreSQL's spellings that DuckDB does not read.
    respelling = {
        Kind.BYTES: "unhex(substr({}, 3))",
        Kind.INTERVAL: "replace({}, '+', '')",
        Kind.MOMENT: r"regexp_replace({}, '^(\S+)(.*) BC$', '\1 (BC)\2')",
    }.get(kind_of(element), "cast({} as json)" if _UNTAGGED_IN_TEXT.search(element) else None)
    return f"cast({_each(value, depth, respelling) if respelling else value} as {type_name})"


def _each(value: str, depth: int, template: str) -> str:
    if not depth:
        return template.format(value)
    return f"list_transform({value}, lambda item{depth}: {_each(f'item{depth}', depth - 1, template)})"

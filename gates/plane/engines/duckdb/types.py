"""DuckDB's types, and the SQL that turns their values into text and back."""

import re
from collections.abc import Sequence

from gates.plane.engines.common_types import TypeTree, split_array, tree_of
from gates.plane.engines.common_types import kind_of as kind_of
from gates.plane.engines.interface import Kind, ResultColumn, quoted
from gates.plane.engines.spelling import Spelling

# Their text does not say which type a value has, and their JSON does.
_UNTAGGED_IN_TEXT = re.compile(r"\b(UNION\(|VARIANT\b)")


def own_type(common_type: str) -> str:
    return common_type


def describe(name: str, type_name: str) -> ResultColumn:
    stored = type_name.replace('"NULL"', "INTEGER")  # as CREATE TABLE AS has it
    return ResultColumn(name, kind_of(stored), split_array(stored)[1] > 0, stored, stored)


def as_text(value: str, type_name: str) -> str:
    element, depth = split_array(type_name)
    if tree_of(element).parts:
        return _Members().as_text(value, tree_of(type_name))
    if element == "BLOB":
        text = _each(value, depth, r"'\x' || lower(hex({}))")
    elif _UNTAGGED_IN_TEXT.search(element):
        text = _each(value, depth, "cast(cast({} as json) as varchar)")
    else:
        text = f"cast({value} as varchar{'[]' * depth})"
    return f"cast(to_json({text}) as varchar)" if depth else text


def from_text(value: str, type_name: str) -> str:
    element, depth = split_array(type_name)
    if tree_of(element).parts:
        return f"cast({_Members().from_text(value, tree_of(type_name))} as {type_name})"
    if depth:
        value = f"cast(cast({value} as json) as varchar{'[]' * depth})"
    # PostgreSQL's spellings that DuckDB does not read.
    respelling = {
        Kind.BYTES: "unhex(substr({}, 3))",
        Kind.INTERVAL: "replace({}, '+', '')",
        Kind.MOMENT: r"if(suffix({0}, 'C'), regexp_replace({0}, '^(\S+)(.*) BC$', '\1 (BC)\2'), {0})",
    }.get(kind_of(element), "cast({} as json)" if _UNTAGGED_IN_TEXT.search(element) else None)
    return f"cast({_each(value, depth, respelling) if respelling else value} as {type_name})"


def _each(value: str, depth: int, template: str) -> str:
    if not depth:
        return template.format(value)
    return f"list_transform({value}, lambda item{depth}: {_each(f'item{depth}', depth - 1, template)})"


class _Members(Spelling):
    """For structs and maps."""

    def type_name(self, kind: TypeTree) -> str:
        return str(kind)

    def leaf_as_text(self, value: str, kind: TypeTree) -> str:
        return as_text(value, kind.name)

    def leaf_from_text(self, text: str, kind: TypeTree) -> str:
        return from_text(text, kind.name)

    def struct(self, values: Sequence[str], kind: TypeTree) -> str:
        members = (f"{quoted(name)} := {value}" for (name, _), value in zip(kind.parts, values, strict=True))
        return f"struct_pack({', '.join(members)})"

    def member(self, value: str, kind: TypeTree, place: int) -> str:
        return f"struct_extract_at({value}, {place + 1})"

    def each(self, array: str, item: str, made: str) -> str:
        return f"list_transform({array}, lambda {item}: {made})"

    def as_json(self, value: str) -> str:
        return f"cast(to_json({value}) as varchar)"

    def from_json(self, text: str, kind: TypeTree) -> str:
        return f"cast(cast({text} as json) as {kind})"

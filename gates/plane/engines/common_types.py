"""The spelling in which types pass from one engine to another, such as `DECIMAL(12,2)[]`. It is DuckDB's."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from gates.plane.engines.interface import Kind, quoted

_ARRAY = re.compile(r"(.+)\[\d*\]", re.DOTALL)
_NESTED = re.compile(r"(STRUCT|MAP)\((.*)\)", re.DOTALL)
_QUOTED = r'"(?:[^"]|"")*"'
_PIECE = re.compile(rf"{_QUOTED}|'(?:[^']|'')*'|[(),]")
_MEMBER = re.compile(rf"({_QUOTED}|\S+) (.+)", re.DOTALL)
_KINDS = {
    r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM": Kind.INTEGER,
    r"DECIMAL.*": Kind.DECIMAL,
    r"DOUBLE": Kind.DOUBLE,
    r"FLOAT": Kind.REAL,
    r"BOOLEAN": Kind.BOOLEAN,
    r"JSON": Kind.JSON,
    r"BLOB": Kind.BYTES,
    r"DATE|TIMESTAMP.*": Kind.MOMENT,
    r"TIME(_NS|TZ| WITH TIME ZONE)?": Kind.TIME,
    r"INTERVAL": Kind.INTERVAL,
    r"TUPLE\(.*": Kind.TUPLE,
    r"STRUCT\(.*": Kind.STRUCT,
    r"MAP\(.*": Kind.MAP,
}


@dataclass(frozen=True)
class TypeTree:
    """`ARRAY` has one part, `MAP` has a key and a value, and `STRUCT` has its members. Any other name is a leaf."""

    name: str
    parts: tuple[tuple[str, TypeTree], ...] = ()
    # The engine's own name for a leaf, where this tree came from an engine.
    own: str = ""

    @property
    def element(self) -> TypeTree:
        """Of an array; of a map, an entry."""
        return TypeTree("STRUCT", self.parts) if self.name == "MAP" else self.parts[0][1]

    def __str__(self) -> str:
        if not self.parts:
            return self.name
        if self.name == "ARRAY":
            return f"{self.element}[]"
        listed = (f"{quoted(name)} {part}" if self.name == "STRUCT" else str(part) for name, part in self.parts)
        return f"{self.name}({', '.join(listed)})"


def array_of(element: TypeTree) -> TypeTree:
    return TypeTree("ARRAY", (("", element),))


def map_of(key: TypeTree, value: TypeTree) -> TypeTree:
    return TypeTree("MAP", (("key", key), ("value", value)))


def split_array(type_name: str) -> tuple[str, int]:
    """The type of the innermost elements, and how deep they lie."""
    depth = 0
    while array := _ARRAY.fullmatch(type_name):
        type_name, depth = array[1], depth + 1
    return type_name, depth


def kind_of(type_name: str) -> Kind:
    element = split_array(type_name)[0]
    return next((kind for pattern, kind in _KINDS.items() if re.fullmatch(pattern, element, re.DOTALL)), Kind.TEXT)


@lru_cache(maxsize=1024)
def tree_of(type_name: str) -> TypeTree:
    if array := _ARRAY.fullmatch(type_name):
        return array_of(tree_of(array[1]))
    if not (nested := _NESTED.fullmatch(type_name)):
        return TypeTree(type_name)
    items = _items(nested[2])
    if nested[1] == "MAP":
        return map_of(*map(tree_of, items))
    members = (found.groups() for item in items if (found := _MEMBER.fullmatch(item)))
    return TypeTree("STRUCT", tuple((_unquoted(name), tree_of(kind)) for name, kind in members))


def _items(listed: str) -> list[str]:
    items, depth, start = [], 0, 0
    for piece in _PIECE.finditer(listed):
        depth += (piece[0] == "(") - (piece[0] == ")")
        if piece[0] == "," and not depth:
            items.append(listed[start : piece.start()].strip())
            start = piece.end()
    return [*items, listed[start:].strip()]


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if name.startswith('"') else name

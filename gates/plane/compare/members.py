"""Structs and maps, compared by their members: a struct's by name, and a map's entries in any order."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from gates.plane.engines.common_types import TypeTree

Texts = list[str | None]
# The values of a column, as read from their JSON, and their type.
Side = tuple[list[Any], TypeTree]
Leaves = Callable[[Side, Side], Sequence[Texts]]


def spelled(left: Side, right: Side, leaves: Leaves) -> Sequence[Texts]:
    """For each side, texts that are equal exactly where the values are. `leaves` does that for what has no members."""
    if not (left[1].parts or right[1].parts):
        return leaves(left, right)
    if _shape(left[1]) != _shape(right[1]):
        return [[None if each is None else mark for each in side[0]] for side, mark in ((left, "<"), (right, ">"))]
    if left[1].name == "STRUCT":
        names = sorted({name.lower() for name, _ in left[1].parts})
        members = [spelled(_member(left, name), _member(right, name), leaves) for name in names]
        return [
            [None if value is None else ascii(cells) for value, *cells in zip(side[0], *texts, strict=True)]
            for side, texts in ((left, [each[0] for each in members]), (right, [each[1] for each in members]))
        ]
    one, other = (([item for value in side[0] for item in value or ()], side[1].element) for side in (left, right))
    return [
        _gathered(side, iter(items)) for side, items in zip((left, right), spelled(one, other, leaves), strict=True)
    ]


def _shape(kind: TypeTree) -> object:
    return kind.name, sorted(name.lower() for name, _ in kind.parts)


def _member(side: Side, wanted: str) -> Side:
    name, kind = next(part for part in side[1].parts if part[0].lower() == wanted)
    return [None if value is None else value.get(name) for value in side[0]], kind


def _gathered(side: Side, items: Iterator[str | None]) -> Texts:
    def spell(count: int) -> str:
        own = [ascii(each) for each in islice(items, count)]
        return f"[{','.join(sorted(own) if side[1].name == 'MAP' else own)}]"

    return [None if value is None else spell(len(value)) for value in side[0]]

"""The text of `json.dumps`, a piece at a time, since a report's reach can be larger than the memory at hand."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import is_dataclass

from gates.report.impact import Step
from gates.report.reach import Path, Paths, Reach

_PIECE_CHARACTERS = 1 << 16
_PATH = '"path": []'


def json_pieces(document: object, indent: int | None = 2) -> Iterator[str]:
    """Dataclasses are written as their fields."""
    held, size = [], 0
    for text in _Writer(indent).value(document, 0):
        held.append(text)
        if (size := size + len(text)) > _PIECE_CHARACTERS:
            yield "".join(held)
            held, size = [], 0
    yield "".join(held)


class _Writer:
    def __init__(self, indent: int | None) -> None:
        self._indent = indent
        self._comma = ", " if indent is None else ","
        # A few steps and objects come over and over. By depth.
        self._steps: dict[tuple[int, str, str | None, bool], str] = {}
        self._objects: dict[tuple[int, object], list[str]] = {}

    def value(self, value: object, depth: int) -> Iterator[str]:
        if isinstance(value, Reach):
            yield from self._between("[]", self._reach(value, depth + 1), depth)
        elif isinstance(value, Paths):
            yield from self._between("[]", ([self._path(path, depth + 1)] for path in value), depth)
        elif is_dataclass(value):
            yield from self.value(vars(value), depth)
        elif isinstance(value, dict) and all(isinstance(key, str) for key in value):
            yield from self._between("{}", (self._field(*each, depth + 1) for each in value.items()), depth)
        elif isinstance(value, list | tuple) and not all(isinstance(each, str) for each in value):
            yield from self._between("[]", (self.value(each, depth + 1) for each in value), depth)
        else:
            yield self._whole(value, depth)

    def _field(self, key: str, value: object, depth: int) -> Iterator[str]:
        yield f"{json.dumps(key)}: "
        yield from self.value(value, depth)

    def _between(self, brackets: str, members: Iterable[Iterable[str]], depth: int) -> Iterator[str]:
        before, line = brackets[0], self._line(depth + 1)
        for member in members:
            yield before + line
            yield from member
            before = self._comma
        yield brackets if before == brackets[0] else self._line(depth) + brackets[1]

    def _reach(self, reach: Reach, depth: int) -> Iterator[Iterable[str]]:
        for hop, path in zip(reach.listed, reach.paths_to(reach.listed), strict=True):
            if (depth, hop) not in self._objects:
                # In a string the quotes would be escaped, so this finds only the key.
                self._objects[depth, hop] = self._whole(hop.reached, depth).split(_PATH)
            before, after = self._objects[depth, hop]
            yield [f'{before}"path": {self._path(path, depth + 1)}{after}']

    def _path(self, path: Path, depth: int) -> str:
        known, inner, line = self._steps.get, depth + 1, self._line(depth + 1)
        steps = [known((inner, each.name, each.column, each.is_exposure)) or self._step(each, inner) for each in path]
        return f"[{line}{(self._comma + line).join(steps)}{self._line(depth)}]"

    def _step(self, step: Step, depth: int) -> str:
        text = self._steps[depth, step.name, step.column, step.is_exposure] = self._whole(step, depth)
        return text

    def _whole(self, value: object, depth: int) -> str:
        if value is None or isinstance(value, str | int | float):
            return json.dumps(value)
        return json.dumps(value, indent=self._indent, default=vars).replace("\n", self._line(depth))

    def _line(self, depth: int) -> str:
        return "" if self._indent is None else "\n" + " " * (self._indent * depth)

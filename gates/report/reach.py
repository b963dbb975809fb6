"""Reach as a graph. The changes of a report share its hops, and a path is spelled out only when it is read.

Where every model of a chain is edited, each reaches all below it, by a path as long as the way there.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import TypeVar, overload

from gates.report.impact import SKIPPED, Reached, Step

T = TypeVar("T")
# A model and its column, or with an empty one its rows.
Place = tuple[str, str]
Path = tuple[Step, ...]

HIDDEN_STEP = Step("(hidden)")
_LONGEST_PATH = 32


@dataclass(frozen=True, slots=True, eq=False)
class Hop:
    """The last step of the way to something."""

    source: Place
    step: Step
    # With no path. None for a model's rows, which are only on the way to other things.
    reached: Reached | None
    # Where further hops start from. None for a whole model, and for an exposure.
    place: Place | None
    # As a rule's hit lists it.
    name: str

    @classmethod
    def to(cls, reached: Reached, source: Place) -> "Hop":
        name, column = reached.name, reached.column
        if reached.kind == "column":
            return cls(source, Step(name, column), reached, (name, column or ""), f"{name}.{column}")
        return cls(source, Step(name, is_exposure=reached.kind == "exposure"), reached, None, name)

    @classmethod
    def to_rows(cls, model: str, source: Place) -> "Hop":
        return cls(source, Step(model), None, (model, ""), model)


class _LikeTuple(Sequence[T]):
    """No dataclass, and with no `vars`: whatever takes a report apart must not find the hidden names inside."""

    __slots__ = ()

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[T, ...]: ...
    def __getitem__(self, index: int | slice) -> T | tuple[T, ...]:
        wanted = range(len(self))[index]
        last = wanted if isinstance(wanted, int) else max(wanted, default=-1)
        first = tuple(islice(self, last + 1))
        return first[wanted] if isinstance(wanted, int) else tuple(first[each] for each in wanted)

    def __reversed__(self) -> Iterator[T]:
        return reversed(tuple(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple | _LikeTuple) and len(self) == len(other) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self)}>"


class Reach(_LikeTuple[Reached]):
    """What one change reaches. It reads like a tuple."""

    __slots__ = ("hidden", "hops", "listed", "start")

    def __init__(self, start: Place, hops: tuple[Hop, ...], hidden: frozenset[str] | None = None) -> None:
        """`hidden` are the names that the viewer may not see, and None until it is cut for one."""
        self.start, self.hops, self.hidden = start, hops, hidden
        self.listed = [hop for hop in hops if hop.reached and not (hidden and hop.step.name in hidden)]

    def without(self, hidden: frozenset[str]) -> "Reach":
        return Reach(self.start, self.hops, hidden | self.hidden if self.hidden else hidden)

    def __len__(self) -> int:
        return len(self.listed)

    def __iter__(self) -> Iterator[Reached]:
        for hop, path in zip(self.listed, self.paths_to(self.listed), strict=True):
            if hop.reached:
                yield replace(hop.reached, path=path)

    def paths_to(self, hops: Iterable[Hop]) -> Iterator[Path]:
        arriving = {hop.place: hop for hop in self.hops}
        known: dict[Place, Path] = {self.start: (Step(*self.start),)}
        for hop in hops:
            way = [hop]
            while way[-1].source not in known:
                way.append(arriving[way[-1].source])
            for each in reversed(way):
                path = _extended(known[each.source], each.step)
                if each.place:
                    known[each.place] = path
            # Two steps in a row are alike only where they are hidden, or an exposure has its model's name.
            hidden = self.hidden
            yield masked(path, hidden.__contains__) if hidden is not None and (hidden or hop.step.is_exposure) else path

    def arrows(self) -> Iterable[tuple[str, Step]]:
        """Each step that may be seen, with the nearest model before it that may."""
        if not (hidden := self.hidden):
            return ((hop.source[0], hop.step) for hop in self.hops)
        arriving = {hop.place: hop.source for hop in self.hops}
        found = []
        for hop in (each for each in self.hops if each.step.name not in hidden):
            source = hop.source
            while source[0] in hidden and source != self.start:
                source = arriving[source]
            found += [(source[0], hop.step)] * (source[0] not in hidden)
        return found


class Paths(_LikeTuple[Path]):
    """The ways to some of what changes reach. It reads like a tuple."""

    __slots__ = ("from_model", "parts")

    def __init__(self, parts: Iterable[tuple[Reach, tuple[Hop, ...]]], *, from_model: bool = False) -> None:
        """With `from_model`, each starts at the changed model, and not at its column."""
        self.parts, self.from_model = tuple(parts), from_model

    @classmethod
    def of(cls, found: Iterable[tuple[Reach, Hop]], *, from_model: bool = False) -> "Paths":
        groups = (list(group) for _, group in groupby(found, key=lambda each: id(each[0])))
        return cls(tuple((group[0][0], tuple(hop for _, hop in group)) for group in groups), from_model=from_model)

    @property
    def hops(self) -> list[Hop]:
        return [hop for _, hops in self.parts for hop in hops]

    def __len__(self) -> int:
        return sum(len(hops) for _, hops in self.parts)

    def __iter__(self) -> Iterator[Path]:
        for reach, hops in self.parts:
            for path in reach.paths_to(hops):
                yield (Step(path[0].name), *path[1:]) if self.from_model else path


def objects_in(reach: Sequence[Reached]) -> Sequence[Reached]:
    """For whoever needs no paths, and so need not wait for them."""
    return [hop.reached for hop in reach.listed if hop.reached] if isinstance(reach, Reach) else reach


def masked(path: Iterable[Step], is_hidden: Callable[[str], bool]) -> Path:
    shown = (HIDDEN_STEP if is_hidden(step.name) and step != SKIPPED else step for step in path)
    return tuple(step for step, _ in groupby(shown))


def _extended(path: Path, step: Step) -> Path:
    if len(path) < _LONGEST_PATH:
        return (*path, step)
    half = _LONGEST_PATH // 2
    return (*path[:half], SKIPPED, *path[half + 2 :], step)

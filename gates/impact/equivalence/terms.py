"""Terms that are made once, so that equal means identical."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any


class NotUnderstood(Exception):
    """The message completes "it could not be compared, because …" and names nothing of the query."""


class OutOfSteps(Exception):
    """The budget of steps is spent."""


@dataclass(eq=False, slots=True, repr=False)
class Term:
    kind: str
    args: tuple[Any, ...]
    serial: int
    # False if any part has no known meaning, so that a difference says nothing.
    understood: bool = True
    # False if evaluating it twice may give two values.
    stable: bool = True


class Terms:
    """Both sides of a comparison share one of these. Steps are counted, so that the answer is the same anywhere."""

    def __init__(self, steps: int) -> None:
        self._made: dict[tuple[str, tuple[Hashable, ...]], Term] = {}
        self._steps = steps

    def make(self, kind: str, *args: Hashable) -> Term:
        self.spend()
        term = self._made.get((kind, args))
        if term is None:
            term = self._made[kind, args] = Term(kind, args, len(self._made))
            for part in parts(args):
                term.understood &= part.understood
                term.stable &= part.stable
        return term

    def unstable(self, kind: str, *args: Hashable) -> Term:
        term = self.make(kind, *args)
        term.understood = term.stable = False
        return term

    def unknown(self) -> Term:
        """Equal to nothing else."""
        return self.unstable("unknown", len(self._made))

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise OutOfSteps


def parts(args: Iterable[object]) -> Iterator[Term]:
    for arg in args:
        if isinstance(arg, Term):
            yield arg
        elif isinstance(arg, tuple):
            yield from parts(arg)
        elif isinstance(arg, frozenset):
            yield from parts(_by_age(arg))


def mapped(change: Callable[[Any], Hashable], arg: Hashable) -> Hashable:
    """Of the members of a tuple or a set. Those of a set go by age, so that the steps are the same in every run."""
    if isinstance(arg, frozenset):
        return frozenset(map(change, _by_age(arg)))
    return tuple(map(change, arg)) if isinstance(arg, tuple) else arg


def _by_age(members: frozenset[Any]) -> list[Any]:
    return sorted(members, key=lambda each: each.serial if isinstance(each, Term) else -1)


def unordered(terms: Iterable[Term]) -> tuple[Term, ...]:
    """A multiset."""
    return tuple(sorted(terms, key=lambda term: term.serial))

"""A sentence that knows which of its words are names, so that each form can set and escape them in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass


class Name(str):
    """Users' text."""

    __slots__ = ()


@dataclass(frozen=True)
class Sentence:
    parts: tuple[str, ...]

    def __str__(self) -> str:
        return "".join(self.parts)


def say(*pieces: str | Sentence) -> Sentence:
    return Sentence(tuple(part for each in pieces for part in (each.parts if isinstance(each, Sentence) else (each,))))


def joined(pieces: Sequence[str | Sentence], between: str) -> Sentence:
    return say(*[each for piece in pieces for each in (between, piece)][1:])


def names(listed: Sequence[str], most: int = 8) -> Sentence:
    """`a, b and c`, or `a, b and 7 more`"""
    shown: list[str] = [Name(name) for name in listed[:most]]
    shown += [f"{len(listed) - most:,} more"] if len(listed) > most else []
    return say(joined(shown[:-1], ", "), " and ", shown[-1]) if len(shown) > 1 else say(*shown)

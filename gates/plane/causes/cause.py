"""A construct that engines accept, and do not mean the same by."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

from sqlglot import exp

from gates.plane.engines.registry import engine_label
from gates.sql.binder.bound import Bound


class Rank(IntEnum):
    """How often the construct is the cause, where it is found in SQL whose results differ."""

    MOSTLY = 1
    OFTEN = 2
    SELDOM = 3


@dataclass(frozen=True)
class Cause:
    rule: str
    node_types: tuple[type[exp.Expr], ...]
    applies: Callable[[exp.Expr, Bound], bool]
    why: str
    instead: str
    # Two that differ over it, or one that differs from every other. Empty for what SQL itself leaves open.
    engines: tuple[str, ...] = ()
    rank: Rank = Rank.MOSTLY

    def concerns(self, pair: Collection[str]) -> bool:
        return all(engine in pair for engine in self.engines)


def against(cause: Cause, others: Iterable[str]) -> Iterator[Cause]:
    """One for each of these engines beside its own. Its `why` has `{other}` for their names."""
    for other in others:
        yield replace(cause, engines=(*cause.engines, other), why=cause.why.format(other=engine_label(other)))

"""Every cause of a difference: those in the engines' packages, and those that any two engines may differ over."""

from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec

from sqlglot import exp

from gates.plane import engines
from gates.plane.causes import signs
from gates.plane.causes.cause import Cause, Rank
from gates.plane.engines.registry import plugins

_BY_POSITION = (exp.RowNumber, exp.Ntile, exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue)
_LEFT_OPEN = (
    Cause(
        "unordered-aggregate",
        (exp.GroupConcat, exp.ArrayAgg),
        signs.has_no_order,
        "with no ORDER BY, each engine gathers the values in an order of its own",
        "Order them inside the call, as in `string_agg(x, ',' order by x)`.",
    ),
    Cause(
        "ties",
        (exp.Limit, exp.Fetch, exp.Distinct, exp.WindowSpec, exp.Mode, exp.AnyValue, *_BY_POSITION),
        signs.picks_among_ties,
        "where rows tie in the ORDER BY, each engine picks among them its own way",
        "End the ORDER BY with columns that are unique, such as a key.",
        rank=Rank.OFTEN,
    ),
)


def _of_the_engines() -> Iterator[Cause]:
    for name in plugins():
        if find_spec(module := f"{engines.__name__}.{name}.causes"):
            yield from import_module(module).CAUSES


# The likeliest first.
CAUSES = tuple(sorted((*_of_the_engines(), *_LEFT_OPEN), key=lambda cause: cause.rank))

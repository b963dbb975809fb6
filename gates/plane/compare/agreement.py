"""Which of any number of engines agree on a model's result."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from gates.plane.compare import results, rounding
from gates.plane.compare.comparer import Comparer
from gates.plane.engines.interface import Result
from gates.plane.failure import Failure
from gates.plane.run.step_result import Attempt


def with_digests(
    attempts: Sequence[Attempt], first: Result, others: Sequence[Result | Failure], comparer: Comparer
) -> tuple[list[Attempt], tuple[str, ...]]:
    """Engines that agree share a digest. Also gives the columns in which any differs from the first."""

    def compare(left: Result, right: Result) -> results.ResultDiff | Failure:
        # How a value is spelled depends on the pair, so two pairs' digests must never be equal by chance.
        return comparer.attempt(partial(rounding.compare, key=results.fresh_key()), left, right)

    def agree(left: Result, right: Result) -> bool:
        compared = compare(left, right)
        return not isinstance(compared, Failure) and compared.matched

    marked = list(attempts)
    differing: dict[str, None] = {}
    # By digest, the results that are not the first one's.
    unlike: dict[str, Result] = {}
    for place, other in enumerate(others, 1):
        # With nothing from another engine, the first still gets its digest.
        compared = compare(first, other if isinstance(other, Result) else first)
        if isinstance(compared, Failure):
            marked[place] = replace(marked[place], failure=marked[place].failure or compared)
            continue
        digest = marked[0].digest or compared.digests[0]
        marked[0] = replace(marked[0], digest=digest)
        if isinstance(other, Failure):
            continue
        if not compared.matched:
            digest = next((known for known, result in unlike.items() if agree(result, other)), compared.digests[1])
            unlike.setdefault(digest, other)
            differing |= dict.fromkeys(compared.differing_columns)
        marked[place] = replace(marked[place], digest=digest, rounded=compared.rounded)
    return marked, tuple(differing)

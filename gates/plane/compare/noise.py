"""Which values differ by rounding noise alone.

Rounding each value to some digits would split two that lie either side of a boundary. Instead the values of both
results are grouped, nearest neighbours first, for as long as a group spans no more than noise does.
"""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import pairwise
from typing import TypeVar

Number = TypeVar("Number", int, float)

# Relative noise: sums in another order, and other algorithms for a variance or a power.
DOUBLE_NOISE = 1e-9
# PostgreSQL adds up `real` in single precision.
REAL_NOISE = 2e-5
# Below a trillion, half a cent is never noise.
_UNDER_A_CENT = 0.004
_TRILLION, _NOISE_OF_TRILLIONS = 1e12, 2e-14
# What is left when nearly equal numbers are subtracted is noise of their size, not of its own.
_RESIDUE_OF_COLUMN = 1e-12
_SMALLEST_RESIDUE, _USUAL_RESIDUE, _LARGEST_RESIDUE = 1e-20, 1e-11, 1e-5
_RESIDUE_BITS = 12
# Noise fills all 16 digits of a double, so two numbers that are both this short were meant to differ.
_MEANT_DIGITS = 13
_MEAN_INTERVAL_NOISE, _LARGEST_INTERVAL_NOISE = 2e-7, 20_000


def among_floats(values: Iterable[float], relative: float, exact: Collection[float] = ()) -> dict[float, float]:
    """For each value that is noise on another, the one that stands for both. No two of `exact` are ever merged."""
    ordered = sorted({value for value in values if math.isfinite(value)})
    if not ordered:
        return {}
    largest = max(-ordered[0], ordered[-1])
    return _groups(
        ordered,
        lambda low, high: _is_noise(low, high, relative, largest),
        lambda value: value in exact or (relative == DOUBLE_NOISE and _is_short(value)),
    )


def among_microseconds(values: Iterable[int]) -> dict[int, int]:
    """The same for intervals. DuckDB's mean of them falls short by up to a microsecond for each row."""

    def is_noise(low: int, high: int) -> bool:
        smaller, larger = sorted((abs(low), abs(high)))
        if larger < 1000 or smaller % 1000 == 0:
            return False
        return high - low <= max(1, min(_MEAN_INTERVAL_NOISE * larger, _LARGEST_INTERVAL_NOISE))

    return _groups(sorted(set(values)), is_noise, lambda value: value % 1000 == 0)


def _groups(
    ordered: Sequence[Number], is_noise: Callable[[Number, Number], bool], is_meant: Callable[[Number], bool]
) -> dict[Number, Number]:
    gaps = [(high - low, place) for place, (low, high) in enumerate(pairwise(ordered)) if is_noise(low, high)]
    # Groups are runs of `ordered`, known at their two ends.
    last_of: dict[int, int] = {}
    first_of: dict[int, int] = {}
    meant: dict[int, int] = {}
    for _, place in sorted(gaps):
        first, last = first_of.get(place, place), last_of.get(place + 1, place + 1)
        if (last - first > 1) and not is_noise(ordered[first], ordered[last]):
            continue
        count = sum(meant[each] if each in meant else is_meant(ordered[each]) for each in (first, place + 1))
        if count <= 1:
            last_of.pop(place + 1, None)
            last_of[first], first_of[last], meant[first] = last, first, count
    return {value: ordered[first] for first, last in last_of.items() for value in ordered[first + 1 : last + 1]}


def _is_noise(low: float, high: float, relative: float, largest: float) -> bool:
    """`largest` is the size of the column's largest value."""
    gap, size = high - low, max(-low, high)
    if gap > relative * size and gap > _LARGEST_RESIDUE:  # the usual case
        return False
    floor = min(_LARGEST_RESIDUE, _RESIDUE_OF_COLUMN * largest)
    if relative == REAL_NOISE:
        return gap <= max(min(relative * size, _UNDER_A_CENT), relative / 5 * size, floor)
    if size >= _TRILLION:
        return gap <= _NOISE_OF_TRILLIONS * min(largest, 100 * size)
    if _SMALLEST_RESIDUE <= size <= _LARGEST_RESIDUE and _has_few_bits(size):
        return True
    usual = _USUAL_RESIDUE if size >= _SMALLEST_RESIDUE else 0
    return gap <= max(min(relative * size, _UNDER_A_CENT), floor, usual)


def _has_few_bits(value: float) -> bool:
    return math.ldexp(math.frexp(value)[0], _RESIDUE_BITS).is_integer()


def _is_short(value: float) -> bool:
    # Below one, PostgreSQL's fixed number of decimals shortens a noisy value too.
    digits = _MEANT_DIGITS if abs(value) >= 1 else _MEANT_DIGITS // 2
    return float(f"{value:.{digits}g}") == value

"""Which floats differ by rounding noise alone.

Rounding each value to some digits would split two that lie either side of a boundary. Instead the values of both
results are grouped, nearest neighbours first, for as long as a group spans no more than noise does.
"""

import math
from collections.abc import Collection, Iterable
from itertools import pairwise

# Relative noise: sums in another order, and other algorithms for a variance or a power.
DOUBLE_NOISE = 1e-9
# PostgreSQL adds up `real` in single precision.
REAL_NOISE = 2e-5
# Below a trillion, half a cent is never noise.
_UNDER_A_CENT = 0.004
_TRILLION = 1e12
# What is left when nearly equal numbers are subtracted is noise of their size, not of its own.
_RESIDUE_OF_COLUMN = 1e-12
_SMALLEST_RESIDUE, _USUAL_RESIDUE, _LARGEST_RESIDUE = 1e-20, 1e-11, 1e-5
_RESIDUE_BITS = 12
# Noise fills all 16 digits of a double, so two numbers that are both this short were meant to differ.
_MEANT_DIGITS = 13


def representatives(values: Iterable[float], relative: float, exact: Collection[float] = ()) -> dict[float, float]:
    """For each value that is noise on another, the one that stands for both. No two of `exact` are ever merged."""
    ordered = sorted({value for value in values if math.isfinite(value)})
    if not ordered:
        return {}
    floor = min(_LARGEST_RESIDUE, _RESIDUE_OF_COLUMN * max(-ordered[0], ordered[-1]))
    gaps = [
        (high - low, place)
        for place, (low, high) in enumerate(pairwise(ordered))
        if high - low <= max(_LARGEST_RESIDUE, relative * abs(high) * 2)
    ]
    # Groups are runs of `ordered`, known at their two ends.
    last_of: dict[int, int] = {}
    first_of: dict[int, int] = {}
    meant: dict[int, int] = {}

    def count_meant(first: int) -> int:
        value = ordered[first]
        return meant.get(first, value in exact or (relative == DOUBLE_NOISE and _is_short(value)))

    for _, place in sorted(gaps):
        first, last = first_of.get(place, place), last_of.get(place + 1, place + 1)
        if ordered[last] - ordered[first] > _noise(ordered[first], ordered[last], relative, floor):
            continue
        if (count := count_meant(first) + count_meant(place + 1)) <= 1:
            last_of.pop(place + 1, None)
            last_of[first], first_of[last], meant[first] = last, first, count
    return {value: ordered[first] for first, last in last_of.items() for value in ordered[first + 1 : last + 1]}


def _noise(low: float, high: float, relative: float, floor: float) -> float:
    size = max(-low, high)
    if relative == REAL_NOISE:
        return max(min(relative * size, _UNDER_A_CENT), relative / 5 * size, floor)
    if size >= _TRILLION:
        return 2e-14 * size
    if size <= _LARGEST_RESIDUE and _has_few_bits(low) and _has_few_bits(high):
        return _LARGEST_RESIDUE
    usual = _USUAL_RESIDUE if size >= _SMALLEST_RESIDUE else 0
    return max(min(relative * size, _UNDER_A_CENT), floor, usual)


def _has_few_bits(value: float) -> bool:
    return math.ldexp(math.frexp(value)[0], _RESIDUE_BITS).is_integer()


def _is_short(value: float) -> bool:
    # Below one, PostgreSQL's fixed number of decimals shortens a noisy value too.
    digits = _MEANT_DIGITS if abs(value) >= 1 else _MEANT_DIGITS // 2
    return float(f"{value:.{digits}g}") == value

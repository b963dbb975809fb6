"""How a cell moved between two paired rows: here for results, and as SQL for tables that stay on a cluster."""

from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from gates.plane.engines.interface import NUMBERS, Kind, ResultColumn

# Floats that are closer than this, as a share of their size, differ only by the order in which they were summed.
_NOISE = {Kind.DOUBLE: 1e-9, Kind.REAL: 1e-5}
# Nor is half a cent noise, as long as a double can hold it.
_CENTS, _DOUBLE_STEP = 0.004, 2e-14
_IN_ORDER_AS_TEXT = ({Kind.MOMENT}, {Kind.TIME})

Cells: TypeAlias = pa.ChunkedArray


def cell_moves(before: Cells, after: Cells, old: ResultColumn, new: ResultColumn) -> tuple[Cells, ...]:
    """A flag for each pair, for each field of `ColumnMoves`. The cells are the engine's text."""
    kinds, differ = _kinds(old, new), pc.not_equal(before, after)
    up = down = pc.and_(differ, False)
    if kinds <= NUMBERS:
        x, y = before.cast(pa.float64()), after.cast(pa.float64())
        if noise := _noise(kinds):
            gap, size = pc.abs(pc.subtract(x, y)), pc.min_element_wise(pc.abs(x), pc.abs(y))
            near = pc.less(gap, pc.multiply(size, noise))
            if Kind.REAL not in kinds:
                near = pc.and_(near, pc.less(gap, pc.add(pc.multiply(size, _DOUBLE_STEP), _CENTS)))
            equal = pc.or_(pc.equal(x, y), pc.and_(pc.is_nan(x), pc.is_nan(y)))
            differ = pc.and_not(differ, pc.or_(equal, near))
        elif pc.any(pc.and_(differ, pc.equal(x, y))).as_py():
            differ = pc.not_equal(without_zeros(before), without_zeros(after))
        up, down = pc.and_(differ, _above(y, x)), pc.and_(differ, _above(x, y))
    elif kinds in _IN_ORDER_AS_TEXT:
        up, down = pc.greater(after, before), pc.less(after, before)
    to_null, from_null = pc.and_(before.is_valid(), after.is_null()), pc.and_(before.is_null(), after.is_valid())
    return pc.or_(differ.fill_null(False), pc.or_(to_null, from_null)), up, down, to_null, from_null


def move_conditions(column: str, old: ResultColumn, new: ResultColumn) -> tuple[str, ...]:
    """As `cell_moves`, on the rows `a` and `b`, whose decimals end in no zeros."""
    a, b = f"a.{column}", f"b.{column}"
    to_null, from_null = f"({a} is not null and {b} is null)", f"({a} is null and {b} is not null)"
    kinds, differ, up, down = _kinds(old, new), f"{a} <> {b}", "1 = 0", "1 = 0"
    if kinds <= NUMBERS:
        x, y = (f"cast({each} as double)" for each in (a, b))
        if noise := _noise(kinds):
            # An infinite gap is never below a share.
            gap, size = f"abs({x} - {y})", f"least(abs({x}), abs({y}))"
            near = f"{gap} < {noise} * {size}"
            if Kind.REAL not in kinds:
                near += f" and {gap} < {_CENTS} + {_DOUBLE_STEP} * {size}"
            differ += f" and not ({x} = {y} or ({near}))"
        up, down = f"({differ} and {y} > {x})", f"({differ} and {y} < {x})"
    elif kinds in _IN_ORDER_AS_TEXT:
        up, down = f"{b} > {a}", f"{b} < {a}"
    return f"(({differ}) or {to_null} or {from_null})", up, down, to_null, from_null


def without_zeros(numbers: Cells) -> Cells:
    return pc.replace_substring_regex(numbers, r"\.0*$|(\.\d*[1-9])0+$", r"\1")


def _kinds(old: ResultColumn, new: ResultColumn) -> set[Kind]:
    return {Kind.TEXT} if old.is_array or new.is_array else {old.kind, new.kind}


def _noise(kinds: set[Kind]) -> float:
    return max(_NOISE.get(kind, 0) for kind in kinds)


def _above(x: Cells, y: Cells) -> Cells:
    """As in SQL, NaN is above every number."""
    return pc.or_(pc.greater(x, y), pc.and_not(pc.is_nan(x), pc.is_nan(y)))

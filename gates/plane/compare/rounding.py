"""A quotient or an average that an engine rounds to a fixed scale matches at that scale, if that is fine enough."""

import re
from dataclasses import replace
from decimal import ROUND_HALF_UP, Context, Decimal

import pyarrow as pa

from gates.plane.compare import results
from gates.plane.engines.interface import Kind, Result, ResultColumn

FEWEST_PLACES = 6
_WIDE = Context(prec=1000, rounding=ROUND_HALF_UP)
# A float that should be exactly on a half may lie this share of itself to either side.
_FLOAT_NOISE = Decimal("1e-12")


def compare(left: Result, right: Result, key: bytes) -> results.ResultDiff:
    """As `results.compare`, for two engines' results."""
    compared = results.compare(left, right, key)
    if compared.matched:
        return compared
    sides, rounded = [left, right], {}
    for name in compared.differing_columns:
        columns = [next((each for each in side.columns if each.name == name), None) for side in sides]
        for coarse, fine in ((0, 1), (1, 0)):
            if scale := _scale_to_match(columns[coarse], columns[fine]):
                sides[fine], rounded[name] = _rounded(sides[fine], name, scale, sides[coarse]), scale
    if not rounded:
        return compared
    again = results.compare(sides[0], sides[1], key)
    return replace(again, rounded=tuple(each for each in rounded.items() if again.matched))


def _scale_to_match(coarse: ResultColumn | None, fine: ResultColumn | None) -> int | None:
    """Where the other engine has an exact decimal, such as a product, it is no quotient."""
    if not (coarse and fine and coarse.may_be_rounded) or coarse.is_array or fine.is_array:
        return None
    scale = _scale(coarse)
    is_finer = (
        fine.kind is Kind.DOUBLE or fine.common_type == "NUMERIC" or (fine.may_be_rounded and _scale(fine) > scale)
    )
    return scale if is_finer and scale >= FEWEST_PLACES else None


def _scale(column: ResultColumn) -> int:
    return int(found[1]) if (found := re.fullmatch(r"DECIMAL\(\d+, ?(\d+)\)", column.common_type)) else 0


def _rounded(result: Result, name: str, scale: int, other: Result) -> Result:
    unit = Decimal(1).scaleb(-scale)
    wanted = {Decimal(text) for text in other.rows[name].drop_null().unique().to_pylist()}

    def spell(text: str) -> str:
        if not (value := Decimal(text)).is_finite():
            return text
        slack = min(abs(value) * _FLOAT_NOISE, unit / 100)
        near = [_WIDE.quantize(_WIDE.add(value, shift), unit) for shift in (0, -slack, slack)]
        return f"{next((each for each in near if each in wanted), near[0]):f}"

    encoded = result.rows[name].combine_chunks().dictionary_encode()
    texts = pa.array([spell(text) for text in encoded.dictionary.to_pylist()], pa.string()).take(encoded.indices)
    return Result(result.columns, result.rows.set_column(result.rows.column_names.index(name), name, texts))

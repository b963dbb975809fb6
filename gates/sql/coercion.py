"""What is certain of the type that values of two types are both cast to."""

from collections.abc import Sequence

from gates.profiles import Profile
from gates.sql.types import NUMBERS, WIDENING, Family, SqlType

INTEGER = SqlType(Family.INTEGER, "integer")
BIGINT = SqlType(Family.LONG, "bigint")
DOUBLE = SqlType(Family.FLOAT, "double")
NUMBER = SqlType(Family.NUMBER)
FRACTION = SqlType(Family.NUMBER, at_least=Family.DECIMAL)
TEXT = SqlType(Family.TEXT, "text")
BOOLEAN = SqlType(Family.BOOLEAN, "boolean")
DATE = SqlType(Family.DATE, "date")
INTERVAL = SqlType(Family.INTERVAL, "interval")
TIMESTAMP = SqlType(Family.TIMESTAMP, "timestamp")
WHOLE = (Family.INTEGER, Family.LONG)
MOMENTS = (Family.DATE, Family.TIMESTAMP)
# DuckDB mixes these with other numbers by rules of their own.
UNUSUAL = frozenset({"hugeint", "utinyint", "usmallint", "uinteger", "ubigint", "uhugeint"})


def agreed_type(one: SqlType | None, other: SqlType | None) -> SqlType | None:
    """What holds whichever of the two it turns out to be."""
    if one is None or other is None:
        return None
    if one == other:
        return one
    if one.family is other.family:
        return SqlType(one.family)
    if one.family in NUMBERS and other.family in NUMBERS:
        return SqlType(Family.NUMBER, at_least=WIDENING[min(one.narrowest, other.narrowest)])
    return None


def common_type(kinds: Sequence[SqlType | None], habits: Profile) -> SqlType | None:
    """What the branches of a CASE, or the arms of a UNION, are all cast to."""
    result = kinds[0] if kinds else None
    for kind in kinds[1:]:
        if result is None or kind is None:
            return None
        if result != kind and result.family in NUMBERS and kind.family in NUMBERS:
            result = wider(result, kind, habits)
        elif {result.family, kind.family} == set(MOMENTS) and habits.all_type_rules:
            result = result if result.family is Family.TIMESTAMP else kind
        else:
            result = agreed_type(result, kind)
    return result


def member_type(struct: SqlType | None, name: str) -> SqlType | None:
    return dict(struct.members).get(name.lower()) if struct else None


def wider(one: SqlType, other: SqlType, habits: Profile) -> SqlType:
    families = (one.family, other.family)
    if Family.FLOAT in families and habits.all_type_rules:
        return DOUBLE if DOUBLE in (one, other) else SqlType(Family.FLOAT)
    if not habits.all_type_rules or {one.name, other.name} & UNUSUAL:
        return NUMBER
    if Family.NUMBER in families:
        return SqlType(Family.NUMBER, at_least=WIDENING[max(one.narrowest, other.narrowest)])
    narrow, wide = sorted((one, other), key=lambda kind: WIDENING.index(kind.family))
    if wide.family is Family.DECIMAL:
        scales = [0 if kind.family in WHOLE else kind.scale for kind in (one, other)]
        return SqlType(Family.DECIMAL, scale=None if None in scales else max(scale or 0 for scale in scales))
    return wide if narrow.family is not wide.family or narrow == wide else SqlType(wide.family)

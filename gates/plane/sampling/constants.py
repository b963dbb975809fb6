"""The value of a constant in an author's SQL, where every engine agrees on it."""

import calendar
import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

from sqlglot import exp

from gates.plane.sources.probe import Constant, Kind, kind_of
from gates.sql.types import Family, SqlType, parse_type

# With an exponent, some engines read a number as a double.
_NUMBER = re.compile(r"-?([0-9]{1,20}(\.[0-9]{0,18})?|\.[0-9]{1,18})")
_WHOLE = re.compile(r"-?[0-9]{1,19}")
_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_MOMENT = rf"{_DAY}([ T][0-9]{{2}}:[0-9]{{2}}(:[0-9]{{2}}(\.[0-9]{{1,6}})?)?(?P<zone>Z|[-+][0-9]{{2}}(:[0-9]{{2}})?)?)?"
_UUID = r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_INTERVAL = re.compile(r"(-?[0-9]{1,9}) +(second|minute|hour|day|week|month|year)s?")
_FITS = {
    Kind.EXACT: Decimal,
    Kind.DOUBLE: Decimal,
    Kind.TEXT: str,
    Kind.PADDED: str,
    Kind.DATE: date,
    Kind.MOMENT: date,
    Kind.UUID: UUID,
}


def constant(node: exp.Expr, beside: SqlType, dialect: str) -> Constant | None:
    """As it is read when compared with a column of that type."""
    try:
        value, kind = _value(node, beside, dialect), kind_of(beside)
    except (ValueError, OverflowError):  # no such day
        return None
    return value if kind and isinstance(value, _FITS[kind]) else None


def cast_type(node: exp.Cast, dialect: str) -> SqlType | None:
    return None if node.args.get("format") else parse_type(node.to.sql(), dialect)


def _value(node: exp.Expr, beside: SqlType | None, dialect: str) -> Constant | None:
    node = node.unnest()
    if isinstance(node, exp.Literal):
        if node.is_string:
            return _from_text(node.this, beside)
        return Decimal(node.this) if _NUMBER.fullmatch(node.this) else None
    if isinstance(node, exp.Neg):
        number = _value(node.this, None, dialect)
        return number.copy_negate() if isinstance(number, Decimal) else None
    if isinstance(node, exp.CurrentDate) and not node.this:
        return datetime.now(UTC).date()
    if isinstance(node, exp.Cast) and isinstance(node.this, exp.Literal):
        # A size may round or cut it.
        target = None if node.to.expressions else cast_type(node, dialect)
        is_whole = target and target.family in (Family.INTEGER, Family.LONG)
        is_read = target and target.family in (Family.DATE, Family.TIMESTAMP, Family.UUID) and node.this.is_string
        return _from_text(node.this.this, target) if is_whole or is_read else None
    if isinstance(node, exp.Add | exp.Sub) and isinstance(start := _value(node.this, None, dialect), date):
        return _shifted(start, node.expression.unnest(), 1 if isinstance(node, exp.Add) else -1)
    return None


def _from_text(text: str, kind: SqlType | None) -> Constant | None:
    if kind is None:
        return None
    if kind.family is Family.TEXT:
        return None if re.search("[\0\ud800-\udfff]", text) else text
    if kind.family is Family.DATE:
        return date.fromisoformat(text) if re.fullmatch(_DAY, text) else None
    if kind.family is Family.TIMESTAMP:
        found = re.fullmatch(_MOMENT, text)
        # Without a zone of its own, one engine drops an offset and another applies it.
        is_plain = found and (not found["zone"] or (kind.name or "").startswith("timestamptz"))
        return datetime.fromisoformat(text) if is_plain else None
    if kind.family is Family.UUID:
        return UUID(text) if re.fullmatch(_UUID, text) else None
    return Decimal(text) if _WHOLE.fullmatch(text) and kind.family in (Family.INTEGER, Family.LONG) else None


def _shifted(start: date, step: exp.Expr, sign: int) -> date | None:
    if isinstance(step, exp.Literal) and step.is_int and not isinstance(start, datetime):
        return start + timedelta(days=sign * int(step.this))
    if not (isinstance(step, exp.Interval) and isinstance(step.this, exp.Literal)):
        return None
    found = _INTERVAL.fullmatch(f"{step.this.this} {step.text('unit')}".strip().lower())
    if not found or isinstance(step.args.get("unit"), exp.IntervalSpan):
        return None
    moment = start if isinstance(start, datetime) else datetime(start.year, start.month, start.day)
    moment, count, unit = moment.astimezone(UTC) if moment.tzinfo else moment, sign * int(found[1]), found[2]
    if unit not in ("month", "year"):
        return moment + timedelta(**{f"{unit}s": count})
    year, month = divmod(moment.year * 12 + moment.month - 1 + count * (12 if unit == "year" else 1), 12)
    return moment.replace(year, month + 1, min(moment.day, calendar.monthrange(year, month + 1)[1]))

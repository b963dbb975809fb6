"""The values that a column may take: plain ones, the SQL's constants with their neighbours, and awkward ones.

A value is text, in one spelling for each number and each day, so that equal values of two columns have equal text.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal, InvalidOperation
from itertools import permutations
from string import ascii_lowercase

from gates.plane.sources.types import size_of
from gates.sql.types import NUMBERS, Family, SqlType

Value = str | None

_MOST_CONSTANTS = 24
_MOST_COPIES = 120
_DAY = datetime(2024, 1, 15)
_INTEGER_LIMITS = {"tinyint": 2**7, "utinyint": 2**8, "smallint": 2**15, "usmallint": 2**16, "bigint": 2**63}
_NUMBER = re.compile(r"(-?\d{1,18}(?:\.\d{1,18})?)(?: [a-z]+)?", re.IGNORECASE)
_AWKWARD_MOMENTS = ("2024-01-31", "2024-02-29", "2024-03-31", "2023-12-31", "2024-01-01", "2024-01-14", "2024-12-30")
_OTHERS = {
    Family.BOOLEAN: ["true", "false"],
    Family.TIME: ["09:00:00", "17:30:00", "00:00:00", "23:59:59"],
    Family.INTERVAL: ["1 day", "2 days", "01:30:00", "1 month", "30 days", "00:00:00"],
    Family.UUID: [f"00000000-0000-0000-0000-{number:012}" for number in range(1, 30)],
    Family.BINARY: ["\\x01", "\\x02", "\\x"],
}


@dataclass(frozen=True)
class Pool:
    """The plainest come first. NULL is among them."""

    values: tuple[Value, ...]
    # So many at its start are worth a try for their own sake. The rest are there to tell rows apart.
    telling: int
    # Those that need no simplifying: the first two, and the SQL's own.
    plain: frozenset[Value]


def pool_for(kind: SqlType | None, constants: Sequence[str]) -> Pool:
    first, own, near, spare = ([*_fitting(part, kind)] for part in _parts(kind, constants[:_MOST_CONSTANTS]))
    telling = dict.fromkeys([*first, *own, *near, None])
    return Pool(tuple(telling | dict.fromkeys(spare)), len(telling), frozenset((*first, *own)))


def pool_of_copies(constants: Sequence[str]) -> Pool:
    near = (int(number) + step for number in _numbers(constants) for step in (0, 1, -1))
    values = tuple(map(str, sorted({1, 2, 3, *(count for count in near if 0 < count <= _MOST_COPIES)})))
    return Pool(values, len(values), frozenset())


def _parts(kind: SqlType | None, constants: Sequence[str]) -> tuple[Iterable[object], ...]:
    family = kind.family if kind else None
    if family in NUMBERS:
        first = (1, 2) if family in (Family.INTEGER, Family.LONG) else (10, 20)
        return first, _numbers(constants), _near_numbers(_numbers(constants)), range(3, _MOST_COPIES + 3)
    if family in (Family.DATE, Family.TIMESTAMP):
        days = (_DAY + timedelta(days) for days in range(2, _MOST_COPIES))
        return (_DAY, _DAY + timedelta(1)), _moments(constants), _near_moments(constants), days
    if family is Family.TEXT:
        spare = (*ascii_lowercase, *(f"a{number}" for number in range(1, _MOST_COPIES)))
        return "ab", map(_instance, constants), _near_texts(constants), spare
    if family is Family.JSON:
        keys = [each.lstrip("$.") for each in constants[:6]]
        members = [(key, value) for key in keys for value in ("a", "b", 1, *keys) if key != value]
        return ['{"a":1}', "{}"], (), (_json({key: value}) for key, value in members), ()
    if family is Family.ARRAY and kind and kind.element and kind.element.family is not Family.ARRAY:
        one, other, *rest = (*pool_for(kind.element, constants).values[:6], None, None)
        lists = ([], [other], [other, one], [one, one], [one, None], *([each] for each in rest))
        return map(_json, ([one], [one, other])), (), map(_json, lists), ()
    values = _OTHERS.get(family, []) if family else []
    return values[:2], (), values[2:6], values[6:]


def _numbers(constants: Iterable[str]) -> list[Decimal]:
    """The 90 of `90 days` too."""
    return [Decimal(found[1]) for each in constants if (found := _NUMBER.fullmatch(each))]


def _near_numbers(numbers: Sequence[Decimal]) -> Iterator[object]:
    yield from (number.to_integral_value() + step for number in numbers for step in (1, -1, 0))
    yield from (0, 1, 3, 100, -1, Decimal("2.5"), Decimal("1.25"), Decimal("0.5"), 7, -7, 1000, Decimal("1.2345"))
    yield from (number + Decimal(step) for number in numbers[:6] for step in ("0.01", "-0.01"))
    # Where a column is scaled or shifted before it is compared.
    for one, other in permutations(numbers[:3], 2):
        yield from (one + other, one - other, one * other, *([one / other] if other else []))


def _moments(constants: Iterable[str]) -> Iterator[datetime]:
    for each in constants:
        with suppress(ValueError):
            if re.match(r"\d{4}-\d\d-\d\d", each):
                yield datetime.fromisoformat(each).replace(tzinfo=None, microsecond=0)


def _near_moments(constants: Sequence[str]) -> Iterator[datetime]:
    for moment in (each for each in _moments(constants) if 1 < each.year < 9999):
        day = moment.replace(hour=0, minute=0, second=0)
        yield from (day + timedelta(days) for days in (0, 1, -1, 0.5, 7, -7))
    # A number may be a year, a month, a day, an hour or a distance.
    for number in (int(each) for each in _numbers(constants)[:6] if 0 <= each < 9000):
        if number > 1000:
            yield from (datetime(number + step, 1, 1) for step in (0, 1, -1))
            continue
        yield from (_DAY + timedelta(number + step) for step in (0, 1, -1))
        for part in ("month", "day", "hour"):
            with suppress(ValueError):
                yield _DAY.replace(**{part: number})  # type: ignore[arg-type]
    yield from (_DAY + timedelta(hours=hours) for hours in (9.5, 23.5))
    yield from map(datetime.fromisoformat, _AWKWARD_MOMENTS)
    yield from (_DAY + timedelta(days) for days in (2, 3, 4, 5, 366))


def _instance(pattern: str) -> str:
    """Something that it matches, if it is a pattern of LIKE."""
    return pattern.strip("%").replace("%", " ")


def _near_texts(constants: Sequence[str]) -> Iterator[str]:
    words = [each for each in constants if not _NUMBER.fullmatch(each)]
    yield from ("B", "", "1", "2", "a b", " a ", "abc", "2024-01-15")
    for word in words[:8]:
        text = _instance(word)
        yield from (text.swapcase(), text.title(), f"{text}a", f"a{text}", f"a{text}b", f" {text} ", word.strip("^$"))
    for number in (int(each) for each in _numbers(constants)[:4] if 0 <= each < 2 * len(ascii_lowercase)):
        yield from (str(number + 1), *((2 * ascii_lowercase)[: number + step] for step in (0, 1)))
    yield from ("é", "1.5", "10", "a@example.com", "a_b")


def _fitting(values: Iterable[object], kind: SqlType | None) -> Iterator[str]:
    for value in values:
        if isinstance(value, datetime):
            if value.time() == datetime.min.time():
                yield value.date().isoformat()
            elif kind and kind.family is Family.TIMESTAMP:
                yield value.isoformat(" ")
        elif isinstance(value, int | Decimal):
            with suppress(InvalidOperation):
                if kind and _holds(kind, number := Decimal(value).normalize()):
                    yield f"{number + 0:f}"
        elif not (kind and kind.family is Family.TEXT and len(str(value)) > (size_of(kind) or 200)):
            yield from [str(value)] * ("\0" not in str(value))


def _holds(kind: SqlType, number: Decimal) -> bool:
    name = kind.name or ""
    if kind.family in (Family.INTEGER, Family.LONG):
        least = 0 if name.startswith("u") else -_INTEGER_LIMITS.get(name, 2**31)
        return number == number.to_integral_value() and least <= number < _INTEGER_LIMITS.get(name, 2**31)
    scale = 4 if kind.scale is None else kind.scale
    return number == round(number, scale) and abs(number) < 10 ** ((size_of(kind) or 18) - scale)


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))

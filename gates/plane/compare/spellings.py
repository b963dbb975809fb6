"""Reading the engines' texts for times, intervals and rows."""

import json
import re

_DAY = 86_400 * 10**6
_CLOCK = re.compile(r"([+-]?)(\d+):(\d\d):(\d\d)(?:\.(\d+))?")
_ZONE = re.compile(r"([+-])(\d\d)(?::(\d\d))?(?::(\d\d))?$")
_UNIT = re.compile(r"([+-]?\d+) (year|mon|day)")
# (1,"a b",,t) and (1, a b, NULL, true)
_RECORD_FIELD = re.compile(r'[(,]("(?:[^"\\]|\\.|"")*"|[^,()]*)', re.DOTALL)
_TUPLE_FIELD = re.compile(r"(?:^\(|, )('(?:[^'\\]|\\.)*'|[^,]*?)(?=, |,?\)$)", re.DOTALL)
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?")


def time_of_day(text: str) -> str:
    """Microseconds since midnight, in UTC if it has a zone."""
    if not (zone := _ZONE.search(text)):
        return str(_micros(text))
    offset = (int(zone[2]) * 3600 + int(zone[3] or 0) * 60 + int(zone[4] or 0)) * 10**6
    return str((_micros(text) - (offset if zone[1] == "+" else -offset)) % _DAY)


def interval(text: str) -> tuple[int, int] | None:
    """Months and microseconds: a day is 24 hours, but a month is no number of days. None for an infinite one."""
    if "infinity" in text:
        return None
    units = {unit: int(count) for count, unit in _UNIT.findall(text)}
    return units.get("year", 0) * 12 + units.get("mon", 0), units.get("day", 0) * _DAY + _micros(text)


def record_as_json(text: str) -> str:
    return _as_json([field or None for field in _RECORD_FIELD.findall(text)], '"')


def tuple_as_json(text: str) -> str:
    return _as_json([None if field == "NULL" else field for field in _TUPLE_FIELD.findall(text)], "'")


def struct_as_json(text: str) -> str:
    fields = (each if isinstance(each, str | None) else json.dumps(each) for each in json.loads(text).values())
    return _as_json(list(fields), "\0")


def _as_json(fields: list[str | None], quote: str) -> str:
    """A row's text does not say its members' types, so they are told by their looks."""
    members = []
    for field in fields:
        if field and field.startswith(quote):
            field = re.sub(rf"[\\{quote}](.)", r"\1", field[1:-1], flags=re.DOTALL)
        field = field and {"t": "true", "f": "false"}.get(field, field)
        members.append(field if field and _JSON_NUMBER.fullmatch(field) else json.dumps(field))
    return f"[{','.join(members)}]"


def _micros(text: str) -> int:
    if not (clock := _CLOCK.search(text)):
        return 0
    sign, hours, minutes, seconds, fraction = clock.groups("")
    micros = ((int(hours) * 60 + int(minutes)) * 60 + int(seconds)) * 10**6 + int(fraction.ljust(6, "0")[:6])
    return -micros if sign == "-" else micros

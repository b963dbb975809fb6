"""Reading the engines' texts for times and intervals."""

import re

_DAY = 86_400 * 10**6
_CLOCK = re.compile(r"([+-]?)(\d+):(\d\d):(\d\d)(?:\.(\d+))?")
_ZONE = re.compile(r"([+-])(\d\d)(?::(\d\d))?(?::(\d\d))?$")
_UNIT = re.compile(r"([+-]?\d+) (year|mon|day)")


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


def _micros(text: str) -> int:
    if not (clock := _CLOCK.search(text)):
        return 0
    sign, hours, minutes, seconds, fraction = clock.groups("")
    micros = ((int(hours) * 60 + int(minutes)) * 60 + int(seconds)) * 10**6 + int(fraction.ljust(6, "0")[:6])
    return -micros if sign == "-" else micros

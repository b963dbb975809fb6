"""Dates and times as people write them."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, timedelta

_MONTH_NAMES = (
    "january januar janvier enero gennaio janeiro januari jan janv ene gen jän",
    "february februar février febrero febbraio fevereiro februari feb févr fev",
    "march märz mars marzo março maart mar mär mrz mrt",
    "april avril abril aprile apr avr abr",
    "may mai mayo maggio maio mei mag",
    "june juni juin junio giugno junho jun giu",
    "july juli juillet julio luglio julho jul juil lug",
    "august août agosto augustus aug ago",
    "september septembre septiembre settembre setembro sep sept set",
    "october oktober octobre octubre ottobre outubro oct okt ott out",
    "november novembre noviembre novembro nov",
    "december dezember décembre diciembre dicembre dezembro dec dez déc dic",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_CLOCK = (
    r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?:(?P<utc>z|utc|gmt)?(?P<offset>[-+]\d\d(?::?\d\d)?)?)"
)
_TIME = re.compile(_CLOCK, re.ASCII)
_MOMENT = re.compile(rf"(?P<date>.+?)(?:(?:t|,? (?:at )?)(?P<time>{_CLOCK}))?", re.ASCII)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.年](\d\d?)[-/.月](\d\d?)日?|(\d\d)(\d\d))", re.ASCII)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})", re.ASCII)
_DAY, _MONTH = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th|\.)?", r"(?P<month>[^\W\d]+)\.?"
_NAMED = [
    re.compile(rf"{_DAY}[-/ ]?{_MONTH},?[-/ ]?(?P<year>[0-9]{{4}})"),
    re.compile(rf"{_MONTH}[-/ ]{_DAY},?[-/ ](?P<year>[0-9]{{4}})"),
    re.compile(rf"(?P<year>[0-9]{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}"),
]
_SHORT_YEAR = re.compile(r"\d\d?[-/. ](?:\d\d?|[^\W\d]{3,})[-/. ]\d\d(?: .*)?")
_SERIAL = re.compile(r"[1-9]\d{2,4}(?:[.,]\d+)?", re.ASCII)
_ORDERS = ("day-first", "month-first")
_EXCEL_EPOCH = datetime(1899, 12, 30)


def read_moment(text: str) -> dict[str, str]:
    """A date or timestamp in ISO form, under each order of day and month that can read it."""
    moment = _MOMENT.fullmatch(_WEEKDAY.sub("", _tidy(text)))
    time = read_time(moment["time"]) if moment and moment["time"] else ""
    if moment is None or time is None:
        return {}
    readings = {}
    for order, parts in _parts(moment["date"]).items():
        with suppress(ValueError):
            readings[order] = f"{date(*map(int, parts)).isoformat()} {time}".strip()
    return readings


def read_time(text: str) -> str | None:
    clock = _TIME.fullmatch(_tidy(text))
    if clock is None or (clock["half"] and not 1 <= int(clock["hour"]) <= 12):
        return None
    hour = int(clock["hour"]) % 12 + 12 * (clock["half"] == "p") if clock["half"] else int(clock["hour"])
    fraction = f".{clock['fraction']}" if clock["fraction"] else ""
    zone = clock["offset"] or ("+00" if clock["utc"] else "")
    return f"{hour:02}:{clock['minute']}:{clock['second'] or '00'}{fraction}{zone}"


def read_serial(text: str) -> str | None:
    """A spreadsheet's count of days. Its fractions are not exact, so the time is to the second."""
    if not _SERIAL.fullmatch(text):
        return None
    return str(_EXCEL_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400)))


def read_formatted(text: str, date_format: str) -> str | None:
    """The format may be the date's alone, and serve timestamps too."""
    moment = _MOMENT.fullmatch(_tidy(text))
    with suppress(ValueError, re.error):
        return str(datetime.strptime(text, date_format))
    with suppress(ValueError, re.error):
        if moment and moment["time"] and (time := read_time(moment["time"])):
            return f"{datetime.strptime(moment['date'], date_format).date()} {time}"
    return None


def has_short_year(text: str) -> bool:
    return bool(_SHORT_YEAR.fullmatch(text))


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def _parts(text: str) -> dict[str, tuple[str | int, ...]]:
    """Year, month and day."""
    if found := _YEAR_FIRST.fullmatch(text):
        return dict.fromkeys(_ORDERS, tuple(filter(None, found.groups())))
    if found := _YEAR_LAST.fullmatch(text):
        first, _, second, year = found.groups()
        return {"day-first": (year, second, first), "month-first": (year, first, second)}
    for pattern in _NAMED:
        if (found := pattern.fullmatch(text)) and found["month"] in _MONTHS:
            return dict.fromkeys(_ORDERS, (found["year"], _MONTHS[found["month"]], found["day"]))
    return {}

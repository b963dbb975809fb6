"""Numbers as people write them."""

import re
import unicodedata
from decimal import Decimal

_CURRENCY = r"(?:[$€£¥₹] ?)?"
_FRAME = re.compile(
    rf"(?P<sign>[-+]?){_CURRENCY}(?P<late>-?)(?P<body>[\d.,' ]*\d[.,]?)"
    rf"(?P<power>[eE][-+]?\d{{1,3}})? ?{_CURRENCY}(?P<last>-?)"
)
# By decimal mark. Groups of two are India's.
_BODIES = {
    "point": re.compile(r"(\d*|[1-9]\d{0,2}([, '])\d{3}(?:\2\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(?P<fraction>\d*))?"),
    "comma": re.compile(r"(\d*|[1-9]\d{0,2}([. '])\d{3}(?:\2\d{3})*)(?:,(?P<fraction>\d*))?"),
}
_SIGNS = str.maketrans("−’", "-'")
# Three digits after it could be a group of thousands.
SURELY_POINT = re.compile(r"-?[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,})")
# A spreadsheet shows a number of twelve digits or more as 1.23457E+11, and saves what it shows.
_SHORTENED = Decimal("1e11")


def read_number(text: str, exact: bool) -> dict[str, str]:
    """The number in plain digits, under each decimal mark that can read it."""
    if SURELY_POINT.fullmatch(text):
        return {"point": text}
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    frame = _FRAME.fullmatch(text)
    if frame is None or not frame["body"].isascii() or len(signs := frame["sign"] + frame["late"] + frame["last"]) > 1:
        return {}
    readings = {}
    for mark, pattern in _BODIES.items():
        body = pattern.fullmatch(frame["body"])
        if body is None or (frame["power"] and body[2]):
            continue
        digits = signs.strip("+") + (re.sub(r"\D", "", body[1]) or "0")
        digits += f".{body['fraction']}" if body["fraction"] else ""
        if frame["power"]:
            number = Decimal(digits + frame["power"])
            if exact and abs(number) >= _SHORTENED and int(number.as_tuple().exponent) > 0:
                continue
            digits = f"{number:f}" if exact else digits + frame["power"]
        readings[mark] = digits
    return readings

"""Whether a file's first row names its columns. Names are shown to people, and a row of data never may be."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from gates.plane.sources.csv import dates
from gates.plane.sources.csv.numbers import read_number
from gates.plane.sources.csv.table import EMPTY_TEXT, NOT_FINITE, NULL_WORDS, SHEET_ERROR
from gates.plane.sources.names import sql_name

Reading = Literal["names", "data", "unclear"]

_KINDS = {
    "truth": re.compile(r"true|false", re.IGNORECASE),
    "address": re.compile(r"[^@\s]+@[^@\s]+\.\w+|\w+://\S+|www\.\S+"),
    "key": re.compile(r"(?=.*\d)[0-9a-fA-F]{8}[0-9a-fA-F-]{8,}"),
    "document": re.compile(r'\{.*:.*\}|\[["\d{].*\]', re.DOTALL),
    "digits": re.compile(r"[-+(]?\d[\d.,:/() +%-]*"),
}
_PERIOD = re.compile(r"(19|20)\d\d([-/]\d\d){0,2}")
# What columns of text are commonly called. A table of nothing but text has little else to show its header by.
_COLUMN_WORDS = """
    abbreviation account action address age alias amount answer area article attribute author branch brand campaign
    capital category channel city class client code col color colour column comment company contact content continent
    cost count country county created currency customer date day department dept desc description detail display
    district division domain e email employee end event family field file first flag from full gender given grade group
    home id industry iso item job key kind label lang language last level line link locale location long mail manager
    message method middle model month name new nickname no note number old order org organisation organization owner
    parent path payment person phone place plan postal postcode price priority product project province qty quantity
    question rate reason ref reference region role sector segment sex short site size sku slug source start state
    status store street sub subject summary supplier surname symbol tag target team term text tier time title to topic
    total type unit updated url user username val value vendor version website word year zip zone
    firstname lastname bezeichnung beschreibung kategorie kunde land nachname ort stadt vorname
    adresse catégorie libellé nom pays prénom ville apellido categoría ciudad descripción nombre país
    cidade città cognome nome naam plaats
"""
_KNOWN = frozenset(_COLUMN_WORDS.split())
_SHORT = re.compile(r"[a-z]{1,2}\d?")
_BLANK = frozenset({"", EMPTY_TEXT, *NULL_WORDS, *NOT_FINITE})


def read_first_row(first: Sequence[str], rows: Sequence[Sequence[str]]) -> Reading:
    """`rows` are some of those below it."""
    columns = [
        (cell.strip(), [row[at].strip() for row in rows if row[at].strip() not in _BLANK])
        for at, cell in enumerate(first)
        if cell.strip()
    ]
    # A table may have a column for each year or day, though its first column is never one.
    steps = [column for column in columns[bool(first[0].strip()) :] if _is_step(column[0])]
    is_series = _is_series(steps)
    periods = [column for column in steps if is_series or _are_periods([column])]
    columns = [column for column in columns if column not in periods]
    if any(_kind(cell) for cell, _ in columns):
        return "data"
    if any(_stands_over_values(cell, below) for cell, below in columns):
        return "names"
    if all(_is_usual(cell) or _SHORT.fullmatch(cell) for cell, _ in columns):
        return "names"
    if any(_is_like(cell, below) for cell, below in columns):
        return "data"
    is_usual = sum(_is_usual(cell) for cell, _ in columns) >= min(2, len(columns) / 2)
    return "names" if is_series or is_usual or (not periods and _differ_in_style(columns)) else "unclear"


def _kind(cell: str) -> str | None:
    """None for words."""
    kind = next((name for name, pattern in _KINDS.items() if pattern.fullmatch(cell)), None)
    if kind == "digits" and re.fullmatch(r"(19|20)\d\d ?%", cell):
        return None
    if kind is None and len(cell) < 80 and (read_number(cell, False) or dates.read_moment(cell)):
        return "digits"
    return kind


def _is_step(cell: str) -> bool:
    return bool(_PERIOD.fullmatch(cell) or re.fullmatch(r"[0-9]{1,2}", cell) or dates.read_moment(cell))


def _are_periods(steps: list[tuple[str, list[str]]]) -> bool:
    """Years or dates, over cells that are mostly neither."""
    cells = [cell for _, below in steps for cell in below]
    alike = sum(len(cell) > 2 and _is_step(cell) for cell in cells)
    return all(len(cell) > 2 for cell, _ in steps) and 2 * alike < len(cells)


def _is_series(steps: list[tuple[str, list[str]]]) -> bool:
    """Periods in their order, or 1, 2, 3, 4."""
    if all(len(cell) < 3 for cell, _ in steps):
        return len(steps) > 3 and all(int(a) + 1 == int(b) for (a, _), (b, _) in pairwise(steps))
    if len(steps) < 2 or not _are_periods(steps):
        return False
    readings = [dates.read_moment(cell) or {"day-first": cell, "month-first": cell} for cell, _ in steps]
    orders = ([reading.get(order, "") for reading in readings] for order in ("day-first", "month-first"))
    return any(all(order) and sorted(set(order)) in (order, order[::-1]) for order in orders)


def _is_like(cell: str, below: list[str]) -> bool:
    """It comes again in its column, or is a code of the same build as the others, as `C-17` is of `C-2041`."""
    if cell in below:
        return not _is_usual(cell)
    builds = [re.sub(r"\d+", "0", each) for each in below]
    return bool(re.search(r"\d", cell)) and 2 * builds.count(re.sub(r"\d+", "0", cell)) > len(below)


def _stands_over_values(cell: str, below: list[str]) -> bool:
    if cell in _BLANK or cell in below or SHEET_ERROR.fullmatch(cell) or not re.search(r"[^\W\d]", cell):
        return False
    return 2 * sum(bool(_kind(each)) for each in below) > len(below)


def _is_usual(cell: str) -> bool:
    words = re.findall(r"[^\W\d_]+", sql_name(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell)))
    return bool(words) and set(words) <= _KNOWN and cell.lower() not in ("no", "e")


def _differ_in_style(columns: list[tuple[str, list[str]]]) -> bool:
    """All in small letters or all in capitals, over a column that never is."""
    for style in (str.islower, str.isupper):
        if all(style(cell) and re.fullmatch(r"\w+", cell) for cell, _ in columns):
            if not any(below for _, below in columns):
                return style is str.islower
            return any(
                below and not any(style(each) and re.fullmatch(r"\w+", each) for each in below) for _, below in columns
            )
    return False

"""What an edit does to a seed's rows, and whether dbt can still load it."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import date
from decimal import Decimal, InvalidOperation

from gates.profiles import profile_of
from gates.project.model import Column, Table
from gates.project.seeds import is_blank, read_seed, records_of
from gates.report.finding import Finding
from gates.report.impact import Change
from gates.report.unchecked import Unchecked
from gates.sql.types import NUMBERS, Family, SqlType, parse_type

_BITS = {"tinyint": 8, "smallint": 16, "integer": 32, "bigint": 64}
_BOOLEANS = frozenset({"true", "false", "t", "f", "1", "0", "yes", "no", "y", "n"})
_ISO_DAY = re.compile(r"(\d{4})-(\d\d?)-(\d\d?)(?:[ T]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?(Z|[-+][\d:]+)?)?")


def seed_changes(old: Table | None, new: Table | None) -> list[Change]:
    """For the columns that both versions have. The order of the rows is no change."""
    if not (old and old.seed and new and new.seed) or old.seed == new.seed:
        return []
    before, after = _by_column(old), _by_column(new)
    common = [name for name in after if name in before]
    was, now = (Counter(zip(*(side[name] for name in common), strict=True)) for side in (before, after))
    if was == now:
        return []
    rows = was.total() != now.total()
    summary = (
        f"the seed went from {was.total():,} to {now.total():,} rows" if rows else "its values in the seed changed"
    )
    differing = [name for name in common if rows or before[name] != after[name]]
    return [Change(new.name, name, "logic_changed", "meaning_changed", True, summary, rows=rows) for name in differing]


def seed_faults(old: Table | None, new: Table, dialect: str) -> Iterator[Finding | Unchecked]:
    """The first fault of each kind, with no value in it. What was so on the target already is let be."""
    if new.seed is None or (old and (old.seed, old.columns) == (new.seed, new.columns)):
        return
    if not new.columns:
        yield _fault(new, 1, "file", f"The file of {new.name} is empty, or is no CSV in UTF-8.", "Save it as that.")
        return
    (_, header), *records = records_of(new.seed)
    pads = not profile_of(dialect).dbt.engine_reads_seeds
    ends = re.findall(r"\r\n|\n", re.sub(r'"[^"]*"', "", new.seed.text))
    if not pads and len(set(ends)) > 1:
        message = f"The lines of {new.name} end in different ways, which {profile_of(dialect).label} cannot read."
        line = next(at for at, end in enumerate(ends, 1) if end != ends[0])
        yield _fault(new, line, "line end", message, "Save the file with one kind of line end.")
        return
    uneven = (each for each in records if len(each[1]) > len(header) or (not pads and len(each[1]) < len(header)))
    if found := next(uneven, None):
        message = f"This row of {new.name} has {len(found[1]):,} cells, and its header has {len(header):,}."
        yield _fault(new, found[0], "row", message, "Give each row one cell for each column, and quote any comma.")
        return
    loaded = {(column.name, column.type): set(values) for column, values in _columns(old)} if old and old.seed else {}
    for column, values in _columns(new):
        kind, known = parse_type(column.type, dialect), loaded.get((column.name, column.type), set())
        fresh = (value for value in set(values) - known if value is not None and not (pads and is_blank(value)))
        fits = {value: _fits(value.strip(), kind, dialect) for value in fresh}
        if False in fits.values():
            line = next(
                line for (line, _), value in zip(records, values, strict=True) if fits.get(value or "") is False
            )
            message = f"A value of {column.name} does not fit {column.type}, so dbt cannot load {new.name}."
            yield _fault(new, line, column.name, message, "Correct it, or name a wider type under `column_types`.")
        elif None in fits.values() and column.type:
            sentence = f"It was not checked whether the new values of {column.name} fit {column.type}."
            yield Unchecked(new.file, new.name, "dbt_seed", sentence)


def _columns(table: Table) -> list[tuple[Column, tuple[str | None, ...]]]:
    rows = read_seed(table.seed)[1] if table.seed else ()
    return [(column, tuple(row[at] for row in rows)) for at, column in enumerate(table.columns or ())]


def _by_column(table: Table) -> dict[str, tuple[str | None, ...]]:
    return {column.name: values for column, values in _columns(table)}


def _fault(table: Table, line: int, construct: str, message: str, instead: str) -> Finding:
    return Finding(table.file, line, 1, "broken-seed", construct, message, instead, table.name)


def _fits(value: str, kind: SqlType | None, dialect: str) -> bool | None:
    """None where that is up to the warehouse."""
    if kind is None:
        return None
    size = [int(each) for each in re.findall(r"\d+", (kind.name or "").partition("(")[2])]
    if kind.family in NUMBERS:
        return _fits_number(value, kind, size, dialect)
    if kind.family is Family.TEXT:
        sized = profile_of(dialect).sized_text
        return True if not size or len(value) <= size[0] else None if sized is None else not sized
    if kind.family is Family.BOOLEAN:
        return value.lower() in _BOOLEANS or (None if value.lower() in ("on", "off") else False)
    if kind.family not in (Family.DATE, Family.TIMESTAMP):
        return None
    if day := _ISO_DAY.fullmatch(value):
        try:
            return bool(date(*map(int, day.groups()[:3])))
        except ValueError:
            return False
    return None


def _fits_number(value: str, kind: SqlType, size: list[int], dialect: str) -> bool | None:
    profile = profile_of(dialect)
    try:
        number = Decimal(value)
    except InvalidOperation:
        # dbt takes a currency sign or a comma out of a number.
        return None if not profile.dbt.engine_reads_seeds and re.fullmatch(r"[-+$£€¥%,.\d]+", value) else False
    if not number.is_finite():
        return kind.family is Family.FLOAT or None
    if profile.sized_integers and kind.name in _BITS:
        limit = 2 ** (_BITS[kind.name] - 1)
        return (number == number.to_integral_value() or None) if -limit <= number < limit else False
    return kind.family is not Family.DECIMAL or not size or not number or number.adjusted() < size[0] - sum(size[1:])

"""The cells of a seed's file, as dbt reads them."""

import csv
import io
from functools import lru_cache
from itertools import chain, islice, repeat, zip_longest

from gates.project.model import Seed
from gates.project.tree import MAX_FILE_BYTES

Row = tuple[str | None, ...]


def seed_from(content: bytes | None, delimiter: object) -> Seed | None:
    """None where the file is missing or too large. One that is no CSV in UTF-8 is as good as empty."""
    if content is None or len(content) > MAX_FILE_BYTES:
        return None
    try:
        seed = Seed(content.decode("utf-8-sig"), delimiter if isinstance(delimiter, str) else ",")
        distinct_cells(seed)
    except (UnicodeDecodeError, csv.Error, TypeError):
        return Seed("")
    return seed


@lru_cache(maxsize=64)
def read_seed(seed: Seed) -> tuple[tuple[str, ...], tuple[Row, ...]]:
    """The header and the rows, each row as wide as the header."""
    records = [cells for _, cells in records_of(seed)]
    header = _header(records)
    padding = (None,) * len(header)
    return header, tuple((*map(_value, cells), *padding)[: len(header)] for cells in records[1:])


@lru_cache(maxsize=64)
def distinct_cells(seed: Seed) -> tuple[tuple[str, ...], list[set[str]]]:
    """The header, and what is written in each column. Most checks need no more of a seed."""
    records = [cells for _, cells in records_of(seed)]
    header = _header(records)
    columns = chain(zip_longest(*records[1:], fillvalue=""), repeat(()))
    return header, [set(column) for column in islice(columns, len(header))]


def _header(records: list[list[str]]) -> tuple[str, ...]:
    names = records[0] if records else []
    # dbt numbers a name that comes again.
    counts = [names[:at].count(name) for at, name in enumerate(names)] if len(set(names)) < len(names) else []
    return tuple(f"{name}_{counts[at] + 1}" if counts and counts[at] else name for at, name in enumerate(names))


def records_of(seed: Seed) -> list[tuple[int, list[str]]]:
    """Each with the line on which it ends."""
    csv.field_size_limit(MAX_FILE_BYTES)
    reader = csv.reader(io.StringIO(seed.text, newline=""), delimiter=seed.delimiter)
    return [(reader.line_num, cells) for cells in reader if cells]


def _value(cell: str) -> str | None:
    return None if cell in ("", "null", "NULL", "Null") else cell


def is_blank(cell: str) -> bool:
    """dbt's own reader takes these for NULL too, and a warehouse that reads the file itself does not."""
    return cell.strip().lower() in ("", "null")

"""Folders named `key=value`, which are columns of the files inside them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime
from urllib.parse import quote, unquote

from gates.plane.sources.extract import DataFault
from gates.plane.sources.names import Names, sql_name
from gates.project.model import Column
from gates.sql.types import Family, family

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
# Other letters stay as they are, since escaped they could make a name too long.
_SIGN = re.compile(r"^_|[^\w \x80-\U0010ffff-]")
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,18}")
_DAY = re.compile(r"([0-9]{4})-([0-9]{1,2})-([0-9]{1,2})")
_MOMENT = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,6})?)?Z?")

# By key, as SQL spells it. Values are as the folder has them, with their escapes.
Partition = dict[str, str]


def partition_of(folders: Iterable[str]) -> Partition:
    parts = (folder.partition("=") for folder in folders)
    return {name: value for key, equals, value in parts if equals and (name := sql_name(unquote(key)))}


def key_columns(partitions: Sequence[Partition]) -> list[Column]:
    """Typed as DuckDB types them, which it does before it undoes the escapes. `007` is text there too."""
    return [Column(key, _type({each[key] for each in partitions} - {_HIVE_NULL})) for key in partitions[0]]


def folder_names(partition: Partition, declared: Sequence[Column]) -> list[str]:
    """Names under which DuckDB reads each value as text that its declared type can take."""
    keys = Names(list(partition))
    kinds = {at: family(column.type) for column in declared for at in keys.find(column.name)}
    return [f"{key}={_respelled(value, kinds.get(at))}" for at, (key, value) in enumerate(partition.items())]


def _respelled(written: str, kind: Family | None) -> str:
    if written == _HIVE_NULL or (kind not in (None, Family.TEXT) and written.upper() in ("", "NULL")):
        return _HIVE_NULL
    try:
        value = unquote(written.encode(), errors="strict")
    except UnicodeError:
        raise DataFault("has a partition folder whose name is not UTF-8") from None
    if kind in (Family.DATE, Family.TIMESTAMP):
        value = _day(value) or value
    return _SIGN.sub(lambda sign: "%5F" if sign[0] == "_" else quote(sign[0], safe=""), value)


def _type(written: set[str]) -> str:
    # Among numbers and dates, this is how earlier releases of DuckDB wrote NULL.
    values = {value for value in written if value.upper() != "NULL"}
    if not values:
        return "text"
    if all(_WHOLE.fullmatch(value) and -(2**63) <= int(value) < 2**63 for value in values):
        return "bigint"
    if all(map(_day, values)):
        return "date"
    return "timestamp" if all(map(_is_moment, values)) else "text"


def _day(value: str) -> str | None:
    with suppress(ValueError):
        if found := _DAY.fullmatch(value):
            return date(*map(int, found.groups())).isoformat()
    return None


def _is_moment(value: str) -> bool:
    with suppress(ValueError):
        return bool(_MOMENT.fullmatch(value) and datetime.fromisoformat(value))
    return False

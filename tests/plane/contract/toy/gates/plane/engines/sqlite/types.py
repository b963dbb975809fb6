"""SQLite keeps any name as a column's type, and takes the way that it stores values from the words in it."""

import json
import re
from datetime import datetime

from gates.plane.engines.common_types import split_array
from gates.plane.engines.interface import Kind, ResultColumn

_KINDS = {
    r"\w*INT|INTEGER": Kind.INTEGER,
    r"DECIMAL.*": Kind.DECIMAL,
    r"DOUBLE": Kind.DOUBLE,
    r"FLOAT": Kind.REAL,
    r"BOOLEAN": Kind.BOOLEAN,
    r"JSON": Kind.JSON,
    r"BLOB": Kind.BYTES,
    r"DATE|TIMESTAMP.*": Kind.MOMENT,
    r"TIME": Kind.TIME,
    r"INTERVAL": Kind.INTERVAL,
}
_STORED_AS = {Kind.INTEGER: "INT", Kind.BOOLEAN: "INT", Kind.DOUBLE: "REAL", Kind.REAL: "REAL"}
_OF_VALUES = {int: "BIGINT", float: "DOUBLE"}


def own_type(common_type):
    """The way to store it, and then the common type in hex, where no word of it can mislead SQLite."""
    element, depth = split_array(common_type)
    return f"{'TEXT' if depth else _STORED_AS.get(_kind(element), 'TEXT')}_{common_type.encode().hex()}"


def describe(name, declared, values):
    """An expression has no declared type, so its values must tell."""
    if "_" in declared:
        common = bytes.fromhex(declared.partition("_")[2]).decode()
    else:
        common = next((_OF_VALUES.get(type(each), "VARCHAR") for each in values if each is not None), "VARCHAR")
    element, depth = split_array(common)
    return ResultColumn(name, _kind(element), depth > 0, own_type(common), common)


def to_stored(value, common_type):
    if value is None:
        return None
    if common_type == "BOOLEAN":
        return value in (True, "true", "t")
    text = _text(value)
    return json.dumps(text) if isinstance(text, list) else text


def to_text(value, column):
    if value is not None and column.kind is Kind.BOOLEAN and not column.is_array:
        return "true" if value else "false"
    return _text(value)


def _kind(element):
    return next((kind for pattern, kind in _KINDS.items() if re.fullmatch(pattern, element)), Kind.TEXT)


def _text(value):
    if isinstance(value, list):
        return [_text(each) for each in value]
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    if isinstance(value, datetime):
        return str(value.replace(tzinfo=None))
    return None if value is None else str(value)

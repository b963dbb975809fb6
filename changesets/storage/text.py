"""Users' text on its way into the database."""

import re
from typing import Any

from changesets.errors import Invalid

# PostgreSQL stores no NUL, and nothing stores half of a surrogate pair.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)


def storable_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {storable(key): storable_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [storable_json(each) for each in value]
    return storable(value) if isinstance(value, str) else value


def checked_text(text: str, field: str, limit: int, *, required: bool = True) -> str:
    text = storable(text).replace("\r\n", "\n").strip()
    label = field.replace("_", " ")
    if required and not text:
        raise Invalid(f"The {label} cannot be empty.", field)
    if len(text) > limit:
        raise Invalid(f"The {label} is longer than {limit:,} characters.", field)
    return text


def checked_line(text: str, field: str, limit: int, *, required: bool = True) -> str:
    return checked_text(" ".join(text.split()), field, limit, required=required)

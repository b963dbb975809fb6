"""Names in project files, read as SQL reads them: unquoted ones fold to lower case, quoted ones are exact."""

import re

from gates.profiles.words import fold as fold
from gates.project.model import Relation

_PLAIN = r"[^\W\d][\w$]*"
_QUOTED = r'"(?:[^"\x00]|"")+"'
_PART = re.compile(f"{_PLAIN}|{_QUOTED}")
_NAME = re.compile(rf"(?:{_PART.pattern})(?:\.(?:{_PART.pattern}))*")
_NEEDS_NO_QUOTES = re.compile(_PLAIN)


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def column_name(written: str) -> str:
    """A name that SQL could not take unquoted, such as `Total Amount`, is exact as it stands."""
    return _settle(written) if _PART.fullmatch(written) else written


def relation_of(written: str) -> Relation:
    if not _NAME.fullmatch(written):
        raise ValueError(f'`{written}` is not a table name. Write schema.name, and put an unusual part in "quotes".')
    return tuple(_settle(part) for part in _PART.findall(written))


def name_of(relation: Relation) -> str:
    """The name in reports and grants: as one would type it, with quotes only where they are needed."""
    return ".".join(
        part if _NEEDS_NO_QUOTES.fullmatch(part) and part == fold(part) else quote(part) for part in relation
    )


def _settle(part: str) -> str:
    return part[1:-1].replace('""', '"') if part.startswith('"') else fold(part)

"""What the parts of the plane file have in common."""

import os
import re
from collections.abc import Callable

from pydantic import BeforeValidator, ConfigDict

from gates.errors import PlainError
from gates.project.yaml_file import Strict

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_URL = re.compile(r"\w+://")
_QUOTED = re.compile(r"('(?:[^'\\]|\\.)*')")
# `key:` with nothing after it is as good as `key: {}`.
MAY_BE_BARE = BeforeValidator(lambda value: {} if value is None else value)


def expand(text: str, escape: Callable[[str], str] = str) -> str:
    """Put in each `${VAR}` and `${VAR:-default}`. The result may be a secret: messages quote the text as written."""

    def value(match: re.Match[str]) -> str:
        if found := os.environ.get(match[1]):
            return escape(found)
        if match[2] is None:
            raise PlainError(f"The plane file needs the environment variable {match[1]}, which is not set.")
        return match[2]

    return _VARIABLE.sub(value, text)


def expand_dsn(dsn: str) -> str:
    """In `password='${VAR}'` the value stays inside the quotes, whatever it holds."""
    if _URL.match(dsn):
        return expand(dsn)
    return "".join(expand(part, in_quotes if at % 2 else str) for at, part in enumerate(_QUOTED.split(dsn)))


def in_quotes(value: str) -> str:
    """As libpq reads it between single quotes."""
    return value.replace("\\", "\\\\").replace("'", "\\'")


class Section(Strict):
    model_config = ConfigDict(hide_input_in_errors=True)

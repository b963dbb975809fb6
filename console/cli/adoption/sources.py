"""The plane file's `sources`, from the command line."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gates.errors import PlainError
from gates.plane.sources.names import sql_name
from gates.plane.sources.registry import source_for
from gates.plane.sources.settings import SourceSettings

_NAMED = re.compile(r"(?P<name>[^\W\d][\w -]*?)(?::(?P<stored>[^=/]+))?=(?P<rest>.+)", re.DOTALL)
# A connection string may itself start with `word=`.
_LIBPQ_KEYS = re.compile(
    r"(host|hostaddr|port|dbname|user|password|passfile|service|options|ssl\w+|connect_timeout) ?="
)
_PASSWORD = re.compile(r"://[^/@:]*:(?!\$\{\w+\}@).+@|password ?= ?(?!'?\$\{\w+\})")


@dataclass(frozen=True)
class NewSource:
    name: str
    # As the plane file will have it.
    written: dict[str, str]
    # The same, but with the secret in it that `written` leaves to a variable.
    settings: SourceSettings


def new_sources(
    root: Path, files: Sequence[str], postgres: Sequence[str], duckdb: Sequence[str], note: Callable[[str], None]
) -> list[NewSource]:
    sources = []
    for argument in files:
        name, _, folder = _split(argument)
        place = _relative(folder, root)
        sources.append(_source(name or "raw", "files", place, place, None))
    for argument in duckdb:
        name, stored, file = _split(argument)
        place = _relative(file, root)
        sources += _schemas(root, name, stored, "duckdb", place, place)
    for number, argument in enumerate(postgres):
        name, stored, dsn = (None, None, argument) if _LIBPQ_KEYS.match(argument) else _split(argument)
        variable = f"{name or 'postgres'}{'' if name or not number else number + 1}_DSN".upper()
        sources += _schemas(root, name, stored, "postgres", _without_secret(dsn, variable, note), dsn)
    names = [source.name for source in sources]
    for name in names:
        if names.count(name) > 1:
            raise PlainError(f"Two sources would be the schema {name}. Give each a name of its own, as NAME=...")
    return sources


def _split(argument: str) -> tuple[str | None, str | None, str]:
    """`NAME=PLACE`, `NAME:SCHEMA=PLACE` or `PLACE`."""
    named = _NAMED.fullmatch(argument)
    return (sql_name(named["name"]), named["stored"], named["rest"]) if named else (None, None, argument)


def _relative(written: str, root: Path) -> str:
    """A path inside the project is written from its root, so that a clone works too."""
    if "${" in written or written.startswith("s3://"):
        return written
    path = Path(written).expanduser()
    return path.resolve().relative_to(root).as_posix() if path.resolve().is_relative_to(root) else path.as_posix()


def _without_secret(dsn: str, variable: str, note: Callable[[str], None]) -> str:
    if not _PASSWORD.search(dsn):
        return dsn
    # The shell may have put it in from a variable, which then serves as it is.
    holders = sorted(name for name, value in os.environ.items() if value == dsn)
    if not holders:
        note(f"plane.yml holds no password. Set {variable} to the connection string before you run `rl check`.")
    return f"${{{holders[0] if holders else variable}}}"


def _schemas(
    root: Path, name: str | None, stored: str | None, kind: str, written: str, real: str
) -> Iterator[NewSource]:
    """With no name, every schema of the database that holds a table, under its own."""
    if name:
        yield _source(name, kind, written, real, stored)
        return
    with source_for(kind, _source(kind, kind, written, real, None).settings, root) as database:
        found = database.neighbours()
        if not found:
            raise PlainError(f"The {kind} database holds no table that can be read.")
        for schema, typed in zip(found, database.typed_names(found), strict=True):
            yield _source(typed, kind, written, real, schema)


def _source(name: str, kind: str, written: str, real: str, stored: str | None) -> NewSource:
    schema = {"schema": stored} if stored else {}
    return NewSource(name, {kind: written, **schema}, SourceSettings.model_validate({kind: real, **schema}))

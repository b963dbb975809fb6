"""A plane file's `sources` from a dbt target. An `env_var` stays a variable, and no password is ever copied."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from console.cli.adoption.dbt_profile import SECRET_PREFIX, Target, rendered
from console.cli.adoption.dbt_project import Place, database_of
from gates.errors import PlainError
from gates.plane.section import in_quotes

Note = Callable[[str], None]

_ENV_VAR = re.compile(
    r"""\{\{-?\s*env_var\(\s*["'](?P<name>\w+)["']\s*
    (?:,\s*(?:default\s*=\s*)?(?:(?P<quote>["'])(?P<text>[^"'}\\]*)(?P=quote)|(?P<number>\d+))\s*)?\)
    (?:\s*\|\s*(?:as_number|as_text|as_native|int|string))*\s*-?\}\}""",
    re.VERBOSE,
)
_JINJA = re.compile(r"\{[{%#]")
# In memory, at MotherDuck, in a bucket or behind a connection string. Such a path may hold a token.
_NO_FILE = re.compile(r"\w{2,}:(?!-)|:memory:|[?=]")
# libpq's keys, each with dbt's spellings of it.
_POSTGRES_KEYS = {
    "host": ("host",),
    "port": ("port",),
    "dbname": ("dbname", "database"),
    "user": ("user",),
    **{key: (key,) for key in ("sslmode", "sslcert", "sslkey", "sslrootcert")},
}


def plane_sources(target: Target, places: Sequence[Place], note: Note) -> dict[str, dict[str, object]]:
    """Each names its schema, since a source would otherwise fall back on the database's default one."""
    if not places:
        note("The project declares no source, so plane.yml has none. Seeds need none.")
        return {}
    if login := cluster_login(target, note):
        return {
            schema if database is None or _is_own(database, target) else f"{database}.{schema}": {
                target.adapter: {**login, "catalog": database or database_of(target)},
                "schema": schema,
            }
            for database, schema in places
        }
    own, others = _PLACES[target.adapter](target, note) if target.adapter in _PLACES else (None, {})
    sources: dict[str, dict[str, object]] = {}
    for database, schema in places:
        if database is None or _is_own(database, target):
            name, place = schema, own
        else:
            name, place = f"{database}.{schema}", others.get(database.lower())
        if place is None:
            note(f"The schema {name} is in no database that a plane can open from this profile. Add it to plane.yml.")
        else:
            sources[name] = {target.adapter: place, "schema": schema}
    return sources


def cluster_login(target: Target, note: Note) -> dict[str, str]:
    """Empty unless the profile says how to reach its cluster as a plane does."""
    keys = target.keys
    if target.adapter != "trino" or not keys.get("host"):
        return {}
    secret = {"ldap": "password", "jwt": "token"}.get(str(keys.get("method")))
    scheme = "https" if secret else _value("http_scheme", keys.get("http_scheme") or "http", note)
    login = {"url": f"{scheme}://{_value('host', keys['host'], note)}:{_value('port', keys.get('port', 8080), note)}"}
    login |= {"user": _value("user", keys["user"], note)} if keys.get("user") else {}
    if secret:
        variable = _ENV_VAR.fullmatch(str(keys.get("password") or keys.get("jwt_token") or "").strip())
        name = variable["name"] if variable else f"TRINO_{secret.upper()}"
        login[secret] = f"${{{name}}}"
        note(f"plane.yml holds no {secret}. Set {name} before you run `rl check`.")
    return login


def _is_own(database: str, target: Target) -> bool:
    with suppress(PlainError):
        return database.lower() == database_of(target).lower()
    return False


def _duckdb(target: Target, note: Note) -> tuple[str | None, dict[str, str]]:
    """The target's file, and those that it attaches, by name."""

    def file(written: object) -> str | None:
        return None if _NO_FILE.search(_ENV_VAR.sub(r"\g<text>", str(written))) else _value("path", written, note)

    attached = {}
    for entry in target.keys.get("attach") or ():
        if isinstance(entry, dict) and entry.get("type") in (None, "duckdb") and (path := file(entry.get("path"))):
            with suppress(PlainError):
                alias = rendered(entry["alias"], "") if entry.get("alias") else Path(rendered(entry["path"], "")).stem
                attached[alias.lower()] = path
    own = file(target.keys.get("path", ":memory:"))
    with suppress(PlainError):  # `database` may name one that is attached
        own = attached.get(database_of(target).lower(), own)
    return own, attached


def _postgres(target: Target, note: Note) -> tuple[str | None, dict[str, str]]:
    keys, values = target.keys, {}
    for key, spellings in _POSTGRES_KEYS.items():
        if written := next((keys[each] for each in spellings if keys.get(each)), None):
            values[key] = _value(key, in_quotes(str(written)) if not _JINJA.search(str(written)) else written, note)
    if role := keys.get("role"):
        values["options"] = f"-c role={_value('role', role, note)}"
    if password := str(keys.get("password") or keys.get("pass") or ""):
        if variable := _ENV_VAR.fullmatch(password.strip()):
            # Its default is a password too.
            values["password"] = f"${{{variable['name']}{':-' * (variable['text'] == '')}}}"
            if variable["text"] or variable["number"]:
                note(f"plane.yml holds no password, so {variable['name']} has no default there. Set it.")
        else:
            note("plane.yml holds no password. Set PGPASSWORD, or put it in ~/.pgpass, before you run `rl check`.")
    return " ".join(f"{key}='{value}'" for key, value in values.items()), {}


def _value(key: str, written: object, note: Note) -> str:
    def variable(found: re.Match[str]) -> str:
        default = None if found["name"].startswith(SECRET_PREFIX) else found["number"] or found["text"]
        return f"${{{found['name']}{'' if default is None else f':-{default}'}}}"

    if _JINJA.search(_ENV_VAR.sub("", str(written))):
        name = f"PLANE_{key.upper()}"
        note(f"The profile's `{key}` is Jinja that only dbt can work out. Set {name} to it before you run `rl check`.")
        return f"${{{name}}}"
    return _ENV_VAR.sub(variable, str(written))


_PLACES = {"duckdb": _duckdb, "postgres": _postgres}

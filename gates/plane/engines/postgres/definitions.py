"""A source's extensions, types and collations, made again in a scratch database."""

import psycopg

from gates.plane.engines.interface import quoted
from gates.plane.engines.postgres.scratch import Connection
from gates.plane.sources.native import Definition

_IS_THERE = {
    "extension": "select from pg_extension where extname = %(name)s",
    "type": "select where to_regtype(%(whole)s) is not null",
    "collation": "select where to_regcollation(%(whole)s) is not null",
}
# Others, such as dblink, would let a query out of its database. The operator can still put one in the setup file.
_IS_TRUSTED = """
select from pg_available_extensions e join pg_available_extension_versions v using (name)
where name = %s and v.version = e.default_version and v.trusted"""


class Definitions:
    def __init__(self, reader: str) -> None:
        self._reader = reader
        self._provided: dict[tuple[str, str, str], Definition] = {}

    @property
    def path(self) -> list[str]:
        """The schemas in which the source finds these without being told."""
        return list(dict.fromkeys(each.schema for each in self._provided.values() if each.on_path))

    def provide(self, loader: Connection, wanted: Definition) -> bool:
        """What the setup file made stands. Where two sources mean different things by one name, the first wins."""
        key = wanted.kind, wanted.schema, wanted.name
        if key not in self._provided:
            try:
                with loader.transaction():
                    if not self._find_or_make(loader, wanted):
                        return False
            except (psycopg.ProgrammingError, psycopg.DataError, psycopg.NotSupportedError):
                return False
            self._provided[key] = wanted
        return self._provided[key].sql == wanted.sql

    def _find_or_make(self, loader: Connection, wanted: Definition) -> bool:
        names = {"name": wanted.name, "whole": quoted(wanted.schema, wanted.name)}
        if loader.execute(_IS_THERE[wanted.kind], names).rowcount:
            return True
        if not wanted.sql or (wanted.kind == "extension" and not loader.execute(_IS_TRUSTED, [wanted.name]).rowcount):
            return False
        if wanted.schema != "pg_catalog":
            schema = quoted(wanted.schema)
            loader.execute(f"create schema if not exists {schema}; grant usage on schema {schema} to {self._reader}")
        loader.execute(wanted.sql.encode())
        return True

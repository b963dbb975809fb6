"""Matches the warehouse's names, as Metabase has them, with a project's tables and models."""

from collections.abc import Sequence
from functools import cache

from gates.impact.metabase.snapshot import TableName
from gates.project.model import Relation
from gates.sql.schema import Schema

# Where a warehouse looks first for a table that is named with no schema.
_DEFAULT_SCHEMAS = ("public", "main", "dbo", "default")


class Unclear(Exception):
    """A name that may be a table of the project. The message names no table, since anyone may be shown it."""


class Matcher:
    """Case is ignored: Parrant's snapshots have lost it, and few warehouses hold two names that differ in no more."""

    def __init__(self, schema: Schema, tables: Sequence[TableName]) -> None:
        self._schema = schema
        self._ours: dict[str, dict[str, TableName]] = {}
        for name, relation in schema.visible().items():
            self._ours.setdefault(_full(relation)[2], {})[name] = _full(relation)
        self._theirs: dict[str, set[str]] = {}
        for _, in_schema, table in map(_full, tables):
            self._theirs.setdefault(table, set()).add(in_schema)
        self._columns = cache(lambda table: [name for name, _ in schema.shape(table).columns])

    def table(self, relation: Relation) -> str | None:
        """None for a table that is not the project's. Raises `Unclear`."""
        database, in_schema, table = _full(relation)
        ours, schemas = self._ours.get(table, {}), self._theirs.get(table, set())
        if not in_schema and ours:
            usual = [name for name in (*_DEFAULT_SCHEMAS, *self._schema.settings.search_path) if name in schemas]
            if len(schemas) > 1 and not usual:
                raise Unclear("It names a table with no schema, and several schemas have one of that name.")
            in_schema = next(iter(usual or schemas), "")
        found = [name for name, full in ours.items() if in_schema in ("", full[1])]
        # A database is often called otherwise in each environment, so its name only tells twins apart.
        found = [name for name in found if ours[name][0] == database] or found
        if len(found) > 1:
            raise Unclear("It reads a table whose name fits several of the project's.")
        if not found and any(full[1] not in schemas for full in ours.values()):
            raise Unclear(
                "It reads a table that the project has under another schema. "
                "Was the project compiled for the dbt target that Metabase reads?"
            )
        return found[0] if found else None

    def column(self, table: str, stored: str) -> str:
        columns = self._columns(table)
        folded = self._schema.profile.fold(stored, True)
        return (
            folded if folded in columns else next((each for each in columns if each.lower() == stored.lower()), folded)
        )


def _full(relation: Relation) -> TableName:
    *_, database, in_schema, table = ["", "", "", *(part.strip('"').lower() for part in relation)]
    return database, in_schema, table

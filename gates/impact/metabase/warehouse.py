"""Metabase's numbers for tables and fields, and what a card is found to read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from gates.impact.metabase.snapshot import Read, TableName

# Where each driver keeps the database's own name. Nothing else is read from `details`, which holds credentials.
_DATABASE_KEYS = ("dbname", "db", "catalog", "project-id")


@dataclass
class Warehouse:
    tables: dict[int, TableName] = field(default_factory=dict)
    fields: dict[int, Read] = field(default_factory=dict)
    # The field that each foreign key points at.
    targets: dict[int, int] = field(default_factory=dict)
    columns: dict[TableName, set[str]] = field(default_factory=dict)

    def add(self, metadata: Mapping[str, Any]) -> None:
        """The answer to `/api/database/:id/metadata`."""
        details = metadata.get("details") or {}
        database = next((str(details[key]) for key in _DATABASE_KEYS if details.get(key)), "")
        # H2 keeps a whole connection string under `db`, and others a path.
        database = "" if any(sign in database for sign in ";:/=") else database
        for table in metadata["tables"]:
            name = self.tables[table["id"]] = database, table.get("schema") or "", table["name"]
            for each in table.get("fields") or ():
                # A member of a JSON or struct column is a field of its own.
                column = (each.get("nfc_path") or [each["name"]])[0]
                self.fields[each["id"]] = Read(table=name, column=column)
                self.columns.setdefault(name, set()).add(column)
                if each.get("fk_target_field_id"):
                    self.targets[each["id"]] = each["fk_target_field_id"]


@dataclass
class Found:
    reads: dict[Read, None] = field(default_factory=dict)
    cards: dict[int, None] = field(default_factory=dict)
    sql: dict[str, None] = field(default_factory=dict)
    problem: str | None = None

    def read(self, reads: Iterable[Read]) -> None:
        self.reads |= dict.fromkeys(reads)

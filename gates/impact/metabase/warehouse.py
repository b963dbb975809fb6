"""Metabase's numbers for tables and fields, and what a card is found to read."""

from collections.abc import Callable, Iterable, Mapping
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
    # The field that is shown in place of a foreign key, or None for the key itself. A key is absent until it is known.
    displays: dict[int, int | None] = field(default_factory=dict)
    # Both add what Metabase says of one field, or of a table's. False means that the account may not see the table.
    ask_for_field: Callable[[int], None] = lambda _: None
    ask_for_table: Callable[[int], bool] = lambda _: True
    _numbers: dict[TableName, dict[int, None]] = field(default_factory=dict)
    _table_of: dict[int, int] = field(default_factory=dict)

    def add(self, metadata: Mapping[str, Any]) -> None:
        """The answer to `/api/database/:id/metadata`."""
        details = metadata.get("details") or {}
        database = next((str(details[key]) for key in _DATABASE_KEYS if details.get(key)), "")
        # H2 keeps a whole connection string under `db`, and others a path.
        database = "" if any(sign in database for sign in ";:/=") else database
        for table in metadata["tables"]:
            self.tables[table["id"]] = database, table.get("schema") or "", table["name"]
            self.add_fields(table["id"], table.get("fields") or ())

    def add_fields(self, table: int, fields: Iterable[Mapping[str, Any]]) -> None:
        name = self.tables[table]
        for each in fields:
            # A member of a JSON or struct column is a field of its own.
            number, column = each["id"], (each.get("nfc_path") or [each["name"]])[0]
            self.fields[number], self._table_of[number] = Read(table=name, column=column), table
            self.columns.setdefault(name, set()).add(column)
            self._numbers.setdefault(name, {})[number] = None
            if each.get("fk_target_field_id"):
                self.targets[number] = each["fk_target_field_id"]
            if "dimensions" in each:
                # Earlier releases give the one dimension by itself.
                dimensions = [each["dimensions"]] if isinstance(each["dimensions"], dict) else each["dimensions"] or ()
                self.displays[number] = next(filter(None, (d.get("human_readable_field_id") for d in dimensions)), None)

    def read_of(self, number: object) -> Read | None:
        """A field that the database's metadata leaves out, as it may a sensitive one, is asked for by itself."""
        if not isinstance(number, int):
            return None
        if number not in self.fields:
            self.ask_for_field(number)
        return self.fields.get(number)

    def numbers(self, table: TableName, column: str | None = None) -> list[int]:
        return [number for number in self._numbers.get(table, ()) if column in (None, self.fields[number].column)]

    def knows_display(self, key: int) -> bool:
        """Only a table's own metadata tells what its foreign keys are shown as."""
        return key in self.displays or key not in self.targets or self.ask_for_table(self._table_of[key])


@dataclass
class Found:
    reads: dict[Read, None] = field(default_factory=dict)
    cards: dict[int, None] = field(default_factory=dict)
    sql: dict[str, None] = field(default_factory=dict)
    problem: str | None = None

    def read(self, reads: Iterable[Read]) -> None:
        self.reads |= dict.fromkeys(reads)

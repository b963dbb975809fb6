"""Columns that are proven the same under a new name, and the readers to which that makes no difference."""

from gates.impact.changes import Version, comparison_of
from gates.impact.equivalence.compare import Equivalence
from gates.impact.equivalence.query_use import Renames
from gates.impact.lineage import ROWS
from gates.sql.graph import components
from gates.sql.schema import Schema

# The rows that such a table has already would not get the new column's values.
_KEPT = ("incremental", "snapshot")


class Renamings:
    """A model need not be edited to have one: `*` hands on the new name."""

    def __init__(self, before: Schema, after: Schema) -> None:
        self._before, self._after = before, after
        self._renamed: dict[str, dict[str, str]] = {}
        self._compared: dict[str, Equivalence] = {}

    def of(self, name: str) -> dict[str, str]:
        """The new name for each old one."""
        for group in components([name], self._renaming_inputs, self._renamed):
            self._renamed.update({member: {} for member in group})
            if len(group) == 1 and self._may_rename(group[0]):
                self._renamed[group[0]] = self._work_out(group[0])
        return self._renamed[name]

    def read_by(self, name: str) -> Renames:
        return {(table, was): now for table in self._renaming_inputs(name) for was, now in self.of(table).items()}

    def spares(self, table: str, reader: str, column: str) -> bool:
        """Whether a column of the table's reader, or its `ROWS`, is proven to be as it was for all the new names."""
        if table not in self._renaming_inputs(reader) or (comparison := self._comparison(reader)).rows != "equivalent":
            return False
        old, new = (side.outputs.get(column) for side in self._versions(reader))
        return column == ROWS or bool(old and new and comparison.column(old[0], new[0]) == "equivalent")

    def _versions(self, name: str) -> tuple[Version, Version]:
        return Version(name, self._before), Version(name, self._after)

    def _is_a_model(self, name: str) -> bool:
        return name in self._before.project.models and name in self._after.project.models

    def _renaming_inputs(self, name: str) -> list[str]:
        return list(filter(self._may_rename, self._before.reads(name))) if self._is_a_model(name) else []

    def _may_rename(self, name: str) -> bool:
        sides = self._before, self._after
        if not self._is_a_model(name) or any(
            side.project.models[name].config.get("materialized") in _KEPT for side in sides
        ):
            return False
        old, new = ({column for column, _ in side.shape(name).columns} for side in sides)
        return bool(old - new and new - old) and not any(side.shape(name).open for side in sides)

    def _comparison(self, name: str) -> Equivalence:
        if name not in self._compared:
            self._compared[name] = comparison_of(*self._versions(name), self.read_by(name))
        return self._compared[name]

    def _work_out(self, name: str) -> dict[str, str]:
        comparison, (old, new) = self._comparison(name), self._versions(name)
        had, has = ({column for column, _ in side.schema.shape(name).columns} for side in (old, new))
        return {
            was: now
            for was, now in (comparison.renamed if comparison.rows == "equivalent" else {}).items()
            if was in had - has and now in has - had and old.declared_type(was) == new.declared_type(now)
        }

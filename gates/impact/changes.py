"""What an edit does to each column of one table or model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from gates.dialect.check import is_well_formed
from gates.impact.edges import UNKNOWN
from gates.impact.equivalence.compare import Equivalence, compare, not_compared, output_names
from gates.impact.equivalence.query_use import Renames
from gates.impact.summaries import Summaries
from gates.project.model import Column
from gates.report.impact import Change, ChangeKind, Semantic
from gates.sql.binder.bound import Bound, Output
from gates.sql.schema import Schema
from gates.sql.types import NUMBERS, Family, SqlType


@dataclass(frozen=True)
class Version:
    """A table or model on one side."""

    name: str
    schema: Schema

    @cached_property
    def text(self) -> str | None:
        model = self.schema.project.models.get(self.name)
        return model.statement.text if model and model.statement else None

    @cached_property
    def bound(self) -> Bound | None:
        return self.schema.bound(self.name) if self.name in self.schema.project.models else None

    @cached_property
    def declared(self) -> dict[str, Column] | None:
        project = self.schema.project
        columns = (project.models.get(self.name) or project.tables[self.name]).columns
        return None if columns is None else {self.schema.column_name(column): column for column in columns}

    @cached_property
    def outputs(self) -> dict[str, tuple[str, Output]]:
        """By the name that readers know, each with its name in the SQL."""
        spelled = {column.written: name for name, column in (self.declared or {}).items()}
        named = zip(output_names(self.bound), self.bound.outputs, strict=True) if self.bound else ()
        return {spelled.get(name, name): (name, output) for name, output in named}

    @property
    def is_open(self) -> bool:
        return self.declared is None and (self.bound is None or self.bound.open)

    def columns(self) -> list[str]:
        if self.bound and not self.bound.open:
            return list(self.outputs)
        return list(dict.fromkeys([*self.outputs, *(self.declared or ()), *([UNKNOWN] * self.is_open)]))

    def declared_type(self, column: str) -> SqlType | str | None:
        found = (self.declared or {}).get(column)
        if found is None or found.type is None:
            return None
        return self.schema.column_type(found) or " ".join(found.type.lower().split())

    def type(self, column: str) -> SqlType | str | None:
        return self.declared_type(column) or (self.outputs[column][1].type if column in self.outputs else None)


def changes_of(name: str, before: Schema, after: Schema, renames: Renames | None = None) -> tuple[Change, ...]:
    """With no reach yet. Both schemas are the author's view. `renames` are those of its inputs' columns."""
    old, new = Version(name, before), Version(name, after)
    if before.has(name) and after.has(name):
        if old.declared == new.declared and _same_sql(old, new):
            return ()
        return tuple(_Edit(old, new, renames or {}).changes())
    if not before.has(name) and not after.has(name):
        return ()
    kind: ChangeKind = "added" if after.has(name) else "removed"
    summary = f"{name} is new" if after.has(name) else f"{name} was removed"
    columns = (new if after.has(name) else old).columns() or [UNKNOWN]
    return tuple(Change(name, column, kind, None, True, summary, rows=True) for column in columns)


class _Edit:
    def __init__(self, old: Version, new: Version, renames: Renames) -> None:
        self._old, self._new = old, new
        self._comparison = None if _same_sql(old, new) else comparison_of(old, new, renames)

    @cached_property
    def _summaries(self) -> Summaries:
        assert self._old.bound and self._new.bound
        return Summaries(self._old.bound, self._new.bound)

    @cached_property
    def _row_summary(self) -> str:
        return self._summaries.of_rows()

    def changes(self) -> Iterator[Change]:
        old, new, comparison = self._old.columns(), self._new.columns(), self._comparison
        changes = list(
            filter(None, (self._change(each, each in old, each in new) for each in dict.fromkeys(new + old)))
        )
        if comparison and not changes:
            summary = "the SQL is rewritten, and proven to give the same output"
            changes = [self._logic(column, "equivalent", summary) for column in new or [UNKNOWN]]
        rows = comparison is not None and comparison.rows != "equivalent"
        return (replace(change, rows=rows) for change in changes)

    def _change(self, column: str, in_old: bool, in_new: bool) -> Change | None:
        old, new, comparison = self._old, self._new, self._comparison
        if comparison is None and (old.is_open or new.is_open) and not (in_old and in_new):
            # The same table or SQL, of which more or less is known.
            return None
        if column == UNKNOWN:
            return self._compared(column, comparison) if comparison else None
        if not in_old and not old.is_open:
            was = comparison and next((was for was, now in comparison.renamed.items() if now == column), None)
            return self._shape(column, "added", f"{was} is now called {column}" if was else f"{column} is new")
        undeclared = new.declared is not None and column not in new.declared and column in (old.declared or old.outputs)
        if (not in_new and not new.is_open) or undeclared:
            now = comparison and comparison.renamed.get(column)
            return self._shape(column, "removed", f"{column} is now called {now}" if now else f"{column} was removed")
        change = self._compared(column, comparison) if comparison else None
        was_type, now_type = old.type(column), new.type(column)
        redeclared = old.declared_type(column) != new.declared_type(column)
        if (redeclared or (change and change.breaking)) and _differ(was_type, now_type):
            summary = f"the type of {column} went from {was_type} to {now_type}"
            because = f"; {change.summary}" if change and change.semantic == "meaning_changed" else ""
            return self._shape(column, "type_changed", summary + because)
        if redeclared and old.bound and str(was_type) != str(now_type) and not (change and change.breaking):
            return self._logic(column, "indeterminate", f"the declared type of {column} changed, and it may be cast")
        return change

    def _compared(self, column: str, comparison: Equivalence) -> Change | None:
        if comparison.obstacle:
            return self._logic(column, "indeterminate", f"the SQL could not be compared, as {comparison.obstacle}")
        if comparison.same_tokens:
            return None
        if column not in self._old.outputs or column not in self._new.outputs:
            return self._logic(column, "indeterminate", "it is not known which columns `*` stands for")
        (old_name, before), (new_name, after) = self._old.outputs[column], self._new.outputs[column]
        value = comparison.column(old_name, new_name)
        written = self._summaries.of_column(column, before, after)
        if comparison.rows != "equivalent":
            own = f"; {written}" if written and value != "equivalent" else ""
            return self._logic(column, comparison.rows, self._row_summary + own)
        if value != "equivalent":
            return self._logic(column, value, written or f"{column} is computed from other rows or inputs")
        return self._logic(column, value, f"{written}, which is proven the same") if written else None

    def _shape(self, column: str, kind: ChangeKind, summary: str) -> Change:
        return Change(self._new.name, column, kind, None, True, summary)

    def _logic(self, column: str, semantic: Semantic, summary: str) -> Change:
        return Change(self._new.name, column, "logic_changed", semantic, semantic != "equivalent", summary)


def comparison_of(old: Version, new: Version, renames: Renames) -> Equivalence:
    if old.bound is None and new.bound is None:
        return not_compared("it now stands for another table")
    if old.bound is None or new.bound is None:
        return not_compared("it is a table on one side and a model on the other")
    if not all(is_well_formed(bound.parsed.text, bound.parsed.dialect) for bound in (old.bound, new.bound)):
        return not_compared("it does not parse")
    return compare(old.bound, new.bound, (*old.schema.settings.functions, *new.schema.settings.functions), renames)


def _same_sql(old: Version, new: Version) -> bool:
    """Whether both are the same text over the same tables, or the same source."""
    before, after = (version.schema.project.tables.get(version.name) for version in (old, new))
    if before and after:
        return before.relation == after.relation
    return old.text is not None and old.text == new.text and old.schema.reads(old.name) == new.schema.reads(new.name)


def _differ(old: SqlType | str | None, new: SqlType | str | None) -> bool:
    """Only where it is certain."""
    if old is None or new is None:
        return False
    if isinstance(old, str) or isinstance(new, str) or (old.name and new.name):
        return str(old) != str(new)
    if Family.NUMBER in (old.family, new.family):
        return not {old.family, new.family} <= NUMBERS
    return old.family is not new.family

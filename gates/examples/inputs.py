"""The tables that a statement reads directly: the types of their columns, and the keys and tests that bind them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from gates.plane.engines.interface import Engine, Load
from gates.plane.engines.registry import plugins
from gates.plane.failure import Failure
from gates.plane.sources.types import duckdb_type
from gates.project.model import DataTest, Relation
from gates.sql.binder.bound import Bound
from gates.sql.schema import Schema
from gates.sql.types import NUMBERS, SqlType, parse_type

# By table. A row is by column, and a column that it lacks is NULL.
Tables = Mapping[str, Sequence[Mapping[str, str | None]]]

_UNSIZED_NUMBER = "DECIMAL(18,3)"


@dataclass(frozen=True)
class InputColumn:
    # As the engines take it.
    common_type: str
    # None where it is not known, and the column can only be NULL.
    kind: SqlType | None


@dataclass(frozen=True)
class InputTable:
    name: str
    relation: Relation
    columns: Mapping[str, InputColumn]

    def load(self, rows: Sequence[Mapping[str, str | None]], engine: str) -> Load:
        texts = pa.table({name: pa.array([row.get(name) for row in rows], pa.string()) for name in self.columns})
        own = plugins()[engine].declared_types
        declared = {name: str(column.kind).partition("(")[0] for name, column in self.columns.items()}
        own_types = {name: own[kind] for name, kind in declared.items() if kind in own}
        return Load(self.relation, texts, tuple(column.common_type for column in self.columns.values()), own_types)


@dataclass(frozen=True)
class InputTest:
    test: DataTest
    bound: Bound


class InputTypes:
    """Where the SQL does not settle the type of a model's column, the engine does: it runs the model on no rows."""

    def __init__(self, schema: Schema, engine: Engine, engine_name: str) -> None:
        self._schema, self._engine, self._engine_name = schema, engine, engine_name
        self._tables: dict[str, InputTable] = {}

    def table(self, name: str) -> InputTable:
        """With no column, if nothing is known of them."""
        for each in self._schema.in_order([name]) if self._needs_a_run(name) else [name]:
            if each not in self._tables:
                self._tables[each] = self._work_out(each)
        return self._tables[name]

    def _needs_a_run(self, name: str) -> bool:
        model, shape = self._schema.project.models.get(name), self._schema.shape(name)
        is_exact = not shape.open and all(kind and duckdb_type(kind.name) for _, kind in shape.columns)
        return model is not None and model.statement is not None and model.columns is None and not is_exact

    def _work_out(self, name: str) -> InputTable:
        shape = self._schema.shape(name)
        columns = {column: _column(kind) for column, kind in shape.columns}
        if self._needs_a_run(name):
            columns |= {column: found for column, found in self._run(name) if shape.open or column in columns}
        return InputTable(name, shape.relation, columns)

    def _run(self, name: str) -> Iterable[tuple[str, InputColumn]]:
        statement, loaded = self._schema.project.models[name].statement, []
        try:
            for table in filter(None, map(self._tables.get, self._schema.reads(name))):
                self._engine.load(table.load((), self._engine_name))
                loaded.append(table.relation)
            found = self._engine.run(statement.text if statement else "", self._schema.settings.search_path).columns
        except Failure:
            return ()
        finally:
            for relation in loaded:
                self._engine.drop(relation)
        return [(self._schema.profile.fold(each.name, True), _column(parse_type(each.common_type))) for each in found]


def _column(kind: SqlType | None) -> InputColumn:
    if kind and (common := duckdb_type(kind.name or kind.family.value)):
        return InputColumn(common, kind if kind.name else parse_type(common))
    if kind and kind.family in NUMBERS:
        return InputColumn(_UNSIZED_NUMBER, parse_type(_UNSIZED_NUMBER))
    return InputColumn("VARCHAR", None)


def tests_of(schema: Schema, names: Collection[str]) -> list[InputTest]:
    """Those that read these tables and no others."""
    on_rows = (each for each in schema.project.data_tests.values() if each.kind not in ("unit", "shape"))
    bound = (InputTest(each, schema.bind(each.statement.text)) for each in on_rows if each.model in names)
    return [each for each in bound if each.bound.resolved and set(each.bound.tables) <= set(names)]


def keys_of(schema: Schema, tests: Iterable[InputTest], name: str) -> list[tuple[str, ...]]:
    declared = (schema.project.models.get(name) or schema.project.tables[name]).key
    unique = (each.test.columns for each in tests if each.test.model == name and each.test.kind == "unique")
    return list(dict.fromkeys(filter(None, (declared, *unique))))

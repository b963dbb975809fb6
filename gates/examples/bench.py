"""One engine, with a statement's inputs on it."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from gates.examples.inputs import InputTable, Tables
from gates.plane.engines.interface import Engine, Result
from gates.plane.failure import Failure


class Bench:
    """A fault of the SQL is an answer. Anything else that goes wrong is raised, and ends the search."""

    def __init__(self, engine: Engine, name: str, inputs: Mapping[str, InputTable], search_path: Sequence[str]) -> None:
        self.engine, self.name, self._inputs, self._search_path = engine, name, inputs, search_path
        self._loaded: dict[str, object] = {}

    def put(self, tables: Tables) -> None:
        for name, table in self._inputs.items():
            rows = [dict(row) for row in tables.get(name, ())]
            if self._loaded.get(name) != rows:
                self._drop(name)
                self.engine.load(table.load(rows, self.name))
                self._loaded[name] = rows

    def run(self, sql: str, names: Sequence[str] = ()) -> Result | Failure:
        """Its columns take these names, if there are as many."""
        try:
            result = self.engine.run(sql, self._search_path)
        except Failure as failure:
            if failure.error_class.is_fault_of_sql:
                return failure
            raise
        if len(names) != len(result.columns):
            own = [each.name for each in result.columns]
            names = [name if name not in own[:place] else f"column {place + 1}" for place, name in enumerate(own)]
        columns = tuple(replace(column, name=name) for column, name in zip(result.columns, names, strict=True))
        return Result(columns, result.rows.rename_columns(list(names)))

    def gives_no_row(self, queries: Iterable[str]) -> bool:
        if not (asked := " union all ".join(f"select 1 from (\n{each}\n) as failures" for each in queries)):
            return True
        result = self.run(asked)
        return isinstance(result, Result) and not result.rows.num_rows

    def clear(self) -> None:
        for name in list(self._loaded):
            with suppress(Failure):
                self._drop(name)

    def _drop(self, name: str) -> None:
        if self._loaded.pop(name, None) is not None:
            self.engine.drop(self._inputs[name].relation)

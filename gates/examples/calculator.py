"""Works out conditions and constants on an engine, so that the solver need not know what any function does."""

import json
from collections.abc import Iterable, Mapping, Sequence

from gates.examples.formula import COPIES, HERE, Cell, Term
from gates.examples.inputs import InputTable
from gates.examples.terms import CellNames
from gates.examples.values import Value
from gates.plane.engines.interface import Engine
from gates.plane.failure import Failure

Values = tuple[Value, ...]


class Calculator:
    def __init__(self, engine: Engine, inputs: Mapping[str, InputTable], names: CellNames) -> None:
        self._engine, self._inputs, self._names = engine, inputs, names
        self._truths: dict[tuple[str, tuple[Cell, ...]], dict[Values, bool]] = {}
        self._unworkable: set[str] = set()
        self._constants: dict[str, Value] = {}

    def known(self, term: Term, cells: tuple[Cell, ...]) -> Mapping[Values, bool]:
        return self._truths.setdefault((term.sql, cells), {})

    def truths(self, term: Term, cells: tuple[Cell, ...], rows: Sequence[Values]) -> Mapping[Values, bool] | None:
        """Whether it is true of each of these values of its cells. None if the engine cannot tell."""
        known = self._truths.setdefault((term.sql, cells), {})
        if term.sql not in self._unworkable and (asked := [row for row in rows if row not in known]):
            columns = (self._column(cell, [row[place] for row in asked]) for place, cell in enumerate(cells))
            given = f" from (select {', '.join(columns)})" if cells else ""
            try:
                answers = self._engine.run(f"select coalesce(try(cast(({term.sql}) as boolean)), false){given}", ())
                known.update(zip(asked, (each == "true" for each in answers.rows[0].to_pylist()), strict=True))
            except (Failure, ValueError):
                self._unworkable.add(term.sql)
        return None if term.sql in self._unworkable else known

    def constants(self, written: Iterable[str]) -> list[str]:
        """The value of each that has one, as text."""
        written = list(dict.fromkeys(written))
        self._work_out([each for each in written if each not in self._constants])
        return list(dict.fromkeys(value for each in written if (value := self._constants[each]) is not None))

    def _work_out(self, written: Sequence[str]) -> None:
        if not written:
            return
        try:
            rows = self._engine.run("select " + ", ".join(f"cast(try({each}) as text)" for each in written), ()).rows
            self._constants.update(zip(written, (column[0].as_py() for column in rows.columns), strict=True))
        except (Failure, ValueError, IndexError):
            self._constants.update(dict.fromkeys(written))
            if half := len(written) // 2:
                self._work_out(written[:half])
                self._work_out(written[half:])

    def _column(self, cell: Cell, values: Sequence[Value]) -> str:
        counts = cell == COPIES or cell.column == HERE
        kind = "integer" if counts else self._inputs[cell.slot.table].columns[cell.column].common_type
        listed = json.dumps(values).replace("'", "''")
        return f"""try_cast(unnest(from_json('{listed}', '["text"]')) as {kind}) as {self._names[cell]}"""

"""Answers one question: sets up its engines and inputs, searches, and words what came of it. It runs in a sandbox."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from importlib import import_module

import pyarrow as pa

from gates.common.words import in_a_row
from gates.examples import offers, reasons
from gates.examples.bench import Bench
from gates.examples.calculator import Calculator
from gates.examples.inputs import InputTable, InputTypes, Tables, keys_of, tests_of
from gates.examples.plan import Column, Plan
from gates.examples.question import Answer, EngineAddress, Question
from gates.examples.search import Outcome, Search, Side, differing_columns
from gates.examples.shrink import telling_nulls
from gates.examples.terms import CellNames
from gates.plane.causes import clue
from gates.plane.causes.search import search as search_for_causes
from gates.plane.engines.interface import Engine
from gates.plane.engines.registry import engine_label, plugins
from gates.plane.failure import Failure
from gates.plane.reporting.findings import finding_at
from gates.report.examples import EngineExample, Example, Rows
from gates.report.finding import Finding
from gates.sql.schema import Schema

# Work is counted in candidates, so that a busy machine finds the same example.
_TRIES = 150
_TRIES_ON_ENGINES = 30
_NO_CLUE = "Write it so that the engines mean the same by it, or declare a test that rules such rows out."

_open: dict[str, tuple[EngineAddress, Engine]] = {}


def answer(question: Question, addresses: Mapping[str, EngineAddress]) -> Answer:
    try:
        engines = {name: _engine(name, address) for name, address in addresses.items()}
        with ExitStack() as stack:
            return _Inquiry(question, engines, stack).answer()
    except Failure as failure:
        # What the engines hold is no longer known.
        _open.clear()
        return Answer(reasons.stopped(question.model, failure.error_class))


def _engine(name: str, address: EngineAddress) -> Engine:
    """Kept between questions. Each of them takes its tables away again."""
    if name not in _open or _open[name][0] != address:
        pa.set_memory_pool(pa.system_memory_pool())
        module, _, kind = address.implementation.partition(":")
        _open[name] = address, getattr(import_module(module), kind)(address.opening)
    return _open[name][1]


class _Inquiry:
    def __init__(self, question: Question, engines: Mapping[str, Engine], stack: ExitStack) -> None:
        self._question, self._engines, self._name = question, engines, question.model
        self._schema, self._model = Schema(question.project), question.project.models[question.model]
        models = filter(None, (question.old, self._model))
        self._versions = [self._schema.bind(each.statement.text if each.statement else "") for each in models]
        names = [name for name in question.engines if name in engines]
        types = InputTypes(self._schema, engines[names[0]], names[0])
        self._inputs = {name: types.table(name) for each in self._versions for name in each.tables}
        path = self._schema.settings.search_path
        self._benches = [
            Bench(engines[name], name, self._inputs, path) for name in names[: 1 if question.old else None]
        ]
        for bench in self._benches:
            stack.callback(bench.clear)

    def answer(self) -> Answer:
        question, names = self._question, CellNames()
        if not all(each.resolved for each in self._versions):
            return Answer(reasons.inputs_changed(self._name))
        if untyped := [name for name, table in self._inputs.items() if not table.columns]:
            return Answer(reasons.types_unknown(self._name, untyped))
        engine = next(engine for name, engine in self._engines.items() if plugins()[name].runs_the_search)
        calculator, tests = Calculator(engine, self._inputs, names), tests_of(self._schema, self._inputs)
        plan = Plan(self._versions, self._inputs, tests, names, calculator)
        if plan.chooses_rows_by_chance:
            return Answer(reasons.by_chance(self._name))
        keys = {name: keys_of(self._schema, tests, name) for name in self._inputs}
        search = Search(self._sides(), plan, keys, tests, calculator)
        # Such a column can only be NULL. There may be an example all the same, where it is merely passed on.
        untyped = [
            name
            for name, table in self._inputs.items()
            if not all(table.columns[each].kind for each in plan.read[name])
        ]
        lacking = reasons.types_unknown(self._name, untyped) if untyped else None
        if failure := next((each for each in search.outcomes({}) if isinstance(each, Failure) and each.detail), None):
            return Answer(lacking or reasons.not_runnable(self._name, failure.error_class))
        tries = _TRIES if question.old or question.is_known_to_differ else _TRIES_ON_ENGINES
        if (tables := search.find(tries)) is None:
            return Answer(lacking or reasons.none_found(self._name, tries))
        nulls = telling_nulls(tables, plan, search.differing)
        shown = {
            name: _input_rows(self._inputs[name], rows, nulls, plan.needed) for name, rows in tables.items() if rows
        }
        return (self._of_versions if question.old else self._of_engines)(tables, shown, search.outcomes(tables))

    def _sides(self) -> list[Side]:
        if (old := self._question.old) is None:
            return [Side(bench, self._versions[0]) for bench in self._benches]
        pairs = zip(self._versions, (old, self._model), strict=True)
        return [Side(self._benches[0], bound, model.columns) for bound, model in pairs]

    def _of_versions(self, tables: Tables, shown: dict[str, Rows], outcomes: Sequence[Outcome]) -> Answer:
        bench, (before, after) = self._benches[0], map(_rows, outcomes)
        sql = (offers.sql_to_paste(each, tables, self._inputs, bench) for each in self._versions)
        example = Example(self._name, shown, before, after, bench.name, differing_columns(*outcomes), *sql)
        unit_test = offers.dbt_unit_test(example, self._question.project, self._versions[1].tables)
        return Answer(replace(example, dbt_unit_test=unit_test))

    def _of_engines(self, tables: Tables, shown: dict[str, Rows], outcomes: Sequence[Outcome]) -> Answer:
        results = {bench.name: _rows(each) for bench, each in zip(self._benches, outcomes, strict=True)}
        differing = tuple(dict.fromkeys(name for each in outcomes[1:] for name in differing_columns(outcomes[0], each)))
        sql = offers.sql_to_paste(self._versions[0], tables, self._inputs, self._benches[0])
        example = EngineExample(self._name, shown, results, differing, sql)
        return Answer(example, None if self._question.is_known_to_differ else self._note(example, outcomes))

    def _note(self, example: EngineExample, outcomes: Sequence[Outcome]) -> Finding:
        statement, engines = self._model.statement, in_a_row(map(engine_label, example.results))
        failure = next((each for each in outcomes if isinstance(each, Failure)), None)
        counts_differ = len({len(each.rows) for each in example.results.values()}) > 1
        inputs = tuple(map(self._schema.table, self._inputs))
        asked = clue.Question(
            self._versions[0].parsed.text,
            inputs,
            failure.error_class if failure else None,
            example.differing_columns,
            counts_differ,
        )
        message = f"{engines} would differ on some rows, as the made-up example shows."
        if statement is None or not (clues := search_for_causes([asked], self._schema.settings)[0]):
            return finding_at(self._model, None, "would-differ", message, _NO_CLUE)
        likeliest = clues[0]
        message += f" A likely cause: {likeliest.why}." if likeliest.why else " One of them raises an error here."
        return statement.finding(
            likeliest.start, likeliest.end, "would-differ", message, likeliest.instead or _NO_CLUE, model=self._name
        )


def _input_rows(
    table: InputTable, rows: Sequence[Mapping[str, str | None]], nulls: Collection[Column], needed: Collection[Column]
) -> Rows:
    """A row that is all NULL still needs a column to be written in."""
    filled = {name for row in rows for name, value in row.items() if value is not None}
    columns = [name for name in table.columns if name in filled or (table.name, name) in nulls]
    columns = columns or [min(rows[0] or table.columns, key=lambda name: (table.name, name) not in needed)]
    types = tuple(table.columns[name].common_type.lower() for name in columns)
    return Rows(tuple(columns), tuple(tuple(row.get(name) for name in columns) for row in rows), types)


def _rows(outcome: Outcome) -> Rows:
    if isinstance(outcome, Failure):
        return Rows(error_class=str(outcome))
    rows = zip(*(column.to_pylist() for column in outcome.rows.columns), strict=True)
    ordered = sorted(rows, key=lambda row: [(value is None, len(value or ""), value or "") for value in row])
    return Rows(
        tuple(outcome.rows.column_names), tuple(ordered), tuple(each.common_type.lower() for each in outcome.columns)
    )

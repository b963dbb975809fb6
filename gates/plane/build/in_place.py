"""A build on all the data where it lies: on the cluster that is both its engine and its source."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa

from gates.plane.build.walk import Walk, has_floats
from gates.plane.clusters import moves, views
from gates.plane.clusters.views import View
from gates.plane.compare.comparer import Comparer
from gates.plane.engines.interface import Relation, Result
from gates.plane.engines.session import Session
from gates.plane.failure import ErrorClass, Failure
from gates.plane.job import Build, PlaneJob
from gates.plane.run import tables
from gates.plane.run.before_after import may_vary
from gates.plane.run.connection import EngineConnection
from gates.plane.run.runner import as_judged, failure_for_want_of
from gates.plane.run.step_result import Attempt, StepResult
from gates.plane.run.steps import Step, Steps
from gates.plane.sampling.located import InPlace
from gates.plane.sources.types import duckdb_type
from gates.report.evidence import BeforeAfter


class InPlaceWalk(Walk):
    def __init__(
        self,
        build: Build,
        job: PlaneJob,
        steps: Steps,
        place: InPlace,
        connections: Mapping[str, EngineConnection],
        comparer: Comparer,
    ) -> None:
        super().__init__(build, job, steps, place.as_sample, connections, comparer)
        self._place, self._connection = place, connections[place.engine]
        self._tests = {name for each in build.tests for name in (each.counter, each.judge)}
        self._tables: dict[str, View] = {}
        # As it was made, and as its readers get it.
        self._made: dict[Step, View] = {}
        self._stored: dict[Step, View] = {}
        self._cells: dict[Step, list[str | None]] = {}

    @property
    def _session(self) -> Session:
        return self._connection.session()

    def _begin(self, old: Step) -> None:
        """The cluster has one session."""

    def _run(self, step: Step, in_time: bool) -> StepResult:
        if not in_time or step.model.statement is None:
            return StepResult(failure=Failure(ErrorClass.INPUT_UNAVAILABLE if in_time else ErrorClass.RUN_DEADLINE))
        for name, built in step.inputs.items():
            if not (built in self._stored if built else name in self._place.located.tables):
                return StepResult(failure=failure_for_want_of(built, self._outcomes), wanted=name)
        try:
            rows = self._build_there(step)
        except Failure as raised:
            failure = as_judged(raised, self._job.settings, self._connection, step.sql)
            return StepResult((Attempt(self._place.engine, failure),), failure)
        return StepResult((Attempt(self._place.engine, None, rows, self._made[step].columns),))

    def _build_there(self, step: Step) -> int:
        ask, path, own = self._session.ask, self._job.settings.search_path, step.model.relation
        inputs = dict(self._input(name, built) for name, built in step.inputs.items())
        if step.reads_itself:
            dialect, declared = self._job.settings.dialect, step.planned.shape.columns or ()
            inputs[own] = ask(views.with_no_rows, {c.name: duckdb_type(c.type, dialect) or "VARCHAR" for c in declared})
        written = ask(views.of_model, step.sql, path, inputs)
        if step.model.name in self._tests:
            self._made[step], self._cells[step] = written, ask(views.first_row, written)
            return 1
        # A row that holds each column's place shows where the model's own names put them.
        places = pa.table([[at] for at in range(len(written.columns))], [each.name for each in written.columns])
        named = tables.named(Result(written.columns, places), step.planned, self._place.engine)
        order = named.rows.to_pylist()[0]
        made = self._made[step] = stored = ask(views.as_target, written, order, {})
        rows = ask(views.row_count, made)
        present = {column.name: column.common_type for column in named.columns}
        targets = tables.target_types(named, step.model.columns, self._job.settings.dialect)
        if casts := {name: kind for name, kind in targets.items() if kind != present[name]}:
            try:
                stored = ask(views.as_target, written, order, casts)
                ask(views.row_count, stored)
            except Failure as failure:
                if not failure.error_class.is_fault_of_sql:
                    raise
                stored = made  # its values do not all fit, so its readers get them as they are
        if step.planned.judged and (later := step.planned.later_build):
            ask(views.of_model, later, path, inputs | {own: stored})
        self._stored[step] = stored
        return rows

    def _input(self, name: str, built: Step | None) -> tuple[Relation, View]:
        if built:
            return built.model.relation, self._stored[built]
        table = self._place.located.tables[name]
        if name not in self._tables:
            self._tables[name] = self._session.ask(views.of_table, table.stored, table.columns)
        return table.relation, self._tables[name]

    def _first_row(self, step: Step) -> list[str | None]:
        return self._cells[step]

    def _is_same(self, step: Step, before: Step, old: StepResult) -> bool:
        name, after = step.model.name, self._made[step]
        counts = BeforeAfter(name, rows_after=self._outcomes[step].attempts[0].rows)
        if old.failure:
            self._walked.counts[name] = replace(counts, error_class=str(old.failure))
            return False
        earlier, key = self._made[before], self._build.keys.get(name, ())
        counts, names = replace(counts, rows_before=old.attempts[0].rows), [each.name for each in after.columns]
        unsteady = {name for each in step.built_inputs for name in self._unsteady.get(each, ())} & set(names)
        with suppress(Failure):  # the numbers of rows still stand
            if may_vary(step.sql):
                again = self._session.ask(views.copy_of, after)
                unsteady.update(self._session.ask(moves.by_column, after, again, names)[0])
            counts, column = self._session.ask(moves.count_moves, replace(counts, key=key), earlier, after, unsteady)
            if column and name in self._build.rejoined:
                self._walked.repeats[name] = column
        self._walked.counts[name], self._unsteady[step] = counts, unsteady
        is_alike = (earlier.columns, before.model.columns) == (after.columns, step.model.columns)
        # Floats were compared less their noise, which may still matter to a reader.
        is_exact = not (unsteady or has_floats(after.columns))
        return is_alike and is_exact and (counts.only_before, counts.only_after) == (0, 0)

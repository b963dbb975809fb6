"""Runs a build on each model's first engine, only as far downstream as results move."""

import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gates.plane.build.counts import began_to_repeat, count_moves
from gates.plane.compare import results
from gates.plane.compare.comparer import Comparer
from gates.plane.engines.interface import Kind, Result, ResultColumn
from gates.plane.failure import Failure
from gates.plane.job import Build, PlaneJob, PlannedTest
from gates.plane.run.before_after import unsteady_columns
from gates.plane.run.connection import EngineConnection
from gates.plane.run.inputs import StepInputs
from gates.plane.run.result_store import ResultStore
from gates.plane.run.runner import Runner
from gates.plane.run.step_result import StepResult
from gates.plane.run.steps import Step, Steps
from gates.plane.sampling.sample import Sample
from gates.report.evidence import BeforeAfter


@dataclass(frozen=True)
class Ran:
    step: Step
    new: StepResult
    # None where the target branch does not have it, or it was not needed.
    old: StepResult | None = None


@dataclass(frozen=True)
class Tested:
    """One side of one test. With no `failure`, the rest is known."""

    failure: Failure | None = None
    rows: int = 0
    warns: bool = False
    fails: bool = False


@dataclass
class Walked:
    # By name. A reader that is not here had inputs that came out as before.
    models: dict[str, Ran] = field(default_factory=dict)
    counts: dict[str, BeforeAfter] = field(default_factory=dict)
    # Each with its step, and with the target branch's answer if the change's is no pass.
    tests: list[tuple[PlannedTest, Step, Tested, Tested | None]] = field(default_factory=list)
    # Models with no key, each with a column whose values began to repeat.
    repeats: dict[str, str] = field(default_factory=dict)


class Walk:
    def __init__(
        self,
        build: Build,
        job: PlaneJob,
        steps: Steps,
        sample: Sample,
        connections: Mapping[str, EngineConnection],
        comparer: Comparer,
    ) -> None:
        self._build, self._job, self._steps, self._sample = build, job, steps, sample
        self._connections, self._comparer = connections, comparer
        self._by_name = {step.model.name: step for step in steps.judged}
        self._judged = {*steps.judged, *steps.before.values()}
        self._outcomes: dict[Step, StepResult] = {}
        self._unsteady: dict[Step, set[str]] = {}
        self._moved: set[Step] = set()
        self._walked = Walked()

    def run(self, seconds: float, progress: Callable[[str], None]) -> Walked:
        self._deadline = time.monotonic() + seconds
        models = [
            step for name, step in self._by_name.items() if name in self._build.readers or name in self._build.edited
        ]
        with ResultStore() as self._results, ResultStore() as held:
            step_inputs = StepInputs(self._job, self._steps, self._sample, held)
            self._runner = Runner(self._job, self._connections, step_inputs, self, self._comparer)
            due = self._tests_by_last_model(models)
            for number, step in enumerate(models, 1):
                progress(f"Building model {number:,} of {len(models):,}, with its tests")
                self._model(step)
                # While their model's rows are still in the engine.
                for test in due.pop(number, ()):
                    self._test(test)
            for test in due.pop(1, ()):
                self._test(test)
        return self._walked

    def _tests_by_last_model(self, models: Sequence[Step]) -> dict[int, list[PlannedTest]]:
        """By the number of the last of these models that each test waits for, and at least 1."""
        numbers, last = {step: number for number, step in enumerate(models, 1)}, dict[Step, int]()
        for step in self._steps.order:
            last[step] = max([numbers.get(step, 1), *(last[each] for each in step.built_inputs)])
        due: dict[int, list[PlannedTest]] = {}
        for test in self._build.tests:
            due.setdefault(last[self._by_name[test.counter]], []).append(test)
        return due

    def offer(self, step: Step, answer: Result | Failure, run_again: Callable[[], Result | Failure]) -> None:
        if isinstance(answer, Result) and step in self._judged:
            self._results.put(step, answer)
        if isinstance(answer, Result) and not step.is_old and step.model.relation:
            # A reader that hands such a column on differs in it too.
            inherited = {name for each in step.built_inputs for name in self._unsteady.get(each, ())}
            own = unsteady_columns(step, answer, run_again, self._comparer) if step in self._steps.before else ()
            self._unsteady[step] = {*own, *inherited.intersection(answer.rows.column_names)}

    def _model(self, step: Step) -> None:
        name, before = step.model.name, self._steps.before.get(step)
        if name in self._build.readers and not self._has_moved_input(step):
            self._walked.counts[name] = BeforeAfter(name, rows_added=0, rows_removed=0, rows_changed=0)
            return
        if before and before is not step:
            self._begin(before)
        new = self._take(step)
        old = self._take(before) if before and before is not step else None
        self._walked.models[name] = Ran(step, new, old)
        if before is not step and not (before and old and not new.failure and self._is_same(step, before, old)):
            self._moved.add(step)
        self._results.discard(step)
        self._results.discard(before)

    def _has_moved_input(self, step: Step) -> bool:
        """An input that is built only to be read is taken to move with its own inputs."""
        before = self._steps.before.get(step)
        if before is step:
            return False
        if before is None or before.inputs.keys() != step.inputs.keys():
            return True
        pending = [step]
        for each in pending:
            for name, built in each.inputs.items():
                if built in self._moved or name in self._job.edited_seeds:
                    return True
                if built and built.touched and built not in self._judged and built not in pending:
                    pending.append(built)
        return False

    def _is_same(self, step: Step, before: Step, old: StepResult) -> bool:
        """Counts what moved on the way."""
        name, after = step.model.name, self._results.get(step)
        counts = BeforeAfter(name, rows_after=after.rows.num_rows)
        if old.failure:
            self._walked.counts[name] = replace(counts, error_class=str(old.failure))
            return False
        earlier, key = self._results.get(before), self._build.keys.get(name, ())
        counts, unsteady = replace(counts, rows_before=earlier.rows.num_rows), self._unsteady.get(step, set())
        counts = count_moves(replace(counts, key=key), earlier, after, unsteady, self._comparer)
        self._walked.counts[name] = counts
        if name in self._build.rejoined and not counts.key and (column := began_to_repeat(earlier, after)):
            self._walked.repeats[name] = column
        is_alike = (earlier.columns, before.model.columns) == (after.columns, step.model.columns)
        # A reader with a bare LIMIT sees the order of the rows too.
        if "order" in f"{before.sql} {step.sql}".lower().split() and not earlier.rows.equals(after.rows):
            return False
        if not is_alike or unsteady or (counts.only_before, counts.only_after) != (0, 0):
            return False
        return not has_floats(after.columns) or self._are_identical(earlier, after)

    def _are_identical(self, one: Result, other: Result) -> bool:
        """What counts as noise may still matter to a reader, such as one whose test wants the values unique."""
        one, other = (
            replace(side, columns=tuple(replace(each, kind=Kind.TEXT, is_array=False) for each in side.columns))
            for side in (one, other)
        )
        moved = self._comparer.attempt(results.movement, one, other)
        return not isinstance(moved, Failure) and moved[:2] == (0, 0)

    def _test(self, test: PlannedTest) -> None:
        step = self._by_name[test.counter]
        if test.is_edited or test.is_dropped or self._has_moved_input(step):
            steps = [self._by_name[name] for name in (test.counter, test.judge) if name]
            new = self._answer(steps)
            olds = [self._steps.before[each] for each in steps if each in self._steps.before]
            is_pass = not (new.failure or new.warns or new.fails)
            self._walked.tests.append((test, step, new, self._answer(olds) if olds and not is_pass else None))

    def _answer(self, steps: list[Step]) -> Tested:
        """Only a count and two flags are read: a threshold's own figure could be any value of the data."""
        cells: list[str | None] = []
        for step in steps:
            if failure := self._take(step).failure:
                return Tested(failure)
            cells += self._first_row(step)
        count = int(cells[0] or 0)
        warns, fails = (cell == "1" for cell in cells[1:3]) if len(cells) > 2 else (count > 0, count > 0)
        return Tested(None, count, warns, fails)

    def _first_row(self, step: Step) -> list[str | None]:
        rows = self._results.get(step).rows
        return [column[0].as_py() if rows.num_rows else None for column in rows.columns]

    def _begin(self, old: Step) -> None:
        is_ready = all(each in self._outcomes for each in old.built_inputs)
        if is_ready and old not in self._outcomes and time.monotonic() < self._deadline:
            self._runner.begin(old)

    def _run(self, step: Step, in_time: bool) -> StepResult:
        return self._runner.take(step, in_time)

    def _take(self, step: Step) -> StepResult:
        pending = [step]
        while pending:
            if pending[-1] in self._outcomes:
                pending.pop()
            elif waiting := [each for each in pending[-1].built_inputs if each not in self._outcomes]:
                pending += waiting
            else:
                ready = pending.pop()
                self._outcomes[ready] = self._run(ready, in_time=time.monotonic() < self._deadline)
        return self._outcomes[step]


def has_floats(columns: Iterable[ResultColumn]) -> bool:
    return any(re.search(r"\b(DOUBLE|FLOAT|JSON)\b", each.common_type) for each in columns)

"""What a build's failures come to. Only one that the change brought, and that more rows cannot undo, fails the gate."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from gates.common.words import counted
from gates.plane.build.walk import Ran, Tested, Walked
from gates.plane.causes.inquiry import Clues
from gates.plane.config import Limits
from gates.plane.failure import OF_MISSING_ROWS, ErrorClass, Failure
from gates.plane.job import Build, PlannedTest
from gates.plane.native.blame import may_be_false
from gates.plane.native.gaps import Gaps
from gates.plane.reporting.findings import failure_findings, finding_at
from gates.plane.run.steps import Step
from gates.plane.sampling.sample import Sample
from gates.report.evidence import ReaderRun, TestOutcome, TestRun
from gates.report.finding import Finding
from gates.report.unchecked import Unchecked

TOO_LARGE = frozenset({ErrorClass.OUTPUT_LIMIT, ErrorClass.MEMORY_LIMIT})
# Asking again may give another answer.
_BROKEN_OFF = frozenset(
    {
        ErrorClass.TIME_LIMIT,
        ErrorClass.RUN_DEADLINE,
        ErrorClass.ENGINE_DOWN,
        ErrorClass.ENGINE_LOST,
        ErrorClass.ENGINE_FAULT,
    }
)
_FOR_WANT_OF_AN_INPUT = (ErrorClass.INPUT_FAILED, ErrorClass.INPUT_UNAVAILABLE)
_ON_ALL = "Run it on all the data to know: `rl check --whole`, or the button on the change set."


@dataclass
class Blame:
    build: Build
    sample: Sample
    gaps: Gaps
    limits: Limits
    clues: Clues
    whole: bool
    findings: list[Finding] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)
    readers: list[ReaderRun] = field(default_factory=list)
    tests: list[TestRun] = field(default_factory=list)
    # Edited models that ran on the sample, and fail here.
    failed_models: int = 0
    # What kept something from an answer that it may have next time.
    stops: list[Failure] = field(default_factory=list)

    def weigh(self, walked: Walked) -> None:
        for name in self.build.edited:
            self._edited(walked.models[name])
        for name in self.build.readers:
            self.readers.append(
                self._reader(walked.models[name]) if name in walked.models else ReaderRun(name, "unmoved")
            )
        for planned, step, new, old in walked.tests:
            outcome = self._test(planned, step, new, old)
            if outcome:
                is_whole = self._has_all(_inputs_of(step))
                rows = None if new.failure else new.rows
                self.tests.append(
                    TestRun(planned.test.name, planned.test.model, outcome, rows, is_whole, planned.reads)
                )
        for name, column in walked.repeats.items():
            message = f"A join now repeats rows: {column} told them apart before, and no longer does."
            instead = (
                "Join on a key of the other table, or aggregate it first. If this is meant, declare the new `key`."
            )
            self.notes.append(finding_at(walked.models[name].step.model, None, "repeats-rows", message, instead))

    def _edited(self, ran: Ran) -> None:
        failure = ran.new.failure
        if failure is None or failure.error_class is ErrorClass.INPUT_FAILED or ran.new.is_beyond_engine:
            return
        if self._is_doubtful(ran.step, failure):
            self._doubt(ran.step, failure)
            return
        self.findings += self._errors(ran.step, failure, "That shows on all the data." if self.whole else "")
        if failure.error_class.is_fault_of_sql:
            self.failed_models += 1
        else:
            self.stops.append(failure)

    def _reader(self, ran: Ran) -> ReaderRun:
        step, failure, before = ran.step, ran.new.failure, ran.old.failure if ran.old else None
        run = ReaderRun(
            step.model.name, "not_run", None, str(failure) if failure else None, next(iter(step.engines), None)
        )
        if failure is None:
            return replace(run, outcome="ran", rows_out=ran.new.attempts[0].rows)
        if failure.error_class is ErrorClass.INPUT_FAILED and not before:
            return run  # told of where it starts
        if stop := _stop(failure, before):
            self.stops.append(stop)
            self.findings += self._errors(step, stop, self._way_to(step))
        elif before and _is_own_fault(failure) and before.error_class.is_fault_of_sql:
            said = "It failed before this change too."
            self.notes += [replace(each, rule="failed-before") for each in self._errors(step, failure, said)]
            self._left(
                step, "reader_failed_before", "It fails with and without this change, which may hide a new fault."
            )
            return replace(run, outcome="failed_before")
        elif not failure.error_class.is_fault_of_sql or before:
            self._left(step, "reader_not_run", f"This change reaches it, and it was not run. {self._why_not(ran)}")
        elif self._is_doubtful(step, failure):
            self._doubt(step, failure)
        else:
            self.findings += self._errors(step, failure, f"It ran before this change. {self._way_to(step)}")
            return replace(run, outcome="failed")
        return run

    def _test(self, planned: PlannedTest, step: Step, new: Tested, old: Tested | None) -> TestOutcome | None:
        """None for a dropped test that there is nothing to say of."""
        test, failure = planned.test, new.failure
        if not (failure or new.warns or new.fails):
            return None if planned.is_dropped else "passed"
        if failure and failure.error_class is ErrorClass.INPUT_FAILED:
            return None if planned.is_dropped else "not_run"
        if stop := _stop(failure, old.failure if old else None):
            self.stops.append(stop)
            return "not_run"
        if failure and (
            not failure.error_class.is_fault_of_sql or may_be_false(failure, step, step.engines[0], self.gaps)
        ):
            self._test_left(planned, "test_not_run", f"could not be run ({str(failure).replace('_', ' ')}).")
            return "not_run"
        where = "all the data" if self._has_all(_inputs_of(step)) else "the sample"
        found = (
            f"raises an error ({str(failure).replace('_', ' ')})" if failure else f"fails on {counted(new.rows, 'row')}"
        )
        found += "" if test.kind in ("unit", "shape") else f" of {where}" if not failure else f" on {where}"
        if planned.is_dropped:
            self._say(self.notes, planned, "test-dropped", f"is dropped by this change, and now {found}.")
            self._test_left(planned, "test_dropped", f"is dropped by this change, and now {found}.")
            return "dropped"
        if not failure and (test.severity == "warn" or not new.fails):
            self._say(self.notes, planned, "test-warns", f"{found}, which only warns.")
            return "warned"
        if old and old.failure and not old.failure.error_class.is_fault_of_sql:
            self._test_left(planned, "test_not_run", f"{found}, and could not be run as things were before.")
            return "not_run"
        if old and (old.failure or (old.fails and not failure and not planned.was_warning)):
            earlier = "raised an error" if old.failure else f"failed on {old.rows:,}"
            self._say(self.notes, planned, "test-failed-before", f"{found}. Before this change it {earlier}.")
            return "failed_before"
        if (not failure or failure.error_class in OF_MISSING_ROWS) and not self._has_all(planned.needs_all_of):
            self._say(self.notes, planned, "test-unsure", f"{found}, perhaps only for want of rows.", _ON_ALL)
            self._test_left(planned, "test_unsure", f"{found}, perhaps only for want of rows. {_ON_ALL}")
            return "unsure"
        history = "It held before this change." if old else "It is new." * self.build.has_base
        said = " ".join(filter(None, (f"{found}.", history, self._way_to(step, test.model))))
        self._say(self.findings, planned, "test-failed", said, _MEND_OR_EDIT)
        return "failed"

    def _is_doubtful(self, step: Step, failure: Failure) -> bool:
        needed = self.build.needs_all_of.get(step.model.name, ())
        of_sample = failure.error_class in OF_MISSING_ROWS and not self._has_all(needed)
        return of_sample or (bool(step.engines) and may_be_false(failure, step, step.engines[0], self.gaps))

    def _doubt(self, step: Step, failure: Failure) -> None:
        what = f"It fails here ({str(failure).replace('_', ' ')})"
        if may_be_false(failure, step, step.engines[0], self.gaps):
            self._left(
                step, "source_type", f"{what}, perhaps since the engine does not read the data as its source does."
            )
        else:
            self._left(step, "reader_unsure", f"{what}, perhaps only for want of rows in the sample. {_ON_ALL}")

    def _has_all(self, names: Collection[str]) -> bool:
        return all(self.sample.tables[name].is_whole for name in names if name in self.sample.tables)

    def _errors(self, step: Step, failure: Failure, said: str) -> list[Finding]:
        found = failure_findings(step, next(iter(step.engines), ""), failure, self.limits, self.clues, "(an input)")
        path = self.build.readers.get(step.model.name, ())
        return [replace(each, message=f"{each.message} {said}".strip(), mentions=path) for each in found]

    def _way_to(self, step: Step, model: str = "") -> str:
        path = self.build.readers.get(model or step.model.name)
        return f"The edit reaches it by {' → '.join(path)}." if path else ""

    def _why_not(self, ran: Ran) -> str:
        if ran.new.wanted in self.sample.missing:
            return self.sample.missing[ran.new.wanted or ""]
        if ran.new.failure and ran.new.failure.error_class in _FOR_WANT_OF_AN_INPUT:
            return "One of its inputs could not be built."
        return f"The cause: {str(ran.new.failure).replace('_', ' ')}."

    def _left(self, step: Step, reason: str, sentence: str) -> None:
        model = step.model
        self.unchecked.append(
            Unchecked(model.statement.file if model.statement else model.manifest, model.name, reason, sentence)
        )

    def _test_left(self, planned: PlannedTest, reason: str, said: str) -> None:
        test = planned.test
        subject = "A test" if self.build.job.hidden.intersection(planned.reads) else f"The test `{test.name}`"
        self.unchecked.append(Unchecked(test.file, test.model, reason, f"{subject} {said}"))

    def _say(self, into: list[Finding], planned: PlannedTest, rule: str, said: str, instead: str | None = None) -> None:
        test = planned.test
        mentions = (*planned.reads, *(self.build.readers.get(test.model, ()) if into is self.findings else ()))
        finding = Finding(
            test.file, test.line, 1, rule, test.name, f"The test `{test.name}` {said}", instead, test.model
        )
        into.append(replace(finding, mentions=mentions))


_MEND_OR_EDIT = "Mend the SQL. If the new rows are meant, change or drop the test too."


def _stop(new: Failure | None, old: Failure | None) -> Failure | None:
    """What leaves open whether the change broke something. A bound that it met before the change too does not."""
    if new and old and new.error_class is old.error_class and new.error_class in (ErrorClass.TIME_LIMIT, *TOO_LARGE):
        return None
    if new and new.error_class in _BROKEN_OFF | TOO_LARGE:
        return new
    return old if old and old.error_class in _BROKEN_OFF else None


def _is_own_fault(failure: Failure) -> bool:
    return failure.error_class.is_fault_of_sql and failure.error_class not in _FOR_WANT_OF_AN_INPUT


def _inputs_of(step: Step) -> set[str]:
    names: set[str] = set()
    pending = [step]
    for each in pending:
        names |= each.inputs.keys()
        pending += [built for built in each.built_inputs if built not in pending]
    return names

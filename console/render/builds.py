"""The words for a run's readers and tests, and their order: failures first."""

from collections.abc import Iterable

from console.render.movement import where
from console.render.sentence import Name, Sentence, say
from gates.common.words import counted
from gates.report.document import Report
from gates.report.evidence import DryRunEvidence, ModelCompared, ReaderRun, TestRun

# In the order in which they are listed.
READER_WORDS = {
    "failed": "failed",
    "failed_before": "failed before too",
    "not_run": "not run",
    "ran": "ran",
    "unmoved": "inputs as before",
}
TEST_WORDS = {
    "failed": "failed",
    "dropped": "dropped, would fail",
    "unsure": "unsure",
    "warned": "warns",
    "failed_before": "failed before too",
    "not_run": "not run",
    "passed": "passed",
}


def dry_run_of(report: Report) -> DryRunEvidence | None:
    return next((each.evidence for each in report.gates if isinstance(each.evidence, DryRunEvidence)), None)


def readers_in_order(readers: Iterable[ReaderRun]) -> list[ReaderRun]:
    return sorted(readers, key=lambda run: list(READER_WORDS).index(run.outcome))


def tests_in_order(tests: Iterable[TestRun]) -> list[TestRun]:
    return sorted(tests, key=lambda run: list(TEST_WORDS).index(run.outcome))


def comparisons_in_order(compared: Iterable[ModelCompared]) -> list[ModelCompared]:
    return sorted(compared, key=lambda each: (False, None, True).index(each.matched))


def short_name(test: TestRun) -> str:
    """For where its model is named beside it."""
    return test.name.removeprefix(f"{test.model}: ")


def failed_test(test: TestRun) -> Sentence:
    return say("The test ", Name(short_name(test)), f" {_failure(test, 'fails', 'raises')}.")


def dropped_test(test: TestRun) -> Sentence:
    subject = say("This change drops the test ", Name(short_name(test)), " of ", Name(test.model))
    return say(subject, f", which would now {_failure(test, 'fail', 'raise')}.")


def _failure(test: TestRun, fails: str, raises: str) -> str:
    if test.failing_rows is None:
        return f"{raises} an error on {where(test.whole)}"
    return f"{fails} on {counted(test.failing_rows, 'row')} of {where(test.whole)}"

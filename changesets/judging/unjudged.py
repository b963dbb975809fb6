"""What stands in for the report of a revision that has none to show."""

from dataclasses import replace
from datetime import datetime

from django.utils import timezone

from gates.common.serial import to_json
from gates.judging.results import with_the_rest
from gates.models import Outcome, Run
from gates.report.document import Answer, Report, Verdict
from gates.report.gate import Gate, GateResult, State
from gates.report.impact import Impact
from gates.report.ruling import Ruling
from gates.report.verdict import FAILED
from gates.runs.stored import columns_for, summary_of

NEVER_JUDGED = "This revision went in before the gates had judged it."
NOT_KEPT = "The report from before it went in was not kept. Its last verdict was: {sentence}"
CLOSED_FIRST = "The change set was closed before the gates had judged this revision."
REMOVED = "This revision's report was removed on {day:%Y-%m-%d}. Its verdict was: {sentence}"


def stand_in(last_verdict: str = "") -> dict[str, object]:
    """The columns of a finished run. An earlier release kept only the last verdict's sentence."""
    said = "No result was kept." if last_verdict else "Not run: the change went in first."
    failed = next((gate for gate in Gate if last_verdict == FAILED.format(gate=gate.label)), None)
    gates: tuple[GateResult, ...] = ()
    if failed:
        passed = [GateResult(gate, State.PASSED, "Passed.") for gate in list(Gate)[: list(Gate).index(failed)]]
        gates = with_the_rest([*passed, GateResult(failed, State.FAILED, "Failed. What it found was not kept.")])
    report = _refusing(NOT_KEPT.format(sentence=last_verdict) if last_verdict else NEVER_JUDGED, said, gates, failed)
    return _finished(report, Outcome.FAILED if failed else Outcome.UNCHECKED)


def closed_first() -> dict[str, object]:
    """The same, for a change set that was closed while its first run was under way."""
    return _finished(_refusing(CLOSED_FIRST, "Not run: the change set was closed first."), Outcome.COULD_NOT_RUN)


def in_place_of_removed(removed_at: datetime, last_verdict: str) -> Report:
    """It allows nothing, whatever the verdict was."""
    return _refusing(REMOVED.format(day=removed_at, sentence=last_verdict), "Its result was removed with the report.")


def _refusing(sentence: str, said: str, gates: tuple[GateResult, ...] = (), failed: Gate | None = None) -> Report:
    answer, gates = Answer(False, sentence), gates or tuple(GateResult(gate, State.NOT_RUN, said) for gate in Gate)
    return Report(gates, Verdict(answer, answer, 1 if failed else 2, failed), Impact(State.NOT_RUN, said), Ruling())


def _finished(report: Report, outcome: Outcome) -> dict[str, object]:
    summary = replace(summary_of(report), outcome=outcome)
    done = {"stage": Run.Stage.DONE, "finished_at": timezone.now()}
    return columns_for(report) | done | {"summary": to_json(summary), "outcome": summary.outcome}

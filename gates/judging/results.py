"""Gate results that need no work to arrive at, and the report that a list of results makes."""

from collections.abc import Sequence
from dataclasses import replace

from gates.report.document import Report
from gates.report.gate import Gate, GateResult, Reason, State
from gates.report.impact import Impact
from gates.report.verdict import decide

RUNNING = "Running."
WAITING = "Waits for the {gate} gate to pass."
NO_DRY_RUN = "Not compared: the dry run did not run, so there are no results to compare."
FAULT = "Could not run: a fault of Redline's own stopped it. That says nothing about the SQL."
OUT_OF_TIME = "Could not run: it was stopped at its deadline. That says nothing about the SQL."
NOT_FETCHED = "Could not run: there is no merged tree to judge."
PLANE_LOST = "Could not run: the plane did not answer. That says nothing about the SQL."
NO_PLANE = "Not run: there is no plane with an engine, so the SQL was not run on any data."
IMPACT_WAITS = "Waits until every statement can be read."

IMPACT_RUNNING = Impact(State.RUNNING, RUNNING)
IMPACT_WAITING = Impact(State.NOT_RUN, IMPACT_WAITS, Reason.WAITING)


def running(gate: Gate) -> GateResult:
    return GateResult(gate, State.RUNNING, RUNNING)


def could_not_run(gate: Gate, sentence: str = FAULT) -> GateResult:
    return GateResult(gate, State.COULD_NOT_RUN, sentence)


def with_the_rest(results: Sequence[GateResult]) -> tuple[GateResult, ...]:
    """All four, from the first few: those after one that did not pass wait on it; after a pass, the next runs."""
    gates = list(results)
    for gate in list(Gate)[len(gates) :]:
        stop = next((result for result in gates if result.state != State.PASSED), None)
        if stop is None:
            gates.append(running(gate))
            continue
        sentence = NO_DRY_RUN if stop.reason == Reason.UNSUPPORTED else WAITING.format(gate=stop.gate.label)
        gates.append(GateResult(gate, State.NOT_RUN, sentence, Reason.WAITING, stop.gate))
    return tuple(gates)


def redecided(report: Report) -> Report:
    # A model that goes has SQL, and so may a file that is ignored.
    has_sql = bool(report.ignored) or any(item.digest for item in report.items)
    parts = report.gates, report.impact, report.policy, report.obstacle
    verdict = decide(*parts, unchecked=bool(report.unchecked), may_have_sql=has_sql)
    return replace(report, verdict=verdict)

"""A report as a run keeps it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gates.common.serial import from_json, to_json
from gates.judging.results import redecided
from gates.models import Outcome, Run
from gates.report.document import Report, Verdict
from gates.report.evidence import DryRunEvidence
from gates.report.gate import Gate, GateResult, Reason, State
from gates.report.packing import packed, unpacked

PLANE_GATES = (Gate.DRY_RUN, Gate.DIFFERENTIAL)
# A report that lacks this key has its reach spelled out, or has none.
_GRAPH = "reach_graph"


@dataclass(frozen=True)
class Summary:
    """What anyone who sees a change set may know of its report."""

    verdict: Verdict
    outcome: Outcome
    # With no findings and no evidence.
    gates: tuple[GateResult, ...]
    # The dry run passed, and saw only a sample.
    sampled: bool = False


def summary_of(report: Report) -> Summary:
    gates = tuple(GateResult(each.gate, each.state, each.sentence, each.reason, each.waits_on) for each in report.gates)
    return Summary(report.verdict, _outcome(report), gates, is_sampled(report))


def is_sampled(report: Report) -> bool:
    passed = (result.evidence for result in report.gates if result.state == State.PASSED)
    return any(isinstance(evidence, DryRunEvidence) and not evidence.whole for evidence in passed)


def columns_for(report: Report) -> dict[str, object]:
    summary = summary_of(report)
    rest, graph = packed(report)
    document = to_json(rest) | ({_GRAPH: graph} if graph else {})
    return {"report": json.dumps(document), "summary": to_json(summary), "outcome": summary.outcome}


def report_in(run: Run) -> Report | None:
    if not run.report:
        return None
    document = json.loads(run.report)
    return unpacked(from_json(Report, document), document.get(_GRAPH, {}))


def uphold(report: Report, failures: Sequence[GateResult]) -> Report:
    """A gate that failed stays failed where it would now go unchecked, as when an engine has left the plane."""
    gates = {result.gate: result for result in report.gates}
    unchecked = [result.gate for result in report.gates if result.reason in (Reason.UNSUPPORTED, Reason.ONE_ENGINE)]
    if Gate.DRY_RUN in unchecked:
        unchecked.append(Gate.DIFFERENTIAL)
    gates |= {failure.gate: failure for failure in failures if failure.gate in unchecked}
    results = tuple(gates.values())
    if results == report.gates:
        return report
    return redecided(replace(report, gates=results))


def failures_after(report: Report, failures: Sequence[GateResult]) -> list[GateResult]:
    """Only a pass clears one."""
    standing = {failure.gate: failure for failure in failures}
    for result in report.gates:
        if result.state == State.PASSED:
            standing.pop(result.gate, None)
        elif result.state == State.FAILED and result.gate in PLANE_GATES:
            standing[result.gate] = result
    return list(standing.values())


def _outcome(report: Report) -> Outcome:
    verdict = report.verdict
    if not verdict.settled:
        return Outcome.RUNNING
    if verdict.submit.allowed:
        return Outcome.PASSED if verdict.exit_code == 0 and not report.unchecked else Outcome.UNCHECKED
    if report.obstacle:
        return Outcome.BLOCKED if report.obstacle in ("conflict", "branch_missing") else Outcome.COULD_NOT_RUN
    if verdict.exit_code == 2:
        return Outcome.UNREADABLE
    if verdict.blocked_by == "impact":
        return Outcome.BLOCKED if report.impact and report.impact.state == State.PASSED else Outcome.COULD_NOT_RUN
    failed = any(result.gate == verdict.blocked_by and result.state == State.FAILED for result in report.gates)
    return Outcome.FAILED if failed else Outcome.COULD_NOT_RUN

"""Reports for what the server itself finds that no gate can start on."""

from dataclasses import replace

from gates.judging.results import IMPACT_WAITING, redecided, with_the_rest
from gates.report.document import Report
from gates.report.finding import Finding
from gates.report.gate import Gate, GateResult, Reason, State
from gates.report.ruling import Ruling
from gates.report.verdict import decide

_NO_PROJECT = "Not run: the project's redline.yml was not found, so none of its SQL could be read."


def unreadable(sentence: str, findings: tuple[Finding, ...]) -> Report:
    gates = with_the_rest([GateResult(Gate.DIALECT, State.NOT_RUN, sentence, Reason.UNREADABLE, findings=findings)])
    return Report(gates, decide(gates, None, None))


def without_project(finding: Finding, *, compared: bool) -> Report:
    report = unreadable(_NO_PROJECT, (finding,))
    if compared:
        return redecided(replace(report, impact=replace(IMPACT_WAITING, unreadable=(finding,)), policy=Ruling()))
    return report

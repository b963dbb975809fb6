"""The word, icon and tone of each state. Only what passed is green."""

from dataclasses import dataclass

from changesets.queries.discussion import Moment
from console.render.builds import READER_WORDS, TEST_WORDS
from gates.report.document import Report
from gates.report.evidence import ReaderRun, TestRun
from gates.report.gate import GateResult, Reason, State
from gates.report.impact import Change, Impact


@dataclass(frozen=True)
class Look:
    word: str
    icon: str
    tone: str


LOOKS = {
    # A gate's states, and the reasons for `not_run`.
    "passed": Look("Passed", "passed", "good"),
    "failed": Look("Failed", "failed", "bad"),
    "could_not_run": Look("Could not run", "could-not-run", "warn"),
    "running": Look("Running", "running", "busy"),
    "not_run": Look("Not run", "unsupported", "neutral"),
    "waiting": Look("Waiting", "waiting", "neutral"),
    "unreadable": Look("Unreadable", "unreadable", "warn"),
    "unsupported": Look("Not checked", "unsupported", "neutral"),
    "one_engine": Look("Not compared", "not-compared", "neutral"),
    "no_gates": Look("No gates", "info", "neutral"),
    # A whole verdict in one word, where that is not a gate's state.
    "unchecked": Look("Not fully checked", "info", "neutral"),
    "blocked": Look("Blocked", "blocked", "bad"),
    # The policy's decisions.
    "allow": Look("Allowed", "passed", "good"),
    "warn": Look("Warning", "warning", "warn"),
    "block": Look("Blocked", "blocked", "bad"),
    # A change set's life.
    "draft": Look("Draft", "draft", "neutral"),
    "submitted": Look("Submitted", "submitted", "busy"),
    "approved": Look("Approved", "check", "done"),
    "applied": Look("Applied", "applied", "done"),
    "closed": Look("Closed", "close", "neutral"),
    # What happened to a column, a file or a resource.
    "added": Look("Added", "plus", "busy"),
    "changed": Look("Changed", "edit", "neutral"),
    "removed": Look("Removed", "close", "warn"),
    "renamed": Look("Renamed", "arrow", "neutral"),
    "type_changed": Look("Type changed", "edit", "warn"),
    "confirmed": Look("Changes results", "edit", "warn"),
    "meaning_changed": Look("Not proven the same", "unreadable", "warn"),
    "indeterminate": Look("Indeterminate", "unreadable", "warn"),
    "equivalent": Look("Equivalent", "check", "neutral"),
}
# The timeline's other moments are neutral.
MOMENT_ICONS = {
    "proposed": "plus",
    "revised": "commit",
    "edited": "edit",
    "described": "edit",
    "reopened": "draft",
    "approval_carried": "arrow",
    "thread_resolved": "check",
    "thread_reopened": "comment",
}
MOMENT_LOOKS = {"changes_requested": "warn", "sent_back": "warn", "branch_deleted": "warn", "merged_on_host": "applied"}


def look_of(subject: str | GateResult | Impact | Change | Report | Moment) -> Look:
    match subject:
        case str():
            return LOOKS.get(subject) or Look(subject.replace("_", " ").capitalize(), "info", "neutral")
        case Change(kind="logic_changed", breaking=True):
            return LOOKS["confirmed" if subject.confirmed else "meaning_changed"]
        case Change():
            return LOOKS[subject.semantic or subject.kind]
        case Report():
            return _verdict_look(subject)
        case Moment(kind="judged"):
            return look_of(str(subject.detail["outcome"]))
        case Moment(kind=kind):
            return LOOKS.get(MOMENT_LOOKS.get(kind, kind)) or Look("", MOMENT_ICONS.get(kind, "info"), "neutral")
        case _:
            return LOOKS[subject.reason or subject.state]


def gate_look(result: GateResult, report: Report) -> Look:
    """A gate that waits on one which the plane cannot run waits for nothing."""
    if any(each.gate == result.waits_on and each.reason == Reason.UNSUPPORTED for each in report.gates):
        return LOOKS["one_engine"]
    return look_of(result)


def run_look(run: ReaderRun | TestRun) -> Look:
    like = {"failed": "failed", "passed": "passed", "ran": "passed", "not_run": "not_run", "unmoved": "equivalent"}
    look = LOOKS[like.get(run.outcome, "warn")]
    words = TEST_WORDS if isinstance(run, TestRun) else READER_WORDS
    return Look(words[run.outcome].capitalize(), look.icon, look.tone)


def impact_look(report: Report) -> Look:
    if report.impact is None:
        return LOOKS["not_run"]
    if report.impact.state != State.PASSED:
        return look_of(report.impact)
    return LOOKS[(report.policy and report.policy.decision) or "could_not_run"]


def _verdict_look(report: Report) -> Look:
    """The look of whatever the verdict says blocks it, or of its exit code."""
    verdict = report.verdict
    if verdict.approve.allowed:
        if report.policy and report.policy.decision == "warn":
            return LOOKS["warn"]
        if report.unchecked or report.hidden_unchecked:
            return LOOKS["unchecked"]
        return LOOKS["passed" if verdict.exit_code == 0 else "unchecked" if report.gates else "no_gates"]
    if verdict.blocked_by is None:
        return LOOKS["unchecked"]
    blocking = [look_of(result) for result in report.gates if result.gate == verdict.blocked_by]
    look = impact_look(report) if verdict.blocked_by == "impact" else next(iter(blocking), LOOKS["could_not_run"])
    return LOOKS["block"] if look.tone == "good" else look

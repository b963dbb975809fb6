"""Runs on all the data, past the plane file's bound: one for each asking, and more only while one's refusal stands."""

from dataclasses import replace

from changesets.models import ChangeSet, Revision
from gates.judging import results
from gates.report.document import Report
from gates.report.gate import Gate, State
from gates.runs.stored import PLANE_GATES, is_sampled

ONLY_A_SAMPLE = "Could not run on all the data, where it was refused before. A sample cannot clear that."
Whole = Revision.Whole


def whole_inherited(change_set: ChangeSet, tree: str) -> str:
    """The same files keep their refusal when they are committed or proposed again."""
    same = Revision.objects.filter(change_set__environment=change_set.environment_id, tree=tree)
    return Whole.HELD if same.order_by("id").values_list("whole", flat=True).last() == Whole.HELD else ""


def unless_sampled(report: Report, revision: Revision) -> Report:
    """A plane may answer with a sample all the same, as one of an older release does."""
    if revision.whole != Whole.HELD or not is_sampled(report):
        return report
    gates = results.with_the_rest([*report.gates[:2], results.could_not_run(Gate.DRY_RUN, ONLY_A_SAMPLE)])
    return results.redecided(replace(report, gates=gates))


def whole_after(report: Report, revision: Revision, *, ruled_on_counts: bool) -> str:
    if not revision.whole:
        return ""
    states = {result.gate: result.state for result in report.gates}
    ran = states.get(Gate.DRY_RUN) == State.PASSED and not is_sampled(report)
    blocked = ran and ruled_on_counts and report.policy is not None and report.policy.decision == "block"
    if blocked or any(states.get(gate) == State.FAILED for gate in PLANE_GATES):
        return Whole.HELD
    return Whole.HELD if revision.whole == Whole.HELD and not (ran and report.verdict.submit.allowed) else ""

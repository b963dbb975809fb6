"""Results in, verdict out. Every sentence is fixed, and none says anything of the change's content."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from gates.report.document import Answer, Obstacle, Verdict
from gates.report.evidence import DifferentialEvidence, DryRunEvidence
from gates.report.gate import Gate, GateResult, Reason, State
from gates.report.impact import Impact
from gates.report.ruling import Ruling

FAILED = "The {gate} gate failed. Fix what it found and push again."
COULD_NOT_RUN = "The {gate} gate could not run. That says nothing about the SQL, and asking again may clear it."
RUNNING = "The {gate} gate is still running."
UNREADABLE = "The {gate} gate did not run, because a statement could not be read."

IMPACT_RUNNING = "Impact and policy are still running."
IMPACT_COULD_NOT_RUN = (
    "Impact and policy could not run. That says nothing about the SQL, and asking again may clear it."
)
IMPACT_WAITING = "Impact and policy did not run, because a statement could not be read."
POLICY_BROKEN = "The policy cannot be read, so it blocks this change."
POLICY_BLOCKS = "The policy blocks this change."
PROVABLE_BREAK = "Impact blocks this change: something that depends on it would break."
POLICY_WARNS = "The policy has a warning."

ALL_PASSED = "All four gates passed."
NO_GATES = "This change has no SQL, so no gates apply."
NOTHING_JUDGED = "No gate had anything to judge."
SOME_UNCHECKED = "Part of this change went unchecked."
NOT_RUN_ON_DATA = "Dialect and Catalog passed. Dry run and Differential went unchecked: the SQL was not run."
NOT_COMPARED = "Dialect, Catalog and Dry run passed. Differential went unchecked: engines were not compared."
ONE_ENGINE = "Dialect, Catalog and Dry run passed. One engine is deployed, so nothing was compared."
NO_MODEL = "Dialect, Catalog and Dry run passed. No model is added or edited, so nothing was compared."
ROUTED_ALONE = "Dialect, Catalog and Dry run passed. Routing to one engine left the SQL uncompared."
PARTLY_ROUTED = "Routing to one engine left some of the SQL uncompared."
SOME_EMPTY = "Some of the SQL gave no rows on the sample."

OBSTACLES: dict[Obstacle, str] = {
    "conflict": "The branch conflicts with the environment's branch. Merge or rebase, and push again.",
    "branch_missing": "A branch of this change is no longer in the repository. Push it again.",
    "repository": "The repository is out of reach. That says nothing about the SQL, and asking again may clear it.",
    "fault": COULD_NOT_RUN.format(gate=Gate.DIALECT.label),
}


@dataclass(frozen=True)
class _Stop:
    sentence: str
    exit_code: int
    by: Gate | Literal["impact"]


def decide(
    gates: Sequence[GateResult],
    impact: Impact | None,
    policy: Ruling | None,
    obstacle: Obstacle | None = None,
    *,
    unchecked: bool = False,
    may_have_sql: bool = False,
) -> Verdict:
    """Allow only what is known to be allowed: any other state, or a missing gate, blocks."""
    settled = State.RUNNING not in (*(result.state for result in gates), impact.state if impact else None)
    if obstacle:
        stops = [_Stop(OBSTACLES[obstacle], 1, Gate.DIALECT)]
    else:
        stops = [stop for stop in (_gate_stop(gates), _impact_stop(impact, policy)) if stop]
    if stops:
        stop = min(stops, key=lambda each: each.exit_code)
        of_policy = unchecked and stop.sentence == POLICY_BLOCKS
        refusal = Answer(False, f"{stop.sentence} {SOME_UNCHECKED}" if of_policy else stop.sentence)
        return Verdict(refusal, refusal, stop.exit_code, stop.by, settled)
    sentence, exit_code = _allowance(gates)
    if not gates and (unchecked or may_have_sql):
        sentence = NOTHING_JUDGED
    if unchecked:
        sentence = f"{sentence} {SOME_UNCHECKED}"
    if policy and policy.decision == "warn":
        sentence = f"{sentence} {POLICY_WARNS}"
    answer = Answer(True, sentence)
    return Verdict(answer, answer, exit_code, None, settled)


def _gate_stop(gates: Sequence[GateResult]) -> _Stop | None:
    if not gates:
        return None
    results = {result.gate: result for result in gates}
    stops: list[_Stop] = []
    unsupported = False
    for gate in Gate:
        result = results.get(gate)
        state, reason = (result.state, result.reason) if result else (State.COULD_NOT_RUN, None)
        if state == State.PASSED:
            continue
        if state == State.FAILED:
            sentence, exit_code = FAILED, 1
        elif state == State.RUNNING:
            sentence, exit_code = RUNNING, 2
        elif state == State.COULD_NOT_RUN:
            sentence, exit_code = COULD_NOT_RUN, 1
        elif reason == Reason.UNREADABLE:
            sentence, exit_code = UNREADABLE, 2
        elif reason == Reason.UNSUPPORTED and gate in (Gate.DRY_RUN, Gate.DIFFERENTIAL):
            unsupported = True
            continue
        elif (reason == Reason.WAITING and (stops or unsupported)) or (
            reason == Reason.ONE_ENGINE and gate == Gate.DIFFERENTIAL
        ):
            continue
        else:
            sentence, exit_code = COULD_NOT_RUN, 1
        stops.append(_Stop(sentence.format(gate=gate.label), exit_code, gate))
    return min(stops, key=lambda each: each.exit_code, default=None)


def _impact_stop(impact: Impact | None, policy: Ruling | None) -> _Stop | None:
    if impact is None:
        return None
    if impact.state == State.RUNNING:
        return _Stop(IMPACT_RUNNING, 2, "impact")
    if impact.state == State.NOT_RUN:
        return _Stop(IMPACT_WAITING, 2, "impact")
    if impact.state != State.PASSED or policy is None or policy.decision is None:
        return _Stop(IMPACT_COULD_NOT_RUN, 1, "impact")
    if policy.faults:
        return _Stop(POLICY_BROKEN, 1, "impact")
    if impact.breaks:
        return _Stop(PROVABLE_BREAK, 1, "impact")
    return _Stop(POLICY_BLOCKS, 1, "impact") if policy.decision == "block" else None


def _allowance(gates: Sequence[GateResult]) -> tuple[str, int]:
    """The sentence and exit code when nothing blocks. The sentence says what went unchecked."""
    if not gates:
        return NO_GATES, 2
    results = {result.gate: result for result in gates}
    dry_run, differential = results[Gate.DRY_RUN], results[Gate.DIFFERENTIAL]
    if dry_run.state != State.PASSED:
        return NOT_RUN_ON_DATA, 2
    if differential.reason == Reason.UNSUPPORTED:
        return NOT_COMPARED, 2
    routed = isinstance(differential.evidence, DifferentialEvidence) and any(
        model.narrowed and model.matched is None for model in differential.evidence.models
    )
    if differential.reason == Reason.ONE_ENGINE:
        no_model = isinstance(differential.evidence, DifferentialEvidence) and not differential.evidence.models
        sentences = [NO_MODEL if no_model else ROUTED_ALONE if routed else ONE_ENGINE]
    else:
        sentences = [ALL_PASSED, PARTLY_ROUTED] if routed else [ALL_PASSED]
    if isinstance(dry_run.evidence, DryRunEvidence) and any(model.empty for model in dry_run.evidence.models):
        sentences.append(SOME_EMPTY)
    return " ".join(sentences), 0

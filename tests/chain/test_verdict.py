import itertools
from dataclasses import replace

import pytest

from gates.common.serial import from_json, to_json
from gates.judging import chain
from gates.judging.results import with_the_rest
from gates.plane.job import PlaneOutcome
from gates.report import verdict
from gates.report.document import Report
from gates.report.evidence import DifferentialEvidence, ModelCompared
from gates.report.finding import Finding
from gates.report.gate import Gate, GateResult, Reason, State
from gates.report.impact import Impact
from gates.report.ruling import Ruling
from gates.report.verdict import decide

RAN, ALLOW = Impact(State.PASSED), Ruling("allow")
WORDS = [state.value for state in State if state != State.NOT_RUN] + [reason.value for reason in Reason]
FAULT = Finding("secret.sql", 1, 1, "secret-rule", "secret", "secret")


def result(gate, word):
    if word in list(Reason):
        return GateResult(gate, State.NOT_RUN, "", Reason(word))
    return GateResult(gate, State(word), "")


def gates(*words):
    return with_the_rest([result(gate, word) for gate, word in zip(Gate, words, strict=False)])


PASSED = gates(*["passed"] * 4)


@pytest.mark.parametrize(
    ("words", "allowed", "exit_code", "said"),
    [
        ("passed passed passed passed", True, 0, "All four gates passed."),
        ("passed passed passed one_engine", True, 0, "One engine"),
        ("passed passed passed unsupported", True, 2, "Differential went unchecked"),
        ("passed passed unsupported", True, 2, "Dry run and Differential went unchecked"),
        ("passed failed", False, 1, "The Catalog gate failed."),
        ("passed passed could_not_run", False, 1, "The Dry run gate could not run."),
        ("passed passed", False, 2, "The Dry run gate is still running."),
        ("unreadable", False, 2, "The Dialect gate did not run"),
    ],
)
def test_each_state(words, allowed, exit_code, said):
    answer = decide(gates(*words.split()), RAN, ALLOW)
    assert (answer.submit.allowed, answer.approve.allowed, answer.exit_code) == (allowed, allowed, exit_code)
    assert said in answer.submit.sentence


def test_of_all_combinations_only_these_are_allowed():
    allowed = {
        words
        for words in itertools.product(WORDS, repeat=4)
        if decide([result(*pair) for pair in zip(Gate, words, strict=True)], RAN, ALLOW).submit.allowed
    }
    assert {words[:2] for words in allowed} == {("passed", "passed")}
    assert {words[2] for words in allowed} == {"passed", "unsupported"}
    assert {words[3] for words in allowed if words[2] == "passed"} == {"passed", "unsupported", "one_engine"}
    assert not {"failed", "could_not_run", "running", "unreadable"} & {words[3] for words in allowed}


def test_a_missing_gate_blocks():
    assert not decide(PASSED[:3], RAN, ALLOW).submit.allowed


@pytest.mark.parametrize("ran", [PASSED, ()])
@pytest.mark.parametrize(
    ("impact", "policy", "exit_code", "sentence"),
    [
        (Impact(State.RUNNING), Ruling(), 2, verdict.IMPACT_RUNNING),
        (Impact(State.COULD_NOT_RUN), Ruling(), 1, verdict.IMPACT_COULD_NOT_RUN),
        (RAN, Ruling(), 1, verdict.IMPACT_COULD_NOT_RUN),
        (RAN, Ruling("block"), 1, verdict.POLICY_BLOCKS),
        (RAN, Ruling("allow", faults=(FAULT,)), 1, verdict.POLICY_BROKEN),
        (replace(RAN, breaks=(FAULT,)), ALLOW, 1, verdict.PROVABLE_BREAK),
    ],
)
def test_impact_and_policy_block_with_gates_or_without(ran, impact, policy, exit_code, sentence):
    answer = decide(ran, impact, policy)
    assert (answer.submit.allowed, answer.exit_code, answer.submit.sentence) == (False, exit_code, sentence)


def test_no_gates_can_be_submitted_and_exit_2():
    answer = decide((), RAN, Ruling("warn"))
    assert (answer.submit.allowed, answer.exit_code) == (True, 2)
    assert answer.submit.sentence == f"{verdict.NO_GATES} {verdict.POLICY_WARNS}"


def test_exit_1_wins_over_2():
    assert decide(gates("passed", "passed"), RAN, Ruling("block")).exit_code == 1


def test_routing_that_left_a_model_uncompared_is_said():
    evidence = DifferentialEvidence((ModelCompared("a", True), ModelCompared("b", None, narrowed=True)))
    answer = decide((*PASSED[:3], replace(PASSED[3], evidence=evidence)), RAN, ALLOW)
    assert verdict.PARTLY_ROUTED in answer.submit.sentence


def test_the_worst_of_several_outcomes_stands_and_a_missing_one_blocks():
    examined = Report(gates("passed", "passed"), decide((), None, None))
    good, bad = PlaneOutcome(*PASSED[2:]), PlaneOutcome(PASSED[2], result(Gate.DIFFERENTIAL, "failed"))
    assert chain.conclude(examined, [good, good]).verdict.exit_code == 0
    assert chain.conclude(examined, [good, bad]).verdict.blocked_by == Gate.DIFFERENTIAL
    assert chain.conclude(examined, [PlaneOutcome(PASSED[2])]).gates[3].state == State.COULD_NOT_RUN
    assert chain.conclude(examined, []).gates[2].state == State.COULD_NOT_RUN


@pytest.mark.parametrize("report", [chain.pending(), *map(chain.obstructed, verdict.OBSTACLES)])
def test_reports_with_no_result_block_and_survive_storage(report):
    assert not report.verdict.submit.allowed
    assert from_json(Report, to_json(report)) == report

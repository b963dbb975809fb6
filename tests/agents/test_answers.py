"""Whatever a report holds, the answer is bounded, and a pass only where the verdict is one."""

from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from console.agents import verdicts
from console.agents.answers import MOST_CHARACTERS, SUCCESSES, answer, as_text, bounded
from gates.judging import chain
from gates.judging.results import redecided, with_the_rest
from gates.report.document import Report
from gates.report.gate import Gate, GateResult, Reason, State
from gates.report.impact import Impact
from gates.report.ruling import Ruling
from gates.report.unchecked import Unchecked


def test_only_a_settled_verdict_with_nothing_unchecked_is_a_pass():
    lasts = [(state, None) for state in State] + [(State.NOT_RUN, reason) for reason in Reason]
    unchecked, passes = ((), (Unchecked("a", None, "unknown_file", ""),)), set()
    for count, last, impact, decision, left in product(
        range(4), lasts, State, (None, "allow", "warn", "block"), unchecked
    ):
        ran = [GateResult(gate, State.PASSED, "") for gate in list(Gate)[:count]]
        gates = with_the_rest([*ran, GateResult(list(Gate)[count], last[0], "", last[1])])
        report = redecided(Report(gates, None, Impact(impact), Ruling(decision), unchecked=left))
        said = verdicts.of_gates(report)
        assert said["passed"] == (said["result"] in SUCCESSES)
        if said["passed"]:
            passes.add((count, last, impact, decision, left))
    fine = [(State.PASSED, None), (State.NOT_RUN, Reason.ONE_ENGINE)]
    assert passes == set(product([3], fine, [State.PASSED], ["allow", "warn"], [()]))


def test_what_stopped_a_run_has_its_own_word():
    assert verdicts.of_gates(chain.pending())["result"] == "running"
    words = {each: verdicts.of_gates(chain.obstructed(each))["result"] for each in ("conflict", "repository", "fault")}
    assert words == {"conflict": "blocked", "repository": "could_not_run", "fault": "could_not_run"}


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 400), st.text(max_size=3), st.integers(1, 900)), min_size=1, max_size=4))
def test_every_entry_is_kept_or_counted(shapes):
    lists = {f"list{n}": [{"text": text * times}] * count for n, (count, text, times) in enumerate(shapes)}
    said = bounded(answer("found", "x" * 5000, labels={str(n): ["\ud800" * 900] * 2 for n in range(15)}) | lists)
    assert len(as_text(said).encode().decode()) <= MOST_CHARACTERS
    assert all(len(said.get(key, ())) + said.get("cut", {}).get(key, 0) == len(each) for key, each in lists.items())

"""The predicate `data`: its figures, its unknowns, and what `rl policy validate` says of it."""

import math

import pytest

from gates.impact.assess import assess
from gates.policy import ways_out
from gates.policy.counts import figure
from gates.policy.engine import rule_on
from gates.policy.reader import read_policy
from gates.policy.traps import traps_in
from gates.project.model import PolicyFile
from gates.project.yaml_file import YamlError
from gates.report.evidence import BeforeAfter
from tests.support.policies import proposal_of, rule
from tests.support.projects import as_bytes

LOSS = "data: {field: rows_ratio, op: lt, value: 0.9}"
EDITED = "marts.stg_orders"


def counts(before, after, added=0, removed=0, changed=0, model=EDITED, **more):
    return BeforeAfter(model, before, after, rows_added=added, rows_removed=removed, rows_changed=changed, **more)


def ruled(one_rule, *found):
    proposal = proposal_of("amount_doubled", {"version": 1, "rules": [one_rule]})
    return rule_on(proposal, assess(proposal), found)


def reader():
    changes = assess(proposal_of("amount_doubled")).impact.changes
    return next(each.name for change in changes for each in change.reach if each.kind == "model")


def loaded(*rules):
    return read_policy(PolicyFile("policy.yml", as_bytes({"version": 1, "rules": list(rules)})))


@pytest.mark.parametrize(
    ("found", "figures"),
    [
        (counts(100, 80, removed=20, key=("id",), repeated_keys=0), (0.8, 0.2, 0)),
        (counts(100, 200, added=100, key=("id",), repeated_keys=100), (2, 0.5, 100)),
        (counts(100, 100, changed=10, key=("id",), repeated_keys=0), (1, 0.1, 0)),
        (counts(100, 100, added=10, removed=10, changed=None), (1, 0.1, None)),
        (counts(100, 100, added=100, removed=100, key=("id",), repeated_keys=0), (1, 1, 0)),
        (counts(0, 5, added=5), (math.inf, 1, None)),
        (counts(5, 0, removed=5), (0, 1, None)),
        (counts(0, 0), (1, 0, 0)),
        (counts(None, None), (1, 0, 0)),
        (counts(9, 9, key=("id",), repeated_keys=2), (1, 0, 2)),
        (BeforeAfter(EDITED, 10, 5), (0.5, None, None)),
        (BeforeAfter(EDITED, error_class="conversion"), (None, None, None)),
        (None, (None, None, None)),
    ],
)
def test_the_figures(found, figures):
    assert tuple(figure(found, name) for name in ("rows_ratio", "changed_share", "repeated_keys")) == figures


def test_a_rule_reads_the_changed_models_counts():
    assert ruled(rule(LOSS), counts(100, 90, removed=10)).decision == "allow"
    (hit,) = ruled(rule(LOSS), counts(100, 89, removed=11, whole=True)).hits
    assert (hit.decision, hit.fired_on_unknown, hit.how_to_clear[0]) == ("block", False, ways_out.MOVE_FEWER_ROWS)
    (hit,) = ruled(rule(LOSS), counts(100, 89, removed=11)).hits
    assert hit.how_to_clear[0] == ways_out.USE_ALL_THE_DATA


@pytest.mark.parametrize("kind", ["model", "column"])
def test_inside_where_it_reads_the_reached_models(kind):
    guard, name = rule(f"reach: {{kind: {kind}, where: {{{LOSS}}}}}"), reader()
    assert ruled(guard, counts(100, 1, removed=99), counts(None, None, model=name)).decision == "allow"
    (hit,) = ruled(guard, counts(100, 100, changed=1), counts(10, 5, removed=5, model=name)).hits
    assert (hit.reached[0].startswith(name), hit.fired_on_unknown) == (True, False)
    assert ruled(guard, counts(100, 100, changed=1)).hits[0].fired_on_unknown


@pytest.mark.parametrize("predicate", [LOSS, f"not: {{{LOSS}}}"])
def test_with_no_counts_on_error_rules(predicate):
    (hit,) = ruled(rule(predicate, on_missing_meta="fail_open")).hits
    assert (hit.decision, hit.fired_on_unknown, hit.how_to_clear[0]) == ("block", True, ways_out.GET_COUNTS)
    assert ruled(rule(predicate, on_error="fail_open")).hits == ()
    assert ruled(rule(predicate, on_error="skip")).skipped == 1


@pytest.mark.parametrize(
    ("data", "said"),
    [
        ("{field: row_ratio, op: lt, value: 1}", "rows_ratio"),
        ("{field: rows_ratio, op: exists, value: 1}", "lt"),
        ("{field: rows_ratio, op: lt}", "value"),
        ("{field: changed_share, op: gt, value: 5%}", "0.1"),
        ("{field: repeated_keys, op: eq, value: true}", "number"),
        ("{field: rows_ratio, op: lt, value: .nan}", "number"),
    ],
)
def test_a_bad_comparison_does_not_load(data, said):
    with pytest.raises(YamlError) as raised:
        loaded(rule(f"data: {data}"))
    assert said in " ".join(f"{each.message} {each.instead}" for each in raised.value.findings)


@pytest.mark.parametrize(
    ("one_rule", "traps"),
    [
        (rule(LOSS), ["blocks-new-models"]),
        (rule(f"all: [{{change: {{field: breaking, op: is_true}}}}, {{{LOSS}}}]"), ["blocks-new-models"]),
        (rule(f"all: [{{change: {{field: kind, op: not_in, value: [added, removed]}}}}, {{{LOSS}}}]"), []),
        (rule(LOSS, on_error="fail_open"), []),
        (rule(LOSS, "warn"), []),
        (rule(f"reach: {{kind: model, where: {{{LOSS}}}}}"), []),
        (rule(f"reach: {{kind: exposure, where: {{{LOSS}}}}}"), ["always-unknown"]),
        (rule("data: {field: changed_share, op: gt, value: 5}", "warn"), ["out-of-range"]),
        (rule("data: {field: repeated_keys, op: ge, value: 0}", "warn"), ["out-of-range"]),
        (rule("data: {field: repeated_keys, op: gt, value: 0}", "warn"), []),
        (rule("data: {field: changed_share, op: eq, value: 0.5}", "warn"), []),
    ],
)
def test_traps(one_rule, traps):
    assert [each.rule for each in traps_in(*loaded(one_rule), None)] == traps

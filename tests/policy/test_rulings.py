import pytest

from gates.policy import ways_out
from tests.support.policies import PROJECT, rule, ruled
from tests.support.projects import cases

BREAKING = "change: {field: breaking, op: is_true}"
CRITICAL = "reach: {kind: model, where: {meta: {key: critical, op: is_true}}}"
EXEC = "reach: {kind: exposure, where: {meta: {key: audience, op: eq, value: exec}}}"
NO_LABEL = "meta: {key: nowhere, op: eq, value: 1}"
WRONG_TYPE = "change: {field: model, op: gt, value: 1}"
DOUBLED = {"stg_orders": {"sql": "select id, customer_id, status, amount * 2 as amount, note from raw.orders"}}
UNPARSED = {"unparsed": {"sql": "select amount from marts.stg_orders where ("}}


def decision(edit, predicate, action="block", **options):
    return ruled(edit, rule(predicate, action), **options).decision


@pytest.mark.parametrize("case", cases("policy").values(), ids=cases("policy"))
def test_the_shops_cases(case):
    policy = {"version": 1, "rules": case["rules"]} if "rules" in case else None
    ruling = ruled(case["edit"], policy=policy, head_files={case["delete"]: None} if "delete" in case else {})
    assert ruling.decision == case["decision"]
    assert ruling.skipped == case.get("skipped", 0)
    assert list(ruling.build_set) == case.get("build_set", [])


@pytest.mark.parametrize(
    ("predicate", "truth"),
    [
        ("all: []", "true"),
        ("any: []", "false"),
        (f"all: [{{{NO_LABEL}}}, {{any: []}}]", "false"),
        (f"any: [{{{NO_LABEL}}}, {{all: []}}]", "true"),
        (f"not: {{{NO_LABEL}}}", "missing"),
        (f"all: [{{{NO_LABEL}}}, {{{WRONG_TYPE}}}]", "error"),
        (f"any: [{{{WRONG_TYPE}}}, {{{NO_LABEL}}}]", "error"),
        ("change: {field: kind, op: eq, value: logic_changed}", "true"),
        ("change: {field: model, op: matches, value: 'marts\\.stg_.*'}", "true"),
        ("change: {field: model, op: matches, value: stg_orders}", "false"),
        ("config: {key: grants.select, op: not_subset_of, value: [finance]}", "false"),
        ("config: {key: materialized, op: eq, value: table}", "missing"),
        ("reach: {kind: model}", "true"),
        ("reach: {kind: model, min_count: 2}", "false"),
        ("reach: {kind: model, mechanism: [rowset_filter]}", "false"),
        ("reach: {kind: model, mechanism: derived_recompute}", "true"),
        ("reach: {kind: model, where: {meta: {key: nowhere, op: eq, value: 1}}}", "missing"),
        ("reach: {kind: model, min_count: 2, where: {meta: {key: nowhere, op: eq, value: 1}}}", "false"),
        ("reach: {kind: model, where: {meta: {key: tier, op: subset_of, value: [1]}}}", "error"),
        (f"reach: {{kind: model, where: {{{BREAKING}}}}}", "error"),
        ("reach: {kind: column, where: {meta: {key: critical, op: is_true}}}", "false"),
        ("reach: {kind: exposure, where: {meta: {key: type, op: eq, value: dashboard}}}", "true"),
        ("reach: {kind: exposure, where: {meta: {key: name, op: eq, value: board}}}", "true"),
        ("reach: {kind: exposure, where: {meta: {key: owner, op: eq, value: finance}}}", "missing"),
        ("structural: {fact: touches_exposure}", "true"),
        ("structural: {fact: reaches_anything}", "true"),
        ("structural: {fact: provable_test_break}", "false"),
        ("inferred_meta: {key: pii, op: is_true}", "missing"),
    ],
)
def test_the_truth_of_a_predicate(predicate, truth):
    # Each unknown is told apart by how it is settled.
    ruling = ruled("amount_doubled", rule(predicate), defaults={"on_missing_meta": "skip"})
    found = "missing" if ruling.skipped else "false"
    if ruling.hits:
        found = "error" if ruling.hits[0].fired_on_unknown else "true"
    assert found == truth


def test_a_rules_own_setting_outranks_the_default():
    assert ruled("amount_doubled", rule(WRONG_TYPE, on_error="fail_open")).decision == "allow"
    assert ruled("amount_doubled", rule(WRONG_TYPE, on_missing_meta="fail_open")).decision == "block"
    closed = rule(NO_LABEL, on_missing_meta="fail_closed")
    assert ruled("amount_doubled", closed, defaults={"on_missing_meta": "skip"}).decision == "block"


def test_a_model_is_not_in_its_own_reach():
    assert decision("total_doubled", CRITICAL) == "allow"
    assert decision("total_doubled", "meta: {key: critical, op: is_true}") == "block"


def test_a_columns_label_outranks_its_models():
    columns = {"customer_id": "integer", "total": {"type": "decimal", "meta": {"critical": False}}}
    models = {"revenue": PROJECT["models"]["revenue"] | {"columns": columns}}
    assert decision("total_doubled", "meta: {key: critical, op: is_true}", models=models) == "allow"


def test_a_label_is_inferred_from_upstream_until_a_column_has_its_own():
    personal = "inferred_meta: {key: pii, op: is_true}"
    edit = {"contacts": {"sql": "select id, lower(email) as email from marts.stg_customers"}}
    assert decision(edit, personal, "warn") == "warn"
    columns = {"id": "integer", "email": {"type": "text", "meta": {"pii": False}}, "country": "text"}
    cleared = {"stg_customers": PROJECT["models"]["stg_customers"] | {"columns": columns}}
    assert decision(edit, personal, models=cleared) == "allow"
    assert decision("email_trimmed", f"reach: {{kind: column, where: {{{personal}}}}}", "warn") == "warn"


@pytest.mark.parametrize("email", ["'gone' as email", "country as contact"])
def test_a_column_that_stops_holding_personal_data_is_judged_by_what_it_held(email):
    edit = {"contacts": {"sql": f"select id, {email} from marts.stg_customers"}}
    assert decision(edit, "inferred_meta: {key: pii, op: is_true}", "warn") == "warn"


def test_a_label_added_with_the_edit_counts():
    edit = {
        "stg_customers": {"sql": "select id, email, lower(country) as country from raw.customers", "meta": {"a": 1}}
    }
    assert decision(edit, "meta: {key: a, op: is_true}") == "block"


def test_a_missing_label_cannot_be_supplied_with_the_edit():
    edit = {**DOUBLED, "revenue": {"meta": {"nowhere": 2}}}
    assert decision(edit, f"reach: {{kind: model, where: {{{NO_LABEL}}}}}") == "block"


def test_a_new_object_has_only_its_own_labels():
    edit = {"fresh": {"sql": "select id from raw.orders", "meta": {"tier": 3}}}
    assert decision(edit, "meta: {key: tier, op: lt, value: 2}") == "allow"
    assert decision(edit, "meta: {key: tier, op: gt, value: 2}", "warn") == "warn"


def test_a_removed_model_keeps_its_labels():
    assert (
        decision({"revenue": None}, "meta: {key: critical, op: is_true}", "warn", files={"exposures.yml": None})
        == "warn"
    )


def test_an_exposure_counts_with_what_it_depended_on():
    moved = {"name": "board", "type": "dashboard", "depends_on": ["marts.contacts"], "meta": {"audience": "exec"}}
    head_files = {"exposures.yml": {"exposures": [moved]}}
    assert decision("amount_doubled", EXEC, head_files=head_files) == "block"
    assert decision("email_trimmed", EXEC, head_files=head_files) == "block"
    assert decision("email_trimmed", EXEC) == "allow"


def test_unresolved_lineage_is_an_error_and_never_nothing():
    guard = rule("reach: {kind: model, where: {meta: {key: secret, op: is_true}}}", on_missing_meta="fail_open")
    (hit,) = ruled("amount_doubled", guard, models=UNPARSED).hits
    assert (hit.decision, hit.fired_on_unknown) == ("block", True)
    assert ruled("amount_doubled", guard | {"on_error": "fail_open"}, models=UNPARSED).decision == "allow"


def test_an_aggregate_rule_is_tried_once_and_any_change_may_meet_each_leaf():
    edit = {"stg_orders": {"sql": "select id, customer_id, status, amount * 2 as amount, 1 as one from raw.orders"}}
    both = "all: [{change: {field: kind, op: eq, value: added}}, {change: {field: kind, op: eq, value: removed}}]"
    assert decision(edit, both) == "allow"
    (hit,) = ruled(edit, rule(both, scope="aggregate")).hits
    assert (hit.decision, hit.model) == ("block", None)
    anything = rule("change: {field: model, op: exists}", scope="aggregate")
    assert ruled("reformatted", anything).decision == "allow"


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select id, lower(email) as email from marts.stg_customers", [("builtin:on_meaning_changed", "warn")]),
        ("select id, email from marts.stg_customers order by 1", [("builtin:on_indeterminate", "block")] * 2),
        ("select id, length(email) as email from marts.stg_customers", [("builtin:on_indeterminate", "block")]),
        ("select id from marts.stg_customers", []),
        ("select c.id, c.email from marts.stg_customers c", []),
    ],
)
def test_the_defaults_rule_by_meaning(sql, expected):
    ruling = ruled({"contacts": {"sql": sql}}, defaults={"on_meaning_changed": "warn", "on_indeterminate": "block"})
    assert [(hit.rule, hit.decision) for hit in ruling.hits] == expected


def test_a_hit_has_its_paths_and_the_ways_out_that_fit():
    (hit,) = ruled("amount_doubled", rule(CRITICAL, description="Why.")).hits
    assert (hit.model, hit.column, hit.reached, hit.description) == (
        "marts.stg_orders",
        "amount",
        ("marts.revenue",),
        "Why.",
    )
    assert [step.name for step in hit.paths[0]] == ["marts.stg_orders", "marts.revenue"]
    assert {ways_out.CUT_THE_PATH, ways_out.UNDO} < set(hit.how_to_clear)
    assert ways_out.SUIT_READERS not in hit.how_to_clear

    (own,) = ruled("note_changed", rule(BREAKING)).hits
    assert ways_out.CUT_THE_PATH not in own.how_to_clear


def test_a_provable_break_is_a_hit_under_any_policy():
    ruling = ruled("amount_dropped", rule("structural: {fact: provable_test_break}", "warn"))
    assert [(hit.rule, hit.decision) for hit in ruling.hits] == [("builtin:provable_break", "block"), ("r", "warn")]
    assert ruling.hits[0].how_to_clear[0] == ways_out.SUIT_READERS
    assert ruled("amount_renamed_everywhere", policy=None).decision == "allow"


def test_actions_fill_sets_and_notifications_without_deciding():
    actions = [
        {"type": "add-to-build-set"},
        {"type": "add-to-test-set", "include": "both", "mechanism": ["rowset_filter"]},
        {
            "type": "notify",
            "channel": "slack",
            "target": "#data",
            "message": "{rule.id} {change.model}.{change.column} {reach.count} {other}",
        },
    ]
    ruling = ruled("amount_doubled", rule(CRITICAL, actions))
    assert (ruling.decision, ruling.build_set, ruling.test_set) == ("allow", ("marts.revenue",), ("marts.stg_orders",))
    (notice,) = ruling.notifications
    assert (notice.target, notice.message) == ("#data", "r marts.stg_orders.amount 1 {other}")
    assert notice.models == ("marts.stg_orders",)


BROKEN = "version: 1\nrules: [{id: r}]\n"
LENIENT = "version: 1\n"
STRICT = {"version": 1, "rules": [rule(BREAKING)]}


@pytest.mark.parametrize(
    ("base", "head", "expected", "faulty"),
    [
        (LENIENT, BROKEN, "block", True),
        (None, BROKEN, "block", True),
        (BROKEN, BROKEN, "block", True),
        (BROKEN, None, "block", True),
        (BROKEN, LENIENT, "allow", False),
        (BROKEN, STRICT, "block", False),
        (STRICT, LENIENT, "block", False),
        (LENIENT, STRICT, "allow", False),
    ],
)
def test_the_targets_policy_rules_unless_the_change_mends_it(base, head, expected, faulty):
    ruling = ruled("note_changed", policy=base, head_files={"policy.yml": head})
    assert (ruling.decision, bool(ruling.faults)) == (expected, faulty)

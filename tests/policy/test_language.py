import pytest

from gates.policy.operators import Absent, compare, look_up
from gates.policy.reader import read_policy
from gates.policy.starter import starter_policy
from gates.policy.traps import traps_in
from gates.project.model import PolicyFile
from gates.project.yaml_file import YamlError
from tests.support.policies import EVERY_KEY, PROJECT
from tests.support.projects import shop_project

LABELLED = shop_project(PROJECT["models"], {"exposures.yml": {"exposures": PROJECT["exposures"]}})


def load(text):
    return read_policy(PolicyFile("policy.yml", text.encode()))


def one_rule(predicate, action="{type: block}"):
    return f"version: 1\nrules:\n  - id: r\n    predicate:\n      {predicate}\n    action: {action}\n"


@pytest.mark.parametrize(
    ("found", "op", "value", "truth"),
    [
        *((Absent.KEY, op, None, "false") for op in ("exists", "is_true", "is_false")),
        (Absent.KEY, "absent", None, "true"),
        *((Absent.KEY, op, [1], "missing") for op in ("eq", "ne", "in", "not_in", "gt", "subset_of", "intersects")),
        (None, "exists", None, "true"),
        (False, "is_false", None, "true"),
        (1, "eq", 1.0, "true"),
        ("1", "ne", 1, "true"),
        ("a", "in", ["a"], "true"),
        ("a", "not_in", ["a"], "false"),
        ("a", "in", "abc", "error"),
        ("gold", "matches", "go", "false"),
        ("gold", "matches", "go.*", "true"),
        (["gold"], "matches", ".*", "error"),
        (2, "gt", 1.5, "true"),
        (2, "le", 1, "false"),
        ("2", "gt", 1, "error"),
        (True, "ge", 1, "error"),
        (float("nan"), "lt", 1, "error"),
        ([1, {"a": 1}], "intersects", [{"a": 1}], "true"),
        ([], "subset_of", [1], "true"),
        ([1, 2], "not_subset_of", [1], "true"),
        ([1], "superset_of", [1, 2], "false"),
        ("a", "subset_of", ["a"], "error"),
        (["a"], "subset_of", "a", "error"),
    ],
)
def test_operators(found, op, value, truth):
    assert compare(found, op, value).value == truth


def test_a_dotted_key_walks_maps():
    assert look_up({"a": {"b": 1}}, "a.b") == 1
    assert look_up({"a.b": 2}, "a.b") == 2
    assert look_up({"a": "b"}, "a.b") is Absent.KEY


def test_every_key_loads():
    policy, _ = load(EVERY_KEY)
    assert (policy.rules[0].decision, len(list(policy.rules[0].predicate.walk()))) == ("warn", 10)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "`version` is missing"),
        ("version: 2", 1, "should be 1"),
        ("version: 1\nrule: []", 2, "nearest known key is `rules`"),
        ("version: 1\ndefaults:\n  on_error: open", 3, "fail_open"),
        ("version: 1\nversion: 1", 2, "repeated"),
        ("version: 1\nrules: [", 2, "not valid YAML"),
        (one_rule("metta: {key: a, op: exists}"), 5, "nearest known key is `meta`"),
        (one_rule("meta: {key: a, op: is_ture}"), 5, "is_true"),
        (one_rule("meta: {key: a, op: eq}"), 5, "needs a `value`"),
        (one_rule("meta: {key: a, op: matches, value: '('}"), 5, "not a regular expression"),
        (one_rule("meta: {key: a, op: matches, value: 'a{99999999999}'}"), 5, "not a regular expression"),
        (one_rule("change: {field: kind, op: in, value: [added, removd]}"), 5, "nearest value is `removed`"),
        (one_rule("change: {field: breaking, op: eq, value: 'true'}"), 5, "never"),
        (one_rule("reach: {kind: model, min_count: 0}"), 5, "greater than or equal to 1"),
        (one_rule("reach: {kind: model, mechanism: [filter]}"), 5, "rowset_filter"),
        (one_rule("{all: [], any: []}"), 5, "has `all` and `any`"),
        (one_rule("all:"), 5, "needs one of these keys"),
        (one_rule("all: []", "{type: blok}"), 6, "block"),
        (one_rule("all: []", "\n      type: block\n      priority: 1"), 8, "Unknown key `priority`"),
        (one_rule("all: []", "block"), 6, "should be a list"),
    ],
)
def test_a_typo_is_an_error_at_its_line(text, line, words):
    with pytest.raises(YamlError) as raised:
        load(text)
    (finding,) = raised.value.findings
    assert words in finding.message
    assert finding.line == line


MEANING = "change: {field: semantic, op: eq, value: meaning_changed}"


@pytest.mark.parametrize(
    ("text", "traps"),
    [
        (one_rule(MEANING), ["indeterminate-passes"]),
        (one_rule(MEANING, "{type: warn}"), []),
        (one_rule("change: {field: semantic, op: in, value: [meaning_changed, indeterminate]}"), []),
        ("version: 1\ndefaults: {on_meaning_changed: block}", ["indeterminate-passes"]),
        (one_rule("meta: {key: critcal, op: is_true}"), ["unused-label"]),
        (one_rule("meta: {key: pii, op: is_true}"), []),
        (one_rule("reach: {kind: model, where: {meta: {key: pii, op: is_true}}}"), ["unused-label"]),
        (one_rule("reach: {kind: exposure, where: {meta: {key: audience, op: eq, value: exec}}}"), []),
        (one_rule("inferred_meta: {key: critical, op: is_true}"), ["unused-label"]),
        (one_rule("meta: {key: tier, op: in, value: 1}"), ["always-unknown"]),
        (one_rule("meta: {key: critical, op: is_true, value: false}"), ["ignored-value"]),
        (one_rule("reach: {kind: model, where: {structural: {fact: reaches_anything}}}"), ["always-unknown"]),
        (one_rule("all: []", "[]"), ["no-action"]),
        (one_rule("all: []", "{type: notify, message: '{change.table}'}"), ["unknown-placeholder"]),
    ],
)
def test_traps(text, traps):
    assert [finding.rule for finding in traps_in(*load(text), LABELLED)] == traps


@pytest.mark.parametrize(("project", "rules"), [(LABELLED, 3), (shop_project(files={"catalog/raw.yml": None}), 1)])
def test_the_starter_guards_only_labels_that_are_in_use(project, rules):
    policy, file = load(starter_policy(project))
    assert len(policy.rules) == rules
    assert traps_in(policy, file, project) == ()

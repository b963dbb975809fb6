"""Rules that load, but are unlikely to do what their author meant."""

from collections.abc import Iterator

from gates.policy.carried import carried
from gates.policy.data_traps import data_traps
from gates.policy.language import PLACEHOLDER, PLACEHOLDERS, LabelTest, Policy, Predicate, Rule, Test
from gates.policy.operators import PRESENCE, Absent, look_up, suits
from gates.project.model import Project
from gates.project.yaml_file import KeyPath, YamlFile
from gates.report.finding import Finding

# The place, the rule's name, the message, and what to write instead.
Trap = tuple[KeyPath, str, str, str]

_GATE_ON_BREAKING = "Gate on `change: {field: breaking, op: is_true}`."
# An exposure or a dashboard has these without a label.
_EXPOSURE_FIELDS = ("name", "type", "owner", "url", "source")


def traps_in(policy: Policy, file: YamlFile, project: Project | None) -> tuple[Finding, ...]:
    """With no project, labels are not checked."""
    traps: list[Trap] = []
    if policy.defaults.on_meaning_changed == "block" and policy.defaults.on_indeterminate is None:
        message = "This blocks `meaning_changed`, and lets `indeterminate` through."
        traps.append(
            (("defaults", "on_meaning_changed"), "indeterminate-passes", message, "Set `on_indeterminate` too.")
        )
    ids = set()
    for index, rule in enumerate(policy.rules):
        if rule.id in ids:
            message = "Another rule has this id, so their hits cannot be told apart."
            traps.append((("rules", index, "id"), "repeated-id", message, "Give it an id of its own."))
        ids.add(rule.id)
        found = (*_in_predicate(rule, project), *data_traps(rule, policy.defaults), *_in_actions(rule))
        for path, name, message, instead in found:
            traps.append((("rules", index, *path), name, message, instead))
    return tuple(file.finding(path, message, instead, rule=name) for path, name, message, instead in traps)


def _in_predicate(rule: Rule, project: Project | None) -> Iterator[Trap]:
    leaves = list(rule.predicate.walk(("predicate",)))
    semantics = {value for _, leaf in leaves for value in _semantics(leaf)}
    # What each predicate under a `where` is asked of.
    kinds = {
        id(inner): leaf.reach.kind for _, leaf in leaves if leaf.reach for _, inner in leaf.walk() if inner is not leaf
    }
    for path, leaf in leaves:
        kind = kinds.get(id(leaf))
        if rule.decision == "block" and "meaning_changed" in _semantics(leaf) and "indeterminate" not in semantics:
            message = (
                "A block on `meaning_changed` lets `indeterminate` through, and added, removed and retyped columns."
            )
            yield (*path, "change"), "indeterminate-passes", message, _GATE_ON_BREAKING
        if kind and (leaf.change or leaf.reach or leaf.structural):
            message = "This says nothing of a reached object, so it is always unknown."
            yield path, "always-unknown", message, "Move it out of `where`."
        for key in ("change", "meta", "inferred_meta", "config"):
            if test := getattr(leaf, key):
                yield from _in_test(test, (*path, key))
        for key, test in (("meta", leaf.meta), ("inferred_meta", leaf.inferred_meta)):
            if test and project:
                yield from _uncarried(test, (*path, key, "key"), project, "column" if key != "meta" else kind)


def _semantics(leaf: Predicate) -> list[str]:
    test = leaf.change
    if test is None or test.field != "semantic" or test.op not in ("eq", "in"):
        return []
    return test.value if isinstance(test.value, list) else [test.value]


def _in_test(test: Test, path: KeyPath) -> Iterator[Trap]:
    if test.op in PRESENCE and test.value is not None:
        yield (*path, "value"), "ignored-value", f"`{test.op}` ignores its value.", "Remove it, or use `eq`."
    elif not suits(test.op, test.value):
        wanted = "a number" if suits(test.op, 0) else "a list"
        message = f"`{test.op}` wants {wanted}, so this is always unknown."
        yield (*path, "value"), "always-unknown", message, f"Write {wanted}."


def _uncarried(test: LabelTest, path: KeyPath, project: Project, kind: str | None) -> Iterator[Trap]:
    if test.op == "absent" or (kind == "exposure" and test.key in _EXPOSURE_FIELDS):
        return
    kinds = [kind] if kind else ["model", "column"]
    found = (look_up(labels, test.key) for each in kinds for labels in carried(project, each))
    if not any(value is not Absent.KEY and (value or test.op != "is_true") for value in found):
        effect = "this guards nothing" if test.op in PRESENCE else "this is always unknown"
        message = f"No {' or '.join(kinds)} carries the label `{test.key}`, so {effect}."
        yield path, "unused-label", message, "Check its spelling, or set it in the `meta` of what it should guard."


def _in_actions(rule: Rule) -> Iterator[Trap]:
    if not rule.action:
        yield ("action",), "no-action", "This rule has no action, so it does nothing.", "Add `{type: warn}`."
    for index, action in enumerate(rule.action):
        for name in PLACEHOLDER.findall(action.message or ""):
            if name not in PLACEHOLDERS:
                instead = f"Use one of {', '.join(f'{{{each}}}' for each in PLACEHOLDERS)}."
                yield ("action", index, "message"), "unknown-placeholder", f"`{{{name}}}` is not filled in.", instead

"""Rules on `data` that load, but are unlikely to do what their author meant."""

import math
from collections.abc import Iterator

from gates.policy.counts import Figure
from gates.policy.language import DataComparison, Defaults, Predicate, Rule
from gates.policy.operators import compare
from gates.policy.truth import Truth, all_of, any_of
from gates.project.yaml_file import KeyPath

_HIGHEST: dict[Figure, float] = {"rows_ratio": math.inf, "changed_share": 1, "repeated_keys": math.inf}
_SCALE: dict[Figure, str] = {
    "rows_ratio": "It is the rows after over the rows before: 0.9 is a tenth fewer.",
    "changed_share": "It runs from 0 to 1: write 5% as 0.05.",
    "repeated_keys": "It is a count: `op: gt, value: 0` finds any.",
}
_EXEMPT = "Put it under `all` with `change: {field: kind, op: not_in, value: [added, removed]}`."


def data_traps(rule: Rule, defaults: Defaults) -> Iterator[tuple[KeyPath, str, str, str]]:
    leaves = list(rule.predicate.walk(("predicate",)))
    kinds = {id(inner): leaf.reach.kind for _, leaf in leaves if leaf.reach for _, inner in leaf.walk()}
    closed = rule.decision == "block" and (rule.on_error or defaults.on_error) == "fail_closed"
    blocks_new = closed and _on_new_model(rule.predicate) is Truth.NO_DATA
    for path, leaf in leaves:
        if leaf.data is None:
            continue
        if kinds.get(id(leaf)) == "exposure":
            yield path, "always-unknown", "An exposure has no rows, so this is always unknown.", "Use `kind: model`."
        if truth := _always(leaf.data):
            message = f"Whatever `{leaf.data.field}` is, this is {truth.value}."
            yield (*path, "data", "value"), "out-of-range", message, _SCALE[leaf.data.field]
        if blocks_new and id(leaf) not in kinds:
            blocks_new = False
            yield (*path, "data"), "blocks-new-models", "A new model has no counts, so this blocks every one.", _EXEMPT


def _always(test: DataComparison) -> Truth | None:
    highest = _HIGHEST[test.field]
    truths = {compare(each, test.op, test.value) for each in (0, min(max(test.value, 0), highest), highest)}
    return truths.pop() if len(truths) == 1 else None


def _on_new_model(predicate: Predicate) -> Truth:
    """MISSING stands for whatever depends on the project."""
    if predicate.all_ is not None:
        truths = [_on_new_model(each) for each in predicate.all_]
        return Truth.MISSING if Truth.MISSING in truths and Truth.FALSE not in truths else all_of(truths)
    if predicate.any_ is not None:
        return any_of(map(_on_new_model, predicate.any_))
    if predicate.not_:
        return _on_new_model(predicate.not_).negated()
    if (test := predicate.change) and test.field in ("kind", "breaking"):
        return compare("added" if test.field == "kind" else True, test.op, test.value)
    return Truth.NO_DATA if predicate.data else Truth.MISSING

"""A small labelled project, edits of it, and what a policy rules on them."""

import yaml

from gates.impact.assess import assess
from gates.policy.engine import rule_on
from gates.project.proposal import Request
from gates.project.propose import read_proposal
from tests.support.projects import cases, shop_tree

PROJECT = cases("shop")

EVERY_KEY = """\
version: 1
defaults: {on_missing_meta: skip, on_error: fail_open, on_meaning_changed: warn, on_indeterminate: block}
rules:
  - id: all-of-it
    description: Every key.
    scope: aggregate
    on_missing_meta: fail_closed
    on_error: null
    predicate:
      any:
        - change: {field: kind, op: in, value: [removed, logic_changed]}
        - not: {meta: {key: a.b, op: matches, value: 'x.*'}}
        - all: [{inferred_meta: {key: pii, op: is_true}}, {config: {key: tags, op: intersects, value: [a]}}]
        - reach: {kind: model, mechanism: [rowset_filter], min_count: 1, where: {meta: {key: tier, op: le, value: 1}}}
        - structural: {fact: provable_test_break}
    action:
      - {type: warn}
      - {type: add-to-test-set, include: both, mechanism: [derived_recompute]}
      - {type: notify, channel: slack, target: '#data', message: '{rule.id}: {change.model} reaches {reach.count}'}
"""


def models_after(edit, models=None):
    """`edit` is the name of one of the shop's, or keys by model. None removes a model."""
    edit = PROJECT["edits"][edit] if isinstance(edit, str) else edit
    models = PROJECT["models"] | (models or {})
    return {name: models.get(name, {}) | edit.get(name, {}) for name in models | edit if edit.get(name, {}) is not None}


def proposal_of(edit, policy=None, *, models=None, files=None, head_files=None, **request):
    files = {"exposures.yml": {"exposures": PROJECT["exposures"]}, "policy.yml": policy, **(files or {})}
    base, head = (
        shop_tree(models_after({}, models), files),
        shop_tree(models_after(edit, models), files | (head_files or {})),
    )
    return read_proposal(Request(head, base, **request))


def ruled(edit, *rules, defaults=None, **options):
    policy = {"version": 1, "defaults": defaults or {}, "rules": list(rules)}
    proposal = proposal_of(edit, options.pop("policy", policy), **options)
    return rule_on(proposal, assess(proposal))


def rule(predicate, action="block", **keys):
    """`predicate` is YAML."""
    actions = {"type": action} if isinstance(action, str) else action
    return {"id": "r", "predicate": yaml.safe_load(predicate), "action": actions, **keys}

"""A first policy. A guard is switched on only if something carries its label."""

from gates.policy.carried import carried
from gates.project.model import Project

_OPENING = """\
# A rule is tried on each breaking change. A provable break blocks even with no rule.
# `rl policy validate` checks this file, and `rl policy test --last 20` replays history under it.
version: 1
defaults:
  on_missing_meta: fail_closed
  on_error: fail_closed
rules:
  - id: mind-exposures
    description: A dashboard or another exposure reads this.
    predicate:
      structural: {fact: touches_exposure}
    action: {type: warn}
"""
_CRITICAL = """\
- id: guard-critical
  description: A critical model must not change its meaning.
  predicate:
    any:  # a model is not in its own reach, so ask both
      - meta: {key: critical, op: is_true}
      - reach: {kind: model, where: {meta: {key: critical, op: is_true}}}
  action: {type: block}
"""
_PERSONAL = """\
- id: mind-personal-data
  description: This column holds personal data, or is made of some.
  predicate:
    inferred_meta: {key: pii, op: is_true}
  action: {type: warn}
"""


def starter_policy(project: Project) -> str:
    text = _OPENING
    for rule, kind, flag in ((_CRITICAL, "model", "critical"), (_PERSONAL, "column", "pii")):
        lines = rule.splitlines(keepends=True)
        if not any(labels.get(flag) for labels in carried(project, kind)):
            lines = [f"# {line}" for line in (f"For when a {kind} has `meta: {{{flag}: true}}`:\n", *lines)]
        text += "\n" + "".join(f"  {line}" for line in lines)
    return text

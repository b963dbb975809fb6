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

  # For when a model has `meta: {critical: true}`:
  # - id: guard-critical
  #   description: A critical model must not change its meaning.
  #   predicate:
  #     any:  # a model is not in its own reach, so ask both
  #       - meta: {key: critical, op: is_true}
  #       - reach: {kind: model, where: {meta: {key: critical, op: is_true}}}
  #   action: {type: block}

  # For when a column has `meta: {pii: true}`:
  # - id: mind-personal-data
  #   description: This column holds personal data, or is made of some.
  #   predicate:
  #     inferred_meta: {key: pii, op: is_true}
  #   action: {type: warn}

version: 1
rules:
  - id: guard-critical
    description: Figures that the board relies on must not change their meaning.
    predicate:
      all:
        - change: {field: breaking, op: is_true}
        - any:
            - meta: {key: critical, op: is_true}
            - reach: {kind: model, where: {meta: {key: critical, op: is_true}}}
    action:
      - {type: block}
      - {type: add-to-build-set, include: both}
  - id: mind-exposures
    description: Something outside the warehouse reads this.
    predicate:
      structural: {fact: touches_exposure}
    action: {type: warn}

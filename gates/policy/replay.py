"""What a policy would have ruled on past changes, counted for each rule."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gates.policy.language import Policy
from gates.report.ruling import Decision, Ruling


@dataclass(frozen=True)
class Replayed:
    commit: str
    subject: str
    # None where nothing could be decided; `reason` then says why.
    decision: Decision | None
    rules: tuple[str, ...] = ()
    reason: str | None = None


@dataclass(frozen=True)
class RuleCount:
    rule: str
    decision: Decision
    commits: int
    hits: int
    fired_on_unknown: int


@dataclass(frozen=True)
class Replay:
    commits: tuple[Replayed, ...]
    rules: tuple[RuleCount, ...]
    # How many commits had each decision; `undecided` for none.
    decisions: dict[str, int]
    skipped: int
    schema_version: int = 1


def tally(policy: Policy, rulings: Sequence[tuple[Replayed, Ruling]]) -> Replay:
    """A rule that never fired is listed too: that is worth knowing."""
    hits = [(replayed.commit, hit) for replayed, ruling in rulings for hit in ruling.hits]
    rules = [(rule.id, rule.decision) for rule in policy.rules] + [(hit.rule, hit.decision) for _, hit in hits]
    counts = []
    for rule, decision in dict.fromkeys(rules):
        own = [(commit, hit) for commit, hit in hits if (hit.rule, hit.decision) == (rule, decision)]
        on_unknown = sum(hit.fired_on_unknown for _, hit in own)
        counts.append(RuleCount(rule, decision, len({commit for commit, _ in own}), len(own), on_unknown))
    decided = Counter(replayed.decision or "undecided" for replayed, _ in rulings)
    return Replay(
        tuple(replayed for replayed, _ in rulings),
        tuple(counts),
        {decision: decided[decision] for decision in ("block", "warn", "allow", "undecided")},
        sum(ruling.skipped for _, ruling in rulings),
    )

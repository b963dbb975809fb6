"""The ruling on a change: every rule, under the labels of both sides."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from gates.impact.assess import Assessment
from gates.policy.counts import RulingOnData
from gates.policy.labels import SideLabels, is_dashboard
from gates.policy.language import PLACEHOLDER, Action, Defaults, Policy, Rule
from gates.policy.predicates import Found, Match, PredicateEvaluator, reached_by
from gates.policy.reader import policy_in_force
from gates.policy.truth import Truth
from gates.policy.ways_out import ways_out, ways_out_of_counts
from gates.project.proposal import Proposal
from gates.report.evidence import BeforeAfter
from gates.report.finding import Finding
from gates.report.impact import Change
from gates.report.reach import Paths, objects_in
from gates.report.ruling import SEVERITY, Decision, Hit, Notification, Ruling
from gates.sandbox.budget import budget

PROVABLE_BREAK = "builtin:provable_break"
# A `matches` pattern can take exponential time.
MAX_SECONDS = 60


@dataclass(frozen=True)
class _Firing:
    rule: Rule
    # None for an aggregate rule.
    subject: Change | None
    changes: Sequence[Change]
    outcome: Match


def rule_on(proposal: Proposal, assessment: Assessment, counts: Sequence[BeforeAfter] = ()) -> Ruling:
    """Raises `BudgetSpent` rather than rule on less than the whole policy."""
    policy, faults = policy_in_force(proposal.base.policy, proposal.head.policy)
    breaking = [change for change in assessment.impact.changes if change.breaking]
    firings: list[_Firing] = []
    hits = list(_break_hits(breaking, assessment))
    skipped = 0
    if policy:
        with budget(f"policy {hashlib.sha256(repr(policy).encode()).hexdigest()}", MAX_SECONDS):
            firings, skipped = _try_rules(policy, breaking, proposal, assessment, counts)
        hits += [_hit(firing, assessment, counts) for firing in firings]
        hits += _default_hits(policy.defaults, breaking)
    buildable = {*proposal.head.models, *proposal.head.tables}
    notifications = (_notification(firing, action) for firing, action in _actions(firings, "notify"))
    reads_data = policy and breaking and any(rule.reads_data for rule in policy.rules)
    return (RulingOnData if reads_data else Ruling)(
        decision="block" if faults else _severest(hit.decision for hit in hits),
        hits=tuple(sorted(hits, key=lambda hit: -SEVERITY.index(hit.decision))),
        skipped=skipped,
        build_set=tuple(sorted(_selected(firings, "add-to-build-set") & buildable)),
        test_set=tuple(sorted(_selected(firings, "add-to-test-set") & buildable)),
        notifications=tuple(dict.fromkeys(notifications)),
        faults=faults,
        on_unchecked=policy.defaults.on_unchecked if policy else Ruling.on_unchecked,
    )


def _try_rules(
    policy: Policy, breaking: list[Change], proposal: Proposal, assessment: Assessment, counts: Sequence[BeforeAfter]
) -> tuple[list[_Firing], int]:
    trials = [
        PredicateEvaluator(SideLabels(proposal, assessment, side), assessment, counts) for side in ("base", "head")
    ]
    firings, skipped = [], 0
    for rule in policy.rules:
        subjects: Sequence[Change | None] = [None] if rule.scope == "aggregate" else breaking
        for subject in subjects:
            changes = [subject] if subject else breaking
            outcomes = [trial.on(rule.predicate, changes) for trial in trials]
            settled = [_settle(rule, policy.defaults, outcome.truth) for outcome in outcomes]
            if fired := [outcome for outcome, how in zip(outcomes, settled, strict=True) if how == "fire"]:
                outcome = _severer(fired)
                firings.append(_Firing(rule, subject, outcome.changes or changes, outcome))
            elif "skip" in settled:
                skipped += 1
    return firings, skipped


def _settle(rule: Rule, defaults: Defaults, truth: Truth) -> str:
    """Once for the whole rule, so that `not` cannot turn an unknown into a match."""
    if not truth.unknown:
        return "fire" if truth is Truth.TRUE else "pass"
    if truth is not Truth.MISSING:
        mode = rule.on_error or defaults.on_error
    else:
        mode = rule.on_missing_meta or defaults.on_missing_meta
    return "skip" if mode == "skip" else "fire" if mode == "fail_closed" and rule.decision == "block" else "pass"


def _severer(fired: list[Match]) -> Match:
    """A proven match outranks an unknown. Of two alike, what either found counts."""
    best = [outcome for outcome in fired if outcome.truth is Truth.TRUE] or fired
    first, last = best[0], best[-1]
    changes = {id(change): change for change in first.changes + last.changes}
    met, doubtful = first.met + last.met, first.doubtful + last.doubtful
    return Match(first.truth, met, doubtful, tuple(changes.values()), first.on_labels or last.on_labels)


def _hit(firing: _Firing, assessment: Assessment, counts: Sequence[BeforeAfter]) -> Hit:
    rule, subject, outcome = firing.rule, firing.subject, firing.outcome
    found = _distinct(outcome.met + outcome.doubtful)
    reached = [each for each, _, _ in found]
    snapshot, exposures = assessment.impact.metabase, assessment.exposures("head")
    exposed = (exposures.get(each.name) for each in reached if each.kind == "exposure")
    breaks = any(map(assessment.breaks_of, firing.changes))
    ways = ways_out(firing.changes, outcome.truth, reaches=bool(reached), breaks=breaks)
    if rule.reads_data and not outcome.truth.unknown:
        ways = (*ways_out_of_counts(sampled=not all(each.whole for each in counts)), *ways)
    return Hit(
        rule=rule.id,
        decision=rule.decision,
        model=subject.model if subject else None,
        column=subject.column if subject else None,
        reached=tuple(hop.name for _, hop, _ in found),
        fired_on_unknown=outcome.truth.unknown,
        stale=bool(snapshot and snapshot.stale and any(each and is_dashboard(each) for each in exposed)),
        precision="table" if any(each.precision == "table" for each in reached) else "column",
        how_to_clear=() if rule.decision == "allow" else ways,
        description=rule.description or "",
        paths=Paths.of((reach, hop) for _, hop, reach in found) if found else (),
        on_labels=outcome.on_labels,
    )


def _break_hits(breaking: list[Change], assessment: Assessment) -> Iterator[Hit]:
    explained: set[Finding] = set()
    for change in [*breaking, None]:
        breaks = assessment.breaks_of(change) if change else set(assessment.impact.breaks) - explained
        if breaks:
            explained.update(breaks)
            yield Hit(
                rule=PROVABLE_BREAK,
                decision="block",
                model=change.model if change else None,
                column=change.column if change else None,
                how_to_clear=ways_out([change] if change else [], Truth.TRUE, reaches=False, breaks=True),
                description="Something that depends on this would no longer resolve. That blocks under any policy.",
            )


def _default_hits(defaults: Defaults, breaking: list[Change]) -> Iterator[Hit]:
    settings = {"meaning_changed": defaults.on_meaning_changed, "indeterminate": defaults.on_indeterminate}
    for change in breaking:
        # An edit that changes a column's type as well as its values must not slip past both settings.
        semantics = list(settings) if change.kind == "type_changed" else [change.semantic] if change.semantic else []
        semantic = max(semantics, key=lambda each: SEVERITY.index(settings[each] or "allow"), default=None)
        if semantic and (decision := settings[semantic] or "allow") != "allow":
            ways = ways_out([change], Truth.TRUE, reaches=False, breaks=False)
            yield Hit(f"builtin:on_{semantic}", decision, change.model, change.column, how_to_clear=ways)


def _actions(firings: list[_Firing], kind: str) -> Iterator[tuple[_Firing, Action]]:
    return ((firing, action) for firing in firings for action in firing.rule.action if action.type == kind)


def _selected(firings: list[_Firing], kind: str) -> set[str]:
    names = set()
    for firing, action in _actions(firings, kind):
        for change in firing.changes:
            if action.include != "reached":
                names.add(change.model)
            if action.include != "subject":
                wanted = (each for each in objects_in(change.reach) if reached_by(each, action.mechanism))
                names.update(each.name for each in wanted if each.kind == "model")
    return names


def _notification(firing: _Firing, action: Action) -> Notification:
    rule, changes = firing.rule, firing.changes
    asks_reach = any(each.reach or each.structural for _, each in rule.predicate.walk())
    everything = (each for change in changes for each in objects_in(change.reach) if each.kind != "column")
    counted = (each for each, _, _ in firing.outcome.met) if asks_reach else everything
    models = tuple(dict.fromkeys(change.model for change in changes))
    values = {
        "change.model": ", ".join(models),
        "change.column": ", ".join(dict.fromkeys(change.column for change in changes)),
        "reach.count": str(len({(each.kind, each.name, each.column) for each in counted})),
        "rule.id": rule.id,
    }
    message = PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), action.message or "")
    return Notification(rule.id, action.channel or "", action.target or "", message, models)


def _distinct(found: Iterable[Found]) -> list[Found]:
    first: dict[tuple[str, str, str | None], Found] = {}
    for each in found:
        first.setdefault((each[0].kind, each[0].name, each[0].column), each)
    return list(first.values())


def _severest(decisions: Iterable[Decision]) -> Decision:
    return max(decisions, key=SEVERITY.index, default="allow")

"""A rule's predicate, tried on changes under one side's labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from gates.impact.assess import Assessment
from gates.policy.counts import figure
from gates.policy.labels import SideLabels, is_dashboard
from gates.policy.language import ChangeTest, LabelTest, Predicate, Reach
from gates.policy.operators import SETS, Absent, compare, look_up
from gates.policy.truth import Truth, all_of, any_of
from gates.report.evidence import BeforeAfter
from gates.report.impact import Change, Mechanism, Reached
from gates.report.reach import Hop
from gates.report.reach import Reach as Graph

# A reached object, with the hop to it and the reach that it was found in.
Found = tuple[Reached, Hop, Graph]


@dataclass(frozen=True)
class Match:
    """A truth, and the objects and changes that it rests on."""

    truth: Truth
    met: tuple[Found, ...] = ()
    # Reached objects of which it is unknown whether they meet `where`.
    doubtful: tuple[Found, ...] = ()
    changes: tuple[Change, ...] = ()
    # A test of a change's own labels is among what it rests on.
    on_labels: bool = False


class PredicateEvaluator:
    def __init__(self, labels: SideLabels, assessment: Assessment, counts: Sequence[BeforeAfter] = ()) -> None:
        self._counts = {each.model: each for each in counts}
        self._labels, self._assessment = labels, assessment
        # Many changes reach the same objects.
        self._met: dict[tuple[int, str, str | None], Truth] = {}

    def on(self, predicate: Predicate, changes: Sequence[Change]) -> Match:
        """Each leaf is true if any of the changes meets it."""
        return _combine(predicate, lambda leaf: _joined(any_of, [self._leaf(leaf, change) for change in changes]))

    def _leaf(self, leaf: Predicate, change: Change) -> Match:
        if leaf.reach:
            outcome = self._reach(leaf.reach, change)
        elif leaf.structural:
            outcome = self._fact(leaf.structural.fact, change)
        elif leaf.change:
            outcome = Match(_on_change(leaf.change, change))
        elif leaf.meta:
            found = look_up(self._labels.column(change.model, change.column), leaf.meta.key)
            if found is Absent.KEY:
                found = look_up(self._labels.model(change.model), leaf.meta.key)
            outcome = Match(_test(leaf.meta, found))
        else:
            outcome = Match(self._inherited(leaf, change.model, change.column))
        return replace(outcome, changes=(change,), on_labels=bool(leaf.meta or leaf.inferred_meta))

    def _inherited(self, leaf: Predicate, model: str | None, column: str | None) -> Truth:
        if leaf.config:
            found = look_up(self._labels.config(model) if model else {}, leaf.config.key)
            return _test(leaf.config, [] if leaf.config.op in SETS and found in (None, Absent.KEY) else found)
        if leaf.inferred_meta:
            if model is None or column is None:
                return Truth.MISSING
            found = self._labels.inferred(model, column, leaf.inferred_meta.key)
            return found if isinstance(found, Truth) else _test(leaf.inferred_meta, found)
        if leaf.data:
            found = figure(self._counts.get(model) if model else None, leaf.data.field)
            return Truth.NO_DATA if found is None else compare(found, leaf.data.op, leaf.data.value)
        # `change`, `reach` and `structural` say nothing of a reached object.
        return Truth.ERROR

    def _meets(self, reached: Reached, where: Predicate | None) -> Truth:
        key = (id(where), reached.name, reached.column)
        if where and key not in self._met:
            self._met[key] = _combine(where, partial(self._where, reached)).truth
        return self._met[key] if where else Truth.TRUE

    def _where(self, reached: Reached, leaf: Predicate) -> Match:
        if not leaf.meta:
            model = None if reached.kind == "exposure" else reached.name
            return Match(self._inherited(leaf, model, reached.column if reached.kind == "column" else None))
        if reached.kind == "column":
            labels = self._labels.column(reached.name, reached.column or "")
        else:
            labels = (self._labels.model if reached.kind == "model" else self._labels.exposure)(reached.name)
        return Match(_test(leaf.meta, look_up(labels, leaf.meta.key)))

    def _reach(self, reach: Reach, change: Change) -> Match:
        objects = {
            (each[0].name, each[0].column): each
            for each in self._reached(change, (reach.kind,))
            if reached_by(each[0], reach.mechanism)
        }
        truths = [(each, self._meets(each[0], reach.where)) for each in objects.values()]
        met = tuple(each for each, truth in truths if truth is Truth.TRUE)
        doubtful = tuple(each for each, truth in truths if truth.unknown)
        if len(met) >= reach.min_count:
            return Match(Truth.TRUE, met)
        if change.reach_unknown or (reach.kind == "exposure" and change.dashboards_unknown):
            return Match(Truth.ERROR, met, doubtful)
        if len(met) + len(doubtful) >= reach.min_count:
            return Match(any_of(truth for _, truth in truths if truth.unknown), met, doubtful)
        return Match(Truth.FALSE)

    def _fact(self, fact: str, change: Change) -> Match:
        if fact == "provable_test_break":
            return Match(Truth.of(self._assessment.breaks_of(change)))
        kinds = ("exposure",) if fact == "touches_exposure" else ("model", "exposure")
        met = tuple(self._reached(change, kinds))
        unknown = change.reach_unknown or change.dashboards_unknown
        return Match(Truth.TRUE if met else Truth.ERROR if unknown else Truth.FALSE, met)

    def _reached(self, change: Change, kinds: Sequence[str]) -> list[Found]:
        """A change's reach has the exposures of both sides; these are the ones that depend on it on this side."""
        graph = change.reach
        if not graph:
            return []
        if not isinstance(graph, Graph):
            raise TypeError("A policy is ruled on an assessment's own changes.")
        found = [(hop.reached, hop, graph) for hop in graph.hops if hop.reached and hop.reached.kind in kinds]
        if "exposure" not in kinds:
            return found
        models = {change.model, *(hop.step.name for hop in graph.hops if not hop.step.is_exposure)}

        def counts(reached: Reached) -> bool:
            exposure = self._labels.exposures.get(reached.name) if reached.kind == "exposure" else None
            return exposure is None or is_dashboard(exposure) or not models.isdisjoint(exposure.depends_on)

        return [each for each in found if counts(each[0])]


def reached_by(reached: Reached, mechanisms: Sequence[Mechanism]) -> bool:
    """With none given, any will do."""
    return not mechanisms or any(each in mechanisms for each in (reached.mechanism, *reached.mechanisms))


def _combine(predicate: Predicate, leaf: Callable[[Predicate], Match]) -> Match:
    if predicate.all_ is not None:
        return _joined(all_of, [_combine(each, leaf) for each in predicate.all_])
    if predicate.any_ is not None:
        return _joined(any_of, [_combine(each, leaf) for each in predicate.any_])
    if predicate.not_ is not None:
        inner = _combine(predicate.not_, leaf)
        return Match(inner.truth.negated(), doubtful=inner.doubtful)
    return leaf(predicate)


def _joined(join: Callable[[list[Truth]], Truth], outcomes: Sequence[Match]) -> Match:
    truth = join([each.truth for each in outcomes])
    if truth is Truth.FALSE:
        return Match(truth)
    bearing = [each for each in outcomes if each.truth is Truth.TRUE or (each.truth.unknown and truth.unknown)]
    return Match(
        truth,
        tuple(reached for each in bearing for reached in each.met),
        tuple(reached for each in bearing for reached in each.doubtful),
        tuple(change for each in bearing for change in each.changes),
        any(each.on_labels for each in bearing),
    )


def _on_change(test: ChangeTest, change: Change) -> Truth:
    found = getattr(change, test.field)
    return compare("indeterminate" if found is None else found, test.op, test.value)


def _test(test: LabelTest, found: Any) -> Truth:
    return compare(found, test.op, test.value)

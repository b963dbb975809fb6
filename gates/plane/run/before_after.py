"""How a model's result moved with the change, in counts."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from gates.plane.compare import results
from gates.plane.compare.comparer import Comparer
from gates.plane.engines.interface import Result
from gates.plane.failure import Failure
from gates.plane.run import tables
from gates.plane.run.result_store import ResultStore
from gates.plane.run.steps import Step
from gates.profiles.functions import EACH_RUN, names_with
from gates.report.evidence import BeforeAfter

# Hints at the clock or at chance. A second run then shows which columns prove nothing.
# A name also counts as part of a longer one, such as a project's own `random_id`.
_UNSTEADY = re.compile(rf"sample|(?<![a-z])({'|'.join(sorted(names_with(*EACH_RUN)))})(?![a-z])", re.IGNORECASE)


def may_vary(sql: str) -> bool:
    return _UNSTEADY.search(sql) is not None


def unsteady_columns(
    step: Step, answer: Result, run_again: Callable[[], Result | Failure], comparer: Comparer
) -> tuple[str, ...]:
    if not (may_vary(step.sql) and isinstance(again := run_again(), Result)):
        return ()
    changed = comparer.attempt(results.changed_columns, answer, again)
    return tuple(answer.rows.column_names) if isinstance(changed, Failure) else changed


class BeforeAfterCounter:
    """Takes old and new results in whichever order they come. New SQL that failed gets no counts."""

    def __init__(self, before: Mapping[Step, Step], shelf: ResultStore, comparer: Comparer) -> None:
        self._before, self._after = before, {old: new for new, old in before.items()}
        self._store, self._comparer = shelf, comparer
        self._old_failures: dict[Step, Failure] = {}
        self._unsteady: dict[Step, tuple[str, ...]] = {}
        self.counts: dict[Step, BeforeAfter] = {}

    def offer(self, step: Step, answer: Result | Failure, run_again: Callable[[], Result | Failure]) -> None:
        if step in self._before and isinstance(answer, Result):
            self._store.put((step, "after"), answer)
            self._unsteady[step] = unsteady_columns(step, answer, run_again, self._comparer)
        if new := self._after.get(step):
            if isinstance(answer, Result):
                self._store.put((new, "before"), answer)
            else:
                self._old_failures[new] = answer
        new = new or step
        if (new, "after") in self._store and ((new, "before") in self._store or new in self._old_failures):
            self.counts[new] = self._count(new)
            self._store.discard((new, "after"))
            self._store.discard((new, "before"))

    def _count(self, step: Step) -> BeforeAfter:
        """Rows are compared on the columns that both sides have: that one came or went is known without running."""
        model, after = step.model.name, self._store.get((step, "after"))
        if failure := self._old_failures.get(step):
            return BeforeAfter(model, rows_after=after.rows.num_rows, error_class=str(failure))
        before = self._store.get((step, "before"))
        counts = BeforeAfter(model, before.rows.num_rows, after.rows.num_rows)
        steady = set(before.rows.column_names).difference(self._unsteady.get(step, ()))
        if not (shared := [name for name in after.rows.column_names if name in steady]):
            return counts
        moved = self._comparer.attempt(results.movement, tables.only(before, shared), tables.only(after, shared))
        if isinstance(moved, Failure):
            return counts
        return replace(counts, only_before=moved[0], only_after=moved[1], differing_columns=moved[2])

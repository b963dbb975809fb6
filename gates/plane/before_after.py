"""How a model's result moved with the change, in counts."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from gates.plane import tables
from gates.plane.compare import results
from gates.plane.compare.comparer import Comparer
from gates.plane.engines.interface import Result
from gates.plane.failure import Failure
from gates.plane.shelf import Shelf
from gates.plane.steps import Step
from gates.report.evidence import BeforeAfter

# Hints at the clock or at chance. A second run then shows which columns prove nothing.
_UNSTEADY = re.compile(r"now|current_|local_?time|_timestamp|timeofday|random|uuid|sample", re.IGNORECASE)


class Tally:
    """Takes old and new results in whichever order they come. New SQL that failed gets no counts."""

    def __init__(self, before: Mapping[Step, Step], shelf: Shelf, comparer: Comparer) -> None:
        self._before, self._after = before, {old: new for new, old in before.items()}
        self._shelf, self._comparer = shelf, comparer
        self._old_failures: dict[Step, Failure] = {}
        self._unsteady: dict[Step, tuple[str, ...]] = {}
        self.counts: dict[Step, BeforeAfter] = {}

    def offer(self, step: Step, answer: Result | Failure, run_again: Callable[[], Result | Failure]) -> None:
        if step in self._before and isinstance(answer, Result):
            self._shelf.put((step, "after"), answer)
            if _UNSTEADY.search(step.sql) and isinstance(again := run_again(), Result):
                changed = self._comparer.attempt(results.changed_columns, answer, again)
                self._unsteady[step] = tuple(answer.rows.column_names) if isinstance(changed, Failure) else changed
        if new := self._after.get(step):
            if isinstance(answer, Result):
                self._shelf.put((new, "before"), answer)
            else:
                self._old_failures[new] = answer
        new = new or step
        if (new, "after") in self._shelf and ((new, "before") in self._shelf or new in self._old_failures):
            self.counts[new] = self._count(new)
            self._shelf.discard((new, "after"))
            self._shelf.discard((new, "before"))

    def _count(self, step: Step) -> BeforeAfter:
        """Rows are compared on the columns that both sides have: that one came or went is known without running."""
        model, after = step.model.name, self._shelf.get((step, "after"))
        if failure := self._old_failures.get(step):
            return BeforeAfter(model, rows_after=after.rows.num_rows, error_class=str(failure))
        before = self._shelf.get((step, "before"))
        counts = BeforeAfter(model, before.rows.num_rows, after.rows.num_rows)
        steady = set(before.rows.column_names).difference(self._unsteady.get(step, ()))
        if not (shared := [name for name in after.rows.column_names if name in steady]):
            return counts
        moved = self._comparer.attempt(results.movement, tables.only(before, shared), tables.only(after, shared))
        if isinstance(moved, Failure):
            return counts
        return replace(counts, only_before=moved[0], only_after=moved[1], differing_columns=moved[2])

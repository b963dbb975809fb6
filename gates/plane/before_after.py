"""How a model's result moved with the change, in counts."""

import re

from gates.plane import tables
from gates.plane.compare import results
from gates.plane.engines.interface import Result
from gates.plane.failure import ErrorClass, Failure
from gates.plane.steps import Step
from gates.report.evidence import BeforeAfter

_UNSTEADY = re.compile(r"now|current_|local_?time|_timestamp|timeofday|random|uuid|sample", re.IGNORECASE)


def may_be_unsteady(step: Step) -> bool:
    """Whether its text hints at the clock or at chance. A second run then shows which columns prove nothing."""
    return step.model.statement is not None and _UNSTEADY.search(step.model.statement.text) is not None


def count(model: str, before: Result | Failure | None, after: Result, unsteady: frozenset[str]) -> BeforeAfter:
    """Rows are compared on the columns that both sides have: that one came or went is known without running."""
    rows_after = after.rows.num_rows
    if not isinstance(before, Result):
        error_class = before.error_class if before else ErrorClass.ENGINE_FAULT
        return BeforeAfter(model, rows_after=rows_after, error_class=error_class.value)
    steady = set(before.rows.column_names) - unsteady
    if not (shared := [name for name in after.rows.column_names if name in steady]):
        return BeforeAfter(model, before.rows.num_rows, rows_after)
    before, after = tables.only(before, shared), tables.only(after, shared)
    compared = results.compare(before, after, results.fresh_key())
    same_count = before.rows.num_rows == rows_after
    differing = compared.differing_columns if same_count else results.changed_columns(before, after)
    return BeforeAfter(model, before.rows.num_rows, rows_after, compared.only_left, compared.only_right, differing)

"""Puts what went wrong in a run to the search for causes."""

import logging
from collections.abc import Mapping

from gates.plane.causes.clue import Clue, Question, search_in_sandbox
from gates.plane.failure import ErrorClass
from gates.plane.job import PlaneJob
from gates.plane.run.step_result import StepResult
from gates.plane.run.steps import Step
from gates.sandbox.pool import SandboxPool
from gates.sandbox.process import SandboxError

# By step, and by the class of its error or None for its difference.
Clues = Mapping[tuple[Step, ErrorClass | None], tuple[Clue, ...]]

_SECONDS = 60
_PLACEABLE = (ErrorClass.DIVISION_BY_ZERO, ErrorClass.CONVERSION, ErrorClass.MANY_ROWS)

log = logging.getLogger(__name__)


def inquire(job: PlaneJob, judged: Mapping[Step, StepResult], sandboxes: SandboxPool) -> Clues:
    """Clues are a help and no more: without them the gates read the same."""
    shapes = {table.name: table for table in (*job.tables, *(each.shape for each in job.models))}
    questions: dict[tuple[Step, ErrorClass | None], Question] = {}
    for step, outcome in judged.items():
        inputs = tuple(shapes[name] for name in step.inputs if name in shapes and name not in job.hidden)
        for failure in (attempt.failure for attempt in outcome.attempts):
            if failure and failure.offset is None and failure.error_class in _PLACEABLE:
                questions[step, failure.error_class] = Question(step.sql, inputs, failure.error_class)
        if outcome.results_differ:
            questions[step, None] = Question(
                step.sql, inputs, None, outcome.differing_columns, outcome.counts_differ, outcome.differing_pairs
            )
    if not questions:
        return {}
    try:
        with sandboxes.borrow() as sandbox:
            answers = sandbox.call(search_in_sandbox, list(questions.values()), job.settings, seconds=_SECONDS)
    except (SandboxError, OSError) as error:
        log.warning("The search for causes stopped: %s", error)
        return {}
    return dict(zip(questions, answers, strict=True))

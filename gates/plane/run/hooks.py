"""Where a run's rows come from, and who sees its results. Both handle rows, so both must stay on the plane."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

from gates.plane.clusters.connection import Connection
from gates.plane.engines.interface import Result
from gates.plane.failure import Failure
from gates.plane.job import PlaneJob
from gates.plane.run.steps import Step
from gates.plane.sampling.located import Located
from gates.plane.sampling.sample import Sample


class RowProvider(Protocol):
    def draw(self, job: PlaneJob) -> Sample:
        """The rows of the job's tables, and of any unjudged models that need not be built.

        Raises `PlainError`, whose sentence holds no value and names no hidden table.
        """


@runtime_checkable
class WholeProvider(Protocol):
    def draw_whole(self, job: PlaneJob, most: int | None) -> Sample | None:
        """As `draw`, with all of the rows. None if they are more than `most`."""


@runtime_checkable
class Locator(Protocol):
    def locate(self, job: PlaneJob, cluster: Connection) -> Located | None:
        """Where that cluster has the tables that `draw` would give. None unless it has them all."""


class Observer(Protocol):
    def offer(self, step: Step, answer: Result | Failure, run_again: Callable[[], Result | Failure]) -> None:
        """Called once for each step, after its inputs, with its first engine's answer.

        `run_again` works only during the call. If this raises, the dry run could not run.
        """

"""What running one model came to. Nothing here holds a value."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gates.plane.engines.interface import ResultColumn
from gates.plane.failure import Failure


@dataclass(frozen=True)
class Attempt:
    engine: str
    failure: Failure | None = None
    rows: int | None = None
    columns: tuple[ResultColumn, ...] = ()
    digest: str | None = None

    @property
    def error_class(self) -> str | None:
        return self.failure.error_class.value if self.failure else None


@dataclass(frozen=True)
class Outcome:
    # One for each engine that it ran on, in order.
    attempts: tuple[Attempt, ...] = ()
    # The first engine's, or why it ran on none.
    failure: Failure | None = None
    nulls: Mapping[str, int] = field(default_factory=dict)
    differing_columns: tuple[str, ...] = ()
    # The input for want of which it did not run.
    wanted: str | None = None
    # Its values do not all fit its declared types, so its readers got them as they are.
    misfit: bool = False

    @property
    def results_differ(self) -> bool:
        return len({attempt.digest for attempt in self.attempts} - {None}) > 1

    @property
    def counts_differ(self) -> bool:
        return len({attempt.rows for attempt in self.attempts} - {None}) > 1

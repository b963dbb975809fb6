"""What running one model came to. Nothing here holds a value."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations, product

from gates.plane.engines.interface import ResultColumn
from gates.plane.failure import ErrorClass, Failure


@dataclass(frozen=True)
class Attempt:
    engine: str
    failure: Failure | None = None
    rows: int | None = None
    columns: tuple[ResultColumn, ...] = ()
    digest: str | None = None
    # Columns that match the first engine's only at a scale that one of the two rounds to, each with that scale.
    rounded: tuple[tuple[str, int], ...] = ()

    @property
    def error_class(self) -> str | None:
        return self.failure.error_class.value if self.failure else None


@dataclass(frozen=True)
class StepResult:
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
    def is_beyond_engine(self) -> bool:
        return self.failure is not None and self.failure.error_class is ErrorClass.BEYOND_ENGINE

    @property
    def groups(self) -> list[list[str]]:
        """The engines that gave a result, with those that agree together. The largest group comes first."""
        by_digest: dict[str, list[str]] = {}
        for attempt in self.attempts:
            if attempt.digest is not None:
                by_digest.setdefault(attempt.digest, []).append(attempt.engine)
        return sorted(by_digest.values(), key=len, reverse=True)

    @property
    def differing_pairs(self) -> tuple[tuple[str, str], ...]:
        return tuple(pair for one, other in combinations(self.groups, 2) for pair in product(one, other))

    @property
    def results_differ(self) -> bool:
        return len(self.groups) > 1

    @property
    def counts_differ(self) -> bool:
        return len({attempt.rows for attempt in self.attempts} - {None}) > 1

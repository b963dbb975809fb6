"""What the policy ruled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from gates.report.as_tuple import AsTuple
from gates.report.finding import Finding
from gates.report.impact import Precision, Step

Decision = Literal["allow", "warn", "block"]
SEVERITY: tuple[Decision, ...] = ("allow", "warn", "block")


@dataclass(frozen=True)
class Hit:
    rule: str
    decision: Decision
    model: str | None
    column: str | None
    reached: tuple[str, ...] = ()
    fired_on_unknown: bool = False
    stale: bool = False
    precision: Precision = "column"
    # The ways out that fit. They name no object, so that they can be shown whoever looks.
    how_to_clear: tuple[str, ...] = ()
    description: str = ""
    # One for each of `reached`. `Paths`, or a tuple where it was read from JSON.
    paths: Annotated[Sequence[tuple[Step, ...]], AsTuple] = ()
    # Reached objects that the viewer may not see.
    hidden: int = 0
    # The changed model's own labels have a part in it.
    on_labels: bool = False


@dataclass(frozen=True)
class Notification:
    rule: str
    channel: str
    target: str
    message: str
    # The changed models that the message may name.
    models: tuple[str, ...] = ()


@dataclass(frozen=True)
class Ruling:
    # None while impact is running, waiting or at fault.
    decision: Decision | None = None
    hits: tuple[Hit, ...] = ()
    skipped: int = 0
    build_set: tuple[str, ...] = ()
    test_set: tuple[str, ...] = ()
    notifications: tuple[Notification, ...] = ()
    # Faults of the policy file itself. With any, the decision is `block`.
    faults: tuple[Finding, ...] = ()
    # What the policy in force makes of anything unchecked.
    on_unchecked: Decision = "warn"

"""What a change means, and what it reaches."""

from dataclasses import dataclass
from typing import Literal

from gates.report.evidence import BeforeAfter
from gates.report.finding import Finding
from gates.report.gate import Reason, State

ChangeKind = Literal["added", "removed", "type_changed", "logic_changed"]
Semantic = Literal["equivalent", "meaning_changed", "indeterminate"]
Mechanism = Literal["direct_passthrough", "renamed_passthrough", "derived_recompute", "rowset_filter"]
Precision = Literal["column", "table"]


@dataclass(frozen=True)
class Step:
    """A model's column, or a whole model, exposure or dashboard, on the way to something reached."""

    name: str
    column: str | None = None


@dataclass(frozen=True)
class Reached:
    kind: Literal["model", "column", "exposure"]
    name: str
    column: str | None
    mechanism: Mechanism
    precision: Precision = "column"
    # From the changed column to this object, both included.
    path: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Change:
    model: str
    column: str
    kind: ChangeKind
    semantic: Semantic | None
    breaking: bool
    summary: str
    reach: tuple[Reached, ...] = ()
    # Some lineage downstream could not be resolved, so it may reach more.
    reach_unknown: bool = False
    # Reached objects that the viewer may not see.
    hidden: int = 0


@dataclass(frozen=True)
class Unresolved:
    """A model or card whose lineage is not known."""

    name: str
    message: str


@dataclass(frozen=True)
class MetabaseAge:
    taken_at: str
    stale: bool


@dataclass(frozen=True)
class Relabelling:
    """An object that stays, with other labels or, for an exposure, other dependencies."""

    name: str
    column: str | None
    summary: str


@dataclass(frozen=True)
class Impact:
    # `passed` means that it ran; what follows from it is the policy's decision.
    state: State
    sentence: str = ""
    reason: Reason | None = None
    changes: tuple[Change, ...] = ()
    breaks: tuple[Finding, ...] = ()
    unresolved: tuple[Unresolved, ...] = ()
    degraded: bool = False
    metabase: MetabaseAge | None = None
    before_after: tuple[BeforeAfter, ...] = ()
    relabelled: tuple[Relabelling, ...] = ()
    # Changes, breaks and unresolved objects that the viewer may not see.
    hidden: int = 0

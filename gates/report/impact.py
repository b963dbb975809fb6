"""What a change means, and what it reaches."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

from gates.report.as_tuple import AsTuple
from gates.report.evidence import BeforeAfter
from gates.report.examples import Example, NoExample, SearchState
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
    # An exposure may have a model's name.
    is_exposure: bool = field(default=False, compare=False)


SKIPPED = Step("…")


@dataclass(frozen=True)
class Reached:
    kind: Literal["model", "column", "exposure"]
    name: str
    column: str | None
    mechanism: Mechanism
    precision: Precision = "column"
    # From the changed column to this object, both included. A very long one has `SKIPPED` for its middle.
    path: tuple[Step, ...] = ()
    # Every way in which its inputs carry the change into it, `mechanism` among them.
    mechanisms: tuple[Mechanism, ...] = ()
    # An exposure's own address, as it was declared.
    url: str | None = None


@dataclass(frozen=True)
class Change:
    model: str
    column: str
    kind: ChangeKind
    semantic: Semantic | None
    breaking: bool
    summary: str
    # A `Reach`, or a tuple where it was read from JSON.
    reach: Annotated[Sequence[Reached], AsTuple] = ()
    # Some lineage downstream could not be resolved, so it may reach more.
    reach_unknown: bool = False
    # Reached objects that the viewer may not see.
    hidden: int = 0
    # A Metabase card that could not be read may read something that it reaches, so it may reach more dashboards.
    dashboards_unknown: bool = False
    # The model's rows may differ, and not only this column's values.
    rows: bool = False
    # An example or the data shows a difference. Otherwise it is only not proven the same.
    confirmed: bool = False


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
    # Why it waits: the statements that could not be read.
    unreadable: tuple[Finding, ...] = ()
    # Changes, breaks and unresolved objects that the viewer may not see.
    hidden: int = 0
    examples: tuple[Example, ...] = ()
    no_example: tuple[NoExample, ...] = ()
    example_search: SearchState = "not_asked"

    @property
    def unproven(self) -> list[str]:
        """The models with a column that stays and is not proven the same. One that came or went needs no example."""
        staying = (each for each in self.changes if each.kind in ("logic_changed", "type_changed"))
        return list(dict.fromkeys(each.model for each in staying if each.breaking))

"""What a project's files say of a table or a column. None of it comes from the data."""

from dataclasses import dataclass
from typing import Any

from gates.report.impact import Reached, Step, Unresolved


@dataclass(frozen=True)
class Listing:
    # By name: table, asset, view or semantic_model.
    kinds: dict[str, str]
    unresolved: tuple[Unresolved, ...]


@dataclass(frozen=True)
class ColumnFacts:
    name: str
    type: str | None
    labels: dict[str, Any]


@dataclass(frozen=True)
class TableFacts:
    name: str
    kind: str
    file: str
    description: str
    labels: dict[str, Any]
    key: tuple[str, ...]
    columns: tuple[ColumnFacts, ...]
    all_columns_known: bool
    relation: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    readers: tuple[str, ...] = ()
    exposures: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    unresolved: tuple[Unresolved, ...] = ()


@dataclass(frozen=True)
class Origin:
    """One step of a value's way. A source with no column stands for its rows, as in `count(*)`."""

    made: Step
    source: Step
    is_computed: bool


@dataclass(frozen=True)
class ColumnLineage:
    column: Step
    upstream: tuple[Origin, ...]
    # The columns by which its own model filters, joins or groups.
    rows_decided_by: tuple[Step, ...]
    downstream: tuple[Origin, ...]
    # All that a change of it would reach, by the rows of a model too.
    reach: tuple[Reached, ...]
    unresolved: tuple[Unresolved, ...]

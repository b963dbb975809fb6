"""The rows that a dry run works on. They never leave the plane."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING

from gates.errors import PlainError
from gates.plane.sources.native import NativeTable
from gates.project.model import Relation

if TYPE_CHECKING:
    import pyarrow as pa


class SearchStopped(PlainError):
    """The search for rows broke off. What it would have found is not known, so no sample stands in."""


class Gap(StrEnum):
    """Why a model's sample may lack rows that matter to it."""

    UNFOLLOWED = "search_unfollowed"
    SPENT = "search_spent"
    ERROR_MET = "error_outside_sample"


@dataclass(frozen=True)
class SampledTable:
    relation: Relation
    # The columns that the SQL can read, named and ordered as declared. UUID and JSON values are strings.
    rows: "pa.Table" = field(repr=False)
    # DuckDB's name for each column's type: the declared type or, where none is known, the data's own.
    types: tuple[str, ...]
    snapshot: str | None = None
    native: NativeTable | None = None
    # These are all of its rows.
    is_whole: bool = False


@dataclass(frozen=True)
class Sample:
    # By name: the tables that are needed, and the unchanged models that the plane holds. Other models must be built.
    tables: Mapping[str, SampledTable]
    # The search spent its work, so ordinary rows stand in for some that the SQL would have chosen.
    plain: bool = False
    # By judged model.
    gaps: Mapping[str, Gap] = field(default_factory=dict)
    # For a partial job: the tables that could not be had, each with why, in a sentence that its author may read.
    missing: Mapping[str, str] = field(default_factory=dict)

"""The rows that a dry run works on. They never leave the plane."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from gates.project.model import Relation

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class SampledTable:
    relation: Relation
    # The columns that the SQL can read, named and ordered as declared. UUID and JSON values are strings.
    rows: "pa.Table" = field(repr=False)
    # DuckDB's name for each column's type: the declared type or, where none is known, the data's own.
    types: tuple[str, ...]
    snapshot: str | None = None


@dataclass(frozen=True)
class Sample:
    # By name: the tables that are needed, and the unchanged models that the plane holds. Other models must be built.
    tables: Mapping[str, SampledTable]
    # The time budget ended, so ordinary rows stand in for some that the SQL would have chosen.
    plain: bool = False

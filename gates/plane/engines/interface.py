"""What an engine takes, does and gives. It lives in a sandbox, so all of this is pickled."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Protocol

from gates.plane.failure import ErrorClass, Failure
from gates.plane.sources.native import Definition, Locale

if TYPE_CHECKING:
    import pyarrow as pa

Relation = tuple[str, ...]
BATCH_ROWS = 4096


class Kind(StrEnum):
    """How a value's text is to be read."""

    INTEGER = "integer"
    DECIMAL = "decimal"
    DOUBLE = "double"
    REAL = "real"
    BOOLEAN = "boolean"
    TEXT = "text"
    PADDED_TEXT = "padded text"
    JSON = "json"
    BYTES = "bytes"
    MOMENT = "date or timestamp"
    TIME = "time"
    INTERVAL = "interval"
    # A row as a value, in DuckDB's spelling and in PostgreSQL's.
    TUPLE = "tuple"
    RECORD = "record"
    # JSON in which every leaf is text: an object, and a list of objects with a `key` and a `value`.
    STRUCT = "struct"
    MAP = "map"


NUMBERS = frozenset({Kind.INTEGER, Kind.DECIMAL, Kind.DOUBLE, Kind.REAL})


@dataclass(frozen=True)
class ResultColumn:
    name: str
    # Of an array's elements.
    kind: Kind
    is_array: bool
    # In the engine's own spelling, and in the common one, which is DuckDB's.
    own_type: str
    common_type: str
    # A decimal of an engine that rounds each quotient and average to a fixed scale.
    may_be_rounded: bool = False


@dataclass(frozen=True)
class Result:
    """Every value is the engine's own text for it, which loses nothing and holds what Python cannot.

    Bytes are `\\x` and hex digits. An array is a JSON array of its elements' texts.
    """

    columns: tuple[ResultColumn, ...]
    rows: pa.Table


@dataclass(frozen=True)
class Load:
    """A table to put on an engine. A string column holds text as in `Result`, and any other holds typed values."""

    relation: Relation
    rows: pa.Table
    common_types: tuple[str, ...]
    # By column name, where the engine has a type that is nearer the truth than the common one.
    own_types: Mapping[str, str] = field(default_factory=dict)
    primary_key: tuple[str, ...] = ()
    # The own types are those of the rows' source, so no others may take their place unnoticed.
    exact: bool = False


@dataclass(frozen=True)
class Bounds:
    seconds: float
    memory_bytes: int
    output_rows: int
    output_bytes: int


@dataclass(frozen=True)
class Opening:
    """All that an engine needs to make an empty, private database."""

    bounds: Bounds
    # The operator's SQL, which defines the project's own functions.
    setup: str = ""
    # The first part of three-part names.
    database: str | None = None
    # For an engine that is a server.
    address: str = field(default="", repr=False)
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    # A source's, for an engine of the same kind.
    locale: Locale | None = None


@dataclass(frozen=True)
class Lacks:
    """What an engine was asked to take over from a source, and could not."""

    definitions: frozenset[Definition] = frozenset()
    locale: bool = False


class Engine(Protocol):
    """One private database, made from an `Opening`. Whatever is foreseen to go wrong raises `Failure`."""

    version: str

    def define(self, definitions: Sequence[Definition]) -> Lacks:
        """Make a source's types and collations, in this order, as far as it can."""

    def load(self, table: Load) -> None: ...

    def drop(self, relation: Relation) -> None: ...

    def run(self, sql: str, search_path: Sequence[str]) -> Result:
        """Run one read-only query, as it stands."""

    def own_type(self, common_type: str) -> str: ...

    def quoted(self, *parts: str) -> str:
        """A name, as its SQL spells one of any characters."""

    def close(self) -> None: ...


def quoted(*parts: str) -> str:
    """As standard SQL does it."""
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def within_bounds(batches: Iterable[pa.RecordBatch], bounds: Bounds) -> list[pa.RecordBatch]:
    kept, rows, size = [], 0, 0
    for batch in batches:
        rows, size = rows + batch.num_rows, size + batch.get_total_buffer_size()
        if rows > bounds.output_rows or size > bounds.output_bytes:
            raise Failure(ErrorClass.OUTPUT_LIMIT)
        kept.append(batch)
    return kept

"""What the gates can show for their work: names, counts, digests and error classes, never a value."""

from dataclasses import dataclass, field
from typing import Literal

# `unsure`: it fails on the sample, perhaps for want of rows. `dropped`: the change drops it, and it would fail.
TestOutcome = Literal["passed", "failed", "warned", "failed_before", "unsure", "dropped", "not_run"]


@dataclass(frozen=True)
class NoEvidence:
    pass


@dataclass(frozen=True)
class TableFound:
    table: str
    snapshot: str | None = None


@dataclass(frozen=True)
class CatalogEvidence:
    tables: tuple[TableFound, ...]


@dataclass(frozen=True)
class InputRead:
    table: str
    rows_read: int
    snapshot: str | None = None


@dataclass(frozen=True)
class ModelRun:
    model: str
    rows_out: int | None = None
    nulls: dict[str, int] = field(default_factory=dict)
    empty: bool = False
    error_class: str | None = None
    engine: str | None = None


@dataclass(frozen=True)
class ReaderRun:
    """A model that the change reaches, and does not edit."""

    model: str
    # `unmoved`: its inputs came out as before, so it was not run. `not_run`: an input could not be had.
    outcome: Literal["ran", "failed", "failed_before", "unmoved", "not_run"]
    rows_out: int | None = None
    error_class: str | None = None
    engine: str | None = None


@dataclass(frozen=True)
class TestRun:
    __test__ = False

    name: str
    model: str
    outcome: TestOutcome
    failing_rows: int | None = None
    # Whether it ran on all the data.
    whole: bool = False
    # The tables and models that it reads. Only a viewer who sees them all is shown it.
    reads: tuple[str, ...] = ()


@dataclass(frozen=True)
class DryRunEvidence:
    engine: str
    engine_version: str
    duration_ms: int
    inputs: tuple[InputRead, ...]
    models: tuple[ModelRun, ...]
    # The search for rows spent its work, and ordinary rows stood in for some that the SQL would have chosen.
    plain_sample: bool = False
    readers: tuple[ReaderRun, ...] = ()
    tests: tuple[TestRun, ...] = ()
    # Those that the viewer may not see.
    hidden_readers: int = 0
    hidden_tests: int = 0
    # Whether the models, readers and tests also ran on all the data. `inputs` and `models` always tell of the sample.
    whole: bool = False


@dataclass(frozen=True)
class EngineResult:
    engine: str
    engine_version: str
    rows_out: int | None = None
    digest: str | None = None
    error_class: str | None = None


@dataclass(frozen=True)
class ModelCompared:
    model: str
    # None when it was not compared.
    matched: bool | None
    differing_columns: tuple[str, ...] = ()
    engines: tuple[EngineResult, ...] = ()
    # Its `engines:`, or the project's dialect, kept it off some of the plane's engines.
    narrowed: bool = False


@dataclass(frozen=True)
class DifferentialEvidence:
    models: tuple[ModelCompared, ...]
    readers: tuple[ModelCompared, ...] = ()
    # Those that the viewer may not see.
    hidden_readers: int = 0


Evidence = DryRunEvidence | DifferentialEvidence | CatalogEvidence | NoEvidence


@dataclass(frozen=True)
class ColumnMoves:
    """Among the rows that are paired by a key. Only numbers, dates and times go up or down."""

    changed: int
    up: int = 0
    down: int = 0
    to_null: int = 0
    from_null: int = 0


@dataclass(frozen=True)
class BeforeAfter:
    """Old and new SQL on the same rows. On a sample, no difference proves nothing."""

    model: str
    rows_before: int | None = None
    rows_after: int | None = None
    only_before: int | None = None
    only_after: int | None = None
    differing_columns: tuple[str, ...] = ()
    error_class: str | None = None
    # Whether the counts are of all the data.
    whole: bool = False
    # The columns by which rows were paired. With none, a row that changed counts as one removed and one added.
    key: tuple[str, ...] = ()
    rows_added: int | None = None
    rows_removed: int | None = None
    rows_changed: int | None = None
    # Values of the key that come more than once after the change. None with no key.
    repeated_keys: int | None = None
    # Those in which some paired row changed.
    columns: dict[str, ColumnMoves] = field(default_factory=dict)

"""What the gates can show for their work: names, counts, digests and error classes, never a value."""

from dataclasses import dataclass, field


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
class DryRunEvidence:
    engine: str
    engine_version: str
    duration_ms: int
    inputs: tuple[InputRead, ...]
    models: tuple[ModelRun, ...]
    # The time budget ended, and a plain sample stood in for one led by the SQL.
    plain_sample: bool = False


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


Evidence = DryRunEvidence | DifferentialEvidence | CatalogEvidence | NoEvidence


@dataclass(frozen=True)
class BeforeAfter:
    """Old and new SQL on one sample. A difference confirms a change; no difference proves nothing."""

    model: str
    rows_before: int | None = None
    rows_after: int | None = None
    only_before: int | None = None
    only_after: int | None = None
    differing_columns: tuple[str, ...] = ()
    error_class: str | None = None

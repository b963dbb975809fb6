"""All that crosses the plane's edge, in and out. Every value here survives `gates.serial`."""

from dataclasses import dataclass

from gates.project.model import Model, Settings, Table
from gates.report.evidence import BeforeAfter
from gates.report.gate import Gate, GateResult


@dataclass(frozen=True)
class PlannedModel:
    model: Model
    # Names of the tables and models that it reads.
    reads: tuple[str, ...]
    # Its outputs as the binder sees them, for sampling a model that the plane holds.
    shape: Table
    # False for an unchanged model that is here only because it is read.
    judged: bool
    # True only where it is certain that no column is read without being named. The others are then not loaded.
    names_its_columns: bool = False


@dataclass(frozen=True)
class PlaneJob:
    settings: Settings
    tables: tuple[Table, ...]
    # In dependency order: the judged models, and every model upstream of them.
    models: tuple[PlannedModel, ...]
    # The same for the target branch. Here `judged` marks the models to count before and after.
    before: tuple[PlannedModel, ...] = ()
    # Tables and models above that the author may not see. No evidence, finding or sentence names them.
    hidden: frozenset[str] = frozenset()


@dataclass(frozen=True)
class PlaneOutcome:
    dry_run: GateResult
    # None where the dry run did not pass.
    differential: GateResult | None = None
    before_after: tuple[BeforeAfter, ...] = ()


@dataclass(frozen=True)
class EngineInfo:
    name: str
    # None while it cannot be reached.
    version: str | None


@dataclass(frozen=True)
class PlaneInfo:
    """What a plane announces."""

    release: str
    gates: tuple[Gate, ...]
    engines: tuple[EngineInfo, ...]
    # Moves when the plane file or the release does, which makes results stale. It gives no secret away.
    fingerprint: str

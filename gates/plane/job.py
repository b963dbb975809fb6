"""All that crosses the plane's edge, in and out. Every value here survives `gates.common.serial`."""

from __future__ import annotations

from dataclasses import dataclass, field

from gates.project.model import DataTest, Model, Seed, Settings, Table
from gates.report.evidence import BeforeAfter
from gates.report.gate import Gate, GateResult
from gates.report.unchecked import Unchecked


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
    # For an incremental model, whose `model` has the SQL of its first build: that of a later one.
    later_build: str | None = None
    # False for a judged model that the sample need not suit.
    steers: bool = True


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
    # Seeds and other tables that the change edits. What the plane holds of the models below them is out of date.
    edited_seeds: frozenset[str] = frozenset()
    # A table that cannot be had is left out of the sample, and does not stop the others from being drawn.
    partial: bool = False
    # What to do once the judged models have run.
    build: Build | None = None


@dataclass(frozen=True)
class PlannedTest:
    test: DataTest
    # The model of the build's job that counts its failing rows, and the one that holds them against its threshold.
    counter: str
    judge: str | None = None
    # It runs even where none of its inputs moved.
    is_edited: bool = False
    # Only the target branch has it.
    is_dropped: bool = False
    # The tables and models from which a missing row could make it fail.
    needs_all_of: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    # On the target branch it only warns, so a build that it fails now did not fail before.
    was_warning: bool = False


@dataclass(frozen=True)
class Build:
    """The edited models with their readers and tests, on both sides of the change."""

    # Here all three are `judged`. A test is a model with no relation.
    job: PlaneJob
    edited: tuple[str, ...]
    # Each reader, with the way to it from an edit.
    readers: dict[str, tuple[str, ...]] = field(default_factory=dict)
    tests: tuple[PlannedTest, ...] = ()
    # By model: the columns to pair its rows by.
    keys: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # By model: the tables and models from which a missing row could change one of its values.
    needs_all_of: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # Edited models whose joins changed, so that they may have begun to repeat rows.
    rejoined: frozenset[str] = frozenset()
    # Use all the data, whatever its size.
    whole: bool = False
    # False where the project is judged as it stands.
    has_base: bool = True
    # Edited seeds, each as it was.
    old_seeds: dict[str, Seed] = field(default_factory=dict)


@dataclass(frozen=True)
class PlaneOutcome:
    dry_run: GateResult
    # None where the dry run did not pass.
    differential: GateResult | None = None
    before_after: tuple[BeforeAfter, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()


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

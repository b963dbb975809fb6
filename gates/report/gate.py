"""What one gate said."""

from dataclasses import dataclass, field
from enum import StrEnum

from gates.report.evidence import Evidence, NoEvidence
from gates.report.examples import EngineExample
from gates.report.finding import Finding


class Gate(StrEnum):
    """In the order they run."""

    DIALECT = "dialect"
    CATALOG = "catalog"
    DRY_RUN = "dry_run"
    DIFFERENTIAL = "differential"

    @property
    def label(self) -> str:
        return self.value.replace("_", " ").capitalize()


class State(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    COULD_NOT_RUN = "could_not_run"
    RUNNING = "running"
    NOT_RUN = "not_run"


class Reason(StrEnum):
    """Why a gate reads `not_run`."""

    WAITING = "waiting"
    UNREADABLE = "unreadable"
    UNSUPPORTED = "unsupported"
    ONE_ENGINE = "one_engine"


@dataclass(frozen=True)
class GateResult:
    gate: Gate
    state: State
    # Shown to everyone, so it may hold counts but names no table, column, file or rule.
    sentence: str
    reason: Reason | None = None
    waits_on: Gate | None = None
    findings: tuple[Finding, ...] = ()
    # Worth knowing, and no fault.
    notes: tuple[Finding, ...] = ()
    evidence: Evidence = field(default_factory=NoEvidence)
    duration_ms: int | None = None
    # Of the Differential: made-up rows on which the engines differ.
    examples: tuple[EngineExample, ...] = ()

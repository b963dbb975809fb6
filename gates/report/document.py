"""The one document that `rl check`, `rl gates`, the API and the pages show."""

from dataclasses import dataclass, field
from typing import Literal

from gates.report.gate import Gate, GateResult
from gates.report.impact import Impact
from gates.report.ruling import Ruling
from gates.report.unchecked import Unchecked

# What kept a change from being judged at all.
Obstacle = Literal["conflict", "branch_missing", "repository", "fault"]
ResourceKind = Literal["asset", "view", "semantic_model", "table", "exposure"]


@dataclass(frozen=True)
class Resource:
    name: str
    kind: ResourceKind
    # The SQL file if it has one of its own, else the file that declares it.
    file: str
    # Of the SQL alone. Empty where there is none, or it is unreadable.
    digest: str = ""
    # `meta.owner`, as on the target branch and as proposed.
    owners: tuple[str, ...] = ()
    engines: tuple[str, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class Item(Resource):
    action: Literal["added", "changed", "removed"]


@dataclass(frozen=True)
class Answer:
    allowed: bool
    sentence: str


@dataclass(frozen=True)
class Verdict:
    submit: Answer
    approve: Answer
    exit_code: int
    blocked_by: Gate | Literal["impact"] | None = None
    # False while any part is still running.
    settled: bool = True


@dataclass(frozen=True)
class Access:
    """What decides who may read which part of a report. It is emptied before anyone reads one."""

    # The tables that each judged model reads, as its author resolved them.
    reads: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # Semantic models, exposures and dashboards are no tables: they are seen by who sees these.
    stands_on: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def tables_under(self, name: str) -> tuple[str, ...]:
        """An exposure may stand on a semantic model, which stands on a table."""
        return tuple(table for under in self.stands_on[name] for table in self.stands_on.get(under, (under,)))


@dataclass(frozen=True)
class Report:
    gates: tuple[GateResult, ...]
    verdict: Verdict
    # Both None where there is nothing to compare with: `rl check --all`, and direct pushes.
    impact: Impact | None = None
    policy: Ruling | None = None
    items: tuple[Item, ...] = ()
    # Items that the viewer may not see.
    hidden_items: int = 0
    obstacle: Obstacle | None = None
    access: Access = field(default_factory=Access)
    schema_version: int = 1
    unchecked: tuple[Unchecked, ...] = ()
    # Those that the viewer may not see.
    hidden_unchecked: int = 0
    # The patterns of `ignore:` that were in force, and how much they kept off the list.
    ignore: tuple[str, ...] = ()
    ignored: int = 0

"""What is put to the gates: first as files, then as projects."""

from collections.abc import Mapping
from dataclasses import dataclass

from gates.grants import EVERYTHING, Grants
from gates.project.model import PolicyFile, Project, Settings
from gates.project.tree import Tree
from gates.report.document import Item
from gates.report.finding import Finding


@dataclass(frozen=True)
class Artifacts:
    """dbt's `manifest.json` and `catalog.json`, unparsed."""

    manifest: bytes
    catalog: bytes | None = None


@dataclass(frozen=True)
class Metabase:
    """A snapshot, unparsed."""

    content: bytes
    stale_after_hours: float = 24


@dataclass(frozen=True)
class Request:
    """Everything that a judgement depends on, but the plane."""

    # The merge of the change into the target. For `rl impact` on bare artifacts, both trees are empty.
    head: Tree
    # The target. None: judge the head's models as they stand, with no impact.
    base: Tree | None = None
    environment: str = "prod"
    # The author's.
    grants: Grants = EVERYTHING
    # With no base: the models to judge. None for all.
    only: frozenset[str] | None = None
    # The branch tips of the other registered environments, for their overlays. None where there is no server.
    elsewhere: Mapping[str, Tree] | None = None
    head_artifacts: Artifacts | None = None
    base_artifacts: Artifacts | None = None
    # False where a dbt branch lacks commits of its target, so that its artifacts describe another tree.
    up_to_date: bool = True
    metabase: Metabase | None = None
    # Stands in for the target's policy.
    policy: PolicyFile | None = None


@dataclass(frozen=True)
class Proposal:
    """A request, read. Each project carries the settings of its own side."""

    base: Project
    head: Project
    items: tuple[Item, ...]
    # The head's models that the gates judge.
    judged: tuple[str, ...]
    # What they must pass under: the target's settings and, if it edits them, the head's.
    settings: tuple[Settings, ...]
    unreadable: tuple[Finding, ...] = ()
    grants: Grants = EVERYTHING
    metabase: Metabase | None = None

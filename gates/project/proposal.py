"""What is put to the gates: first as files, then as projects."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gates.grants import EVERYTHING, Grants
from gates.project.model import PolicyFile, Project, Settings
from gates.project.tree import Tree
from gates.report.document import Item
from gates.report.finding import Finding
from gates.report.unchecked import Unchecked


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
class Commits:
    """Where a server got the two sides from."""

    tip: str
    head: str
    # The merge has other files than the head.
    is_behind: bool
    # The project's, from the repository's top.
    base_folder: str
    head_folder: str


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
    # False where the head's artifacts are of a branch that lacks commits of its target, and not of the merge.
    up_to_date: bool = True
    metabase: Metabase | None = None
    # Stands in for the target's policy.
    policy: PolicyFile | None = None
    # The paths that differ, as in `Tree.others`; with no base, all that git knows. None: as the trees show them.
    changed: frozenset[str] | None = None
    # Use all the data, however much the plane file allows by itself.
    whole: bool = False
    # In a working tree, the YAML files that were saved after dbt wrote the head's manifest.
    saved_since_compile: frozenset[str] = frozenset()
    # To say what to compile, where dbt's artifacts are missing.
    commits: Commits | None = None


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
    unchecked: tuple[Unchecked, ...] = ()
    # The target's patterns for what is not to be listed as unchecked.
    ignore: tuple[str, ...] = ()
    # Models and seeds that may give other rows for a reason that their SQL does not show, each with that reason.
    unseen: Mapping[str, str] = field(default_factory=dict)
    # Faults of files that the target has too, and that the change leaves alone. What they declare is not known.
    broken: tuple[Finding, ...] = ()
    # The names of the head's tests that are new or edited; with no base, those of the judged models.
    judged_tests: tuple[str, ...] = ()

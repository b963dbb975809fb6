"""Which files an upload was compiled from. CI often compiles a merge commit that is never pushed."""

from contextlib import suppress
from dataclasses import dataclass

from changesets.errors import Invalid
from changesets.models import ChangeSet, Environment
from changesets.repository.mirror import Mirror, MissingCommit
from changesets.repository.reading import OBJECT_ID
from gates.project.dbt.checksums import has_checksum
from gates.project.dbt.folders import DbtFolders

NO_COMMIT = "The repository has no such commit. Push it first, and give its whole id."
OTHER_MERGE = (
    "That commit is not what git makes by merging two pushed commits: it has a resolved conflict or another edit, or a "
    "parent that was not pushed. Merge the target branch into yours, push that, and compile it."
)
# Among how many open change sets a squash or a rebase is looked for.
_OPEN = 100


@dataclass(frozen=True)
class Checkout:
    """What `rl upload` tells of the clone where dbt ran. Paths are from the repository's top."""

    # The commit's.
    tree: str = ""
    parents: tuple[str, ...] = ()
    # The files that differ from the commit, and those that were written after the manifest.
    uncommitted: tuple[str, ...] = ()
    newer: tuple[str, ...] = ()
    # All that dbt's parse cache holds. Empty if there was none beside the manifest.
    checksums: frozenset[str] = frozenset()


def compiled_tree(mirror: Mirror, environment: Environment, commit: str, checkout: Checkout) -> str:
    """Always a tree that the server has fetched or made itself. Raises GitError."""
    if not all(map(OBJECT_ID.fullmatch, (commit, *checkout.parents))):
        raise Invalid(NO_COMMIT, "commit")
    is_merge = len(checkout.parents) == 2
    if is_merge and _merged(mirror, *checkout.parents) == checkout.tree:
        return checkout.tree
    with suppress(MissingCommit, KeyError):
        mirror.fetch([commit])
        return mirror.commits([commit])[commit].tree
    if checkout.tree and environment.tip:
        latest = environment.change_sets.filter(state__in=ChangeSet.OPEN).order_by("-updated_at")
        heads = latest.values_list("current__head", flat=True)[:_OPEN]
        if any(_merged(mirror, environment.tip, head) == checkout.tree for head in heads):
            return checkout.tree
    raise Invalid(OTHER_MERGE if is_merge else NO_COMMIT, "commit")


def refuse_edits(checkout: Checkout, folders: DbtFolders, has_checksums: bool) -> None:
    """Raises Invalid if dbt may have read other files than the commit's."""
    if path := next(filter(folders.reads, checkout.uncommitted), None):
        remedy = "Commit or stash it, and compile again."
        raise Invalid(f"The working tree differs from the commit in {path}, which dbt reads. {remedy}", "manifest")
    doubtful = (path for path in checkout.newer if not (has_checksums and has_checksum(path, folders)))
    if path := next(filter(folders.reads, doubtful), None):
        remedy = "Compile again. If it was compiled in another clone, name the commit with --commit."
        raise Invalid(f"{path} is newer than dbt's manifest. {remedy}", "manifest")


def _merged(mirror: Mirror, one: str, other: str) -> str | None:
    with suppress(MissingCommit):
        mirror.fetch([one, other])
        if len(mirror.commits({one, other})) == len({one, other}):
            return mirror.merge(one, other)
    return None

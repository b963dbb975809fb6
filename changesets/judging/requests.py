"""From a run's inputs to the files that the gates are given."""

import zlib
from dataclasses import dataclass, replace

from changesets.access.lookup import mirror_of
from changesets.judging.artifacts import digest_for
from changesets.judging.inputs import Inputs
from changesets.models import ArtifactUpload, Environment, MetabaseUpload
from changesets.repository.folders import TOP
from changesets.repository.sides import sides
from changesets.syncing.project_folder import folder_of_tip, folders_of_change
from gates.common.cache import SizedCache
from gates.grants import Grants
from gates.project.proposal import Artifacts, Commits, Metabase, Request
from gates.project.tree import Tree
from gates.report.document import Obstacle

_uploads: SizedCache[Artifacts] = SizedCache(256 * 1024 * 1024)


@dataclass(frozen=True)
class Prepared:
    request: Request
    inputs: Inputs
    # The id of the tree that is judged.
    tree: str


def prepare_merge(environment: Environment, inputs: Inputs) -> Prepared | Obstacle:
    """Raises GitError and NoProject."""
    if not inputs.head or not inputs.tip:
        return "branch_missing"
    mirror = mirror_of(environment)
    mirror.fetch([inputs.head, inputs.tip])
    merged = mirror.merge(inputs.tip, inputs.head)
    if merged is None:
        return "conflict"
    commits = mirror.commits([inputs.head, inputs.tip])
    old_folder, new_folder = folders_of_change(mirror, _as_in(environment, inputs), inputs.tip, merged)
    base, head = sides(mirror, commits[inputs.tip].tree, merged, old_folder, new_folder)
    inputs = replace(
        inputs,
        judged_folder=new_folder,
        head_artifacts=digest_for(environment, mirror, merged, head),
        base_artifacts=digest_for(environment, mirror, commits[inputs.tip].tree, base),
    )
    if not _touches_overlays(base, head):
        inputs = replace(inputs, elsewhere=None)
    request = Request(
        head=head,
        base=base,
        environment=environment.name,
        grants=Grants(inputs.grants),
        elsewhere=_elsewhere(environment, inputs),
        head_artifacts=artifacts_with(inputs.head_artifacts),
        base_artifacts=artifacts_with(inputs.base_artifacts),
        commits=Commits(inputs.tip, inputs.head, merged != commits[inputs.head].tree, old_folder, new_folder),
        metabase=_snapshot(environment) if inputs.metabase else None,
    )
    return Prepared(request, inputs, merged)


def prepare_branch(environment: Environment, inputs: Inputs, names: frozenset[str] | None) -> Prepared | Obstacle:
    """Raises GitError and NoProject."""
    if not inputs.tip:
        return "branch_missing"
    mirror = mirror_of(environment)
    mirror.fetch([inputs.tip])
    tree = mirror.commits([inputs.tip])[inputs.tip].tree
    folder = folder_of_tip(mirror, _as_in(environment, inputs), inputs.tip)
    files = mirror.tree(tree, folder)
    digest = digest_for(environment, mirror, tree, files)
    request = Request(files, environment=environment.name, only=names, head_artifacts=artifacts_with(digest))
    return Prepared(request, replace(inputs, judged_folder=folder, head_artifacts=digest), tree)


def artifacts_with(digest: str) -> Artifacts | None:
    if not digest:
        return None
    if known := _uploads.get(digest):
        return known
    upload = ArtifactUpload.objects.filter(digest=digest).first()
    if upload is None:
        return None
    artifacts = Artifacts(zlib.decompress(upload.manifest), zlib.decompress(upload.catalog) if upload.catalog else None)
    return _uploads.put(digest, artifacts, len(artifacts.manifest) + len(artifacts.catalog or b""))


def _as_in(environment: Environment, inputs: Inputs) -> Environment:
    """The row may be of another moment than the inputs, and a result must be of its inputs alone."""
    return Environment(name=environment.name, folder=inputs.folder or "")


def _snapshot(environment: Environment) -> Metabase | None:
    upload = MetabaseUpload.objects.filter(environment=environment).first()
    return Metabase(zlib.decompress(upload.content), environment.metabase_stale_hours) if upload else None


def _touches_overlays(base: Tree, head: Tree) -> bool:
    """Whether a pipeline with overlays changes. Through a link, any file may be part of one."""
    folders = tuple({path.rpartition("overlays/")[0] for path in head.files if "/overlays/" in path})
    if any(path.startswith("pipelines") for path in head.links):
        return True
    return any(base.files.get(path) != content for path, content in head.files.items() if path.startswith(folders))


def _elsewhere(environment: Environment, inputs: Inputs) -> dict[str, Tree]:
    trees = {}
    for other in Environment.objects.exclude(pk=environment.pk):
        trees[other.name] = Tree()
        tip, _, folder = (inputs.elsewhere or {}).get(other.name, "").partition(":")
        if tip:
            mirror = mirror_of(other)
            mirror.fetch([tip])
            trees[other.name] = mirror.tree(tip, folder or TOP)
    return trees

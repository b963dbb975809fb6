"""Which upload serves a tree: its own or, failing that, one of a tree that differs only where dbt cannot read."""

import hashlib
import posixpath
import re
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from changesets.models import ArtifactUpload, DbtTree, Environment
from changesets.repository import GitError, Repository
from changesets.repository.process import decode
from changesets.repository.reading import LINK_MODE
from changesets.syncing import inspection
from gates.errors import PlainError
from gates.project.dbt.folders import PROJECT_FILE, DbtFolders, read_folders
from gates.project.tree import Tree

# With `run_query`, DuckDB reads any file at all during a compile.
_READS_A_FILE = re.compile(rb"\b(read_\w{1,20}|glob)\s{0,9}\(", re.IGNORECASE)


class Served(NamedTuple):
    upload: int
    digest: str


def uploads_serving(trees: Collection[str]) -> dict[tuple[int, str], Served]:
    """By environment id and tree, in two queries. A tree borrows only once it has been through `note_tree`."""
    alike = DbtTree.objects.filter(sources__in=DbtTree.objects.filter(tree__in=trees).values("sources"))
    sources = dict(alike.values_list("tree", "sources"))
    uploads = ArtifactUpload.objects.filter(tree__in={*trees, *sources}).order_by("uploaded_at", "pk")
    own, latest = {}, {}
    for environment, tree, key, digest in uploads.values_list("environment_id", "tree", "pk", "digest"):
        own[environment, tree] = latest[environment, sources.get(tree, tree)] = Served(key, digest)
    return {
        (environment, tree): served
        for environment in {environment for environment, _ in own}
        for tree in trees
        if (served := own.get((environment, tree)) or latest.get((environment, sources.get(tree, tree))))
    }


def digest_serving(environment: Environment, tree: str) -> str:
    served = uploads_serving([tree]).get((environment.pk, tree))
    return served.digest if served else ""


def digest_for(environment: Environment, repository: Repository, tree: str, project: Tree) -> str:
    """The same, for a tree that may be new. `project` is its project's files."""
    if has_dbt(project):
        note_tree(repository, tree)
    return digest_serving(environment, tree)


def has_dbt(project: Tree) -> bool:
    return any(posixpath.basename(path) == PROJECT_FILE for path in project.files)


def note_tree(repository: Repository, tree: str) -> str:
    """Returns its `sources`. Where those cannot be worked out, it is like no other tree."""
    if known := DbtTree.objects.filter(tree=tree).first():
        return known.sources
    with suppress(GitError, PlainError):
        return DbtTree.objects.get_or_create(tree=tree, defaults={"sources": _sources(repository, tree)})[0].sources
    return tree


def dbt_folders(repository: Repository, tree: str) -> DbtFolders:
    """Raises PlainError."""
    entries = repository.entries(tree)
    links = [entry for entry in entries if entry.mode == LINK_MODE]
    projects = [entry for entry in entries if posixpath.basename(entry.path) == PROJECT_FILE]
    blobs = repository.blobs(entry.id for entry in (*links, *projects))
    targets = {entry.path: decode(blobs[entry.id]) for entry in links}
    return inspection.in_sandbox(read_folders, {entry.path: blobs[entry.id] for entry in projects}, targets)


def _sources(repository: Repository, tree: str) -> str:
    folders, entries, submodules = dbt_folders(repository, tree), repository.entries(tree), repository.submodules(tree)
    code = repository.blobs(each.id for each in entries if folders.reads(each.path) and not each.path.endswith(".csv"))
    if any(map(_READS_A_FILE.search, code.values())):
        return tree
    kept = [each for each in entries if each.mode == LINK_MODE or not folders.cannot_read(each.path)]
    return hashlib.sha256(ascii([(each.path, each.mode, each.id) for each in kept + submodules]).encode()).hexdigest()

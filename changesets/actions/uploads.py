"""What CI hands to an environment. The server never runs Jinja, and never calls Metabase."""

import hashlib
import zlib
from contextlib import suppress
from dataclasses import dataclass

from django.conf import settings
from django.utils import timezone

from changesets.access.actor import Actor
from changesets.access.lookup import find_environment, mirror_of
from changesets.actions.common import using_git
from changesets.errors import Invalid
from changesets.judging.artifacts import dbt_folders, digest_serving, has_dbt, note_tree
from changesets.models import ArtifactUpload, ChangeSet, DbtTree, Environment, MetabaseUpload, Role, TokenScope
from changesets.repository.mirror import MissingCommit
from changesets.storage.text import storable
from changesets.storage.writing import audit, changed, locked, mark_moved
from changesets.syncing import inspection
from changesets.syncing.compiled import Checkout, compiled_tree, refuse_edits
from changesets.syncing.project_folder import folder_in
from changesets.syncing.sync import observe
from gates.errors import PlainError
from gates.project.proposal import Artifacts

SAME_COMPILE = "This compile was already uploaded for other files, those of {commit}. Run dbt again on this commit."


@dataclass(frozen=True)
class Missing:
    """Artifacts that the environment waits for: those of the merge of two commits. For its own branch, both are one."""

    change_set: str | None
    tip: str
    head: str


def upload_artifacts(
    actor: Actor,
    environment: str,
    commit: str,
    manifest: bytes,
    catalog: bytes | None = None,
    checkout: Checkout | None = None,
) -> ArtifactUpload:
    """For a whole commit id, or a branch's head. They must match that commit's files, and replace earlier ones.

    With a `checkout`, the commit may be a merge that was never pushed.
    """
    target, checkout = _target(actor, environment), checkout or Checkout()
    _check_size(len(manifest) + len(catalog or b""))
    mirror = mirror_of(target)
    with using_git():
        commit = observe(target).get(commit, commit.lower())
        target.refresh_from_db()
        tree = compiled_tree(mirror, target, commit, checkout)
        files = mirror.tree(tree, folder_in(mirror, target, tree))
    try:
        compiled = inspection.check_artifacts(Artifacts(manifest, catalog), files, checkout.checksums)
        if checkout.uncommitted or checkout.newer:
            refuse_edits(checkout, dbt_folders(mirror, tree), compiled.has_checksums)
    except PlainError as error:
        raise Invalid(str(error), "manifest") from None
    sources, invocation = note_tree(mirror, tree), storable(compiled.invocation)
    digest = _digest(_digest(manifest).encode() + (catalog or b""))
    stored = {"commit": commit, "digest": digest, "invocation": invocation, "uploaded_at": timezone.now()}
    stored |= {"manifest": zlib.compress(manifest, 1), "catalog": zlib.compress(catalog, 1) if catalog else None}
    with locked(target.pk) as target:
        _refuse_second_use(target, invocation, tree, sources)
        before = {"digest": target.artifacts.filter(tree=tree).values_list("digest", flat=True).first()}
        upload, _ = ArtifactUpload.objects.update_or_create(environment=target, tree=tree, defaults=stored)
        if digest_serving(target, target.tip_tree) == digest:
            Environment.objects.filter(pk=target.pk).update(scanned_tip="")
        mark_moved(target)
        named = {"commit": commit, "tree": tree, "digest": digest}
        audit(actor, "artifacts.uploaded", target, **named, changes=changed(before, {"digest": digest}))
    return upload


def missing_artifacts(actor: Actor, environment: str) -> list[Missing]:
    """After a fetch: the tip, then the open change sets that merge, approved ones first. One compile is listed once."""
    target = _target(actor, environment)
    mirror, found = mirror_of(target), dict[str, Missing]()
    with using_git():
        observe(target)
        target.refresh_from_db()
        opened = target.change_sets.filter(state__in=ChangeSet.OPEN, branch_missing=False)
        rows = sorted(opened.values_list("state", "pk", "current__head"), key=lambda row: -ChangeSet.OPEN.index(row[0]))
        for _, key, head in [("", None, target.tip), *rows] if target.tip else ():
            with suppress(MissingCommit):
                mirror.fetch([target.tip, head])
                tree = mirror.merge(target.tip, head)
                if tree and has_dbt(mirror.tree_near(tree, target.tip_tree, folder_in(mirror, target, tree))):
                    sources = note_tree(mirror, tree)
                    if not digest_serving(target, tree):
                        found.setdefault(sources, Missing(key, target.tip, head))
    return list(found.values())


def _refuse_second_use(environment: Environment, invocation: str, tree: str, sources: str) -> None:
    """A compile that failed, or was never run, leaves the manifest of the one before it in place."""
    alike = DbtTree.objects.filter(sources=sources).values("tree")
    earlier = environment.artifacts.filter(invocation=invocation).exclude(tree=tree).exclude(tree__in=alike)
    if invocation and (commit := earlier.values_list("commit", flat=True).first()):
        raise Invalid(SAME_COMPILE.format(commit=commit[:12]), "manifest")


def upload_metabase(actor: Actor, environment: str, snapshot: bytes) -> MetabaseUpload:
    """It replaces the environment's earlier snapshot, unless that was taken later."""
    target = _target(actor, environment)
    _check_size(len(snapshot))
    try:
        taken_at = inspection.snapshot_date(snapshot)
    except PlainError as error:
        raise Invalid(str(error), "snapshot") from None
    stored = {"digest": _digest(snapshot), "content": zlib.compress(snapshot, 1), "taken_at": taken_at}
    with locked(target.pk) as target:
        if MetabaseUpload.objects.filter(
            environment=target, taken_at__gt=taken_at, taken_at__lte=timezone.now()
        ).exists():
            raise Invalid("The environment already has a snapshot that was taken later.", "snapshot")
        before = _snapshot_facts(target)
        upload, _ = MetabaseUpload.objects.update_or_create(
            environment=target, defaults={**stored, "uploaded_at": timezone.now()}
        )
        mark_moved(target)
        audit(
            actor,
            "metabase.uploaded",
            target,
            taken_at=taken_at.isoformat(),
            digest=upload.digest,
            changes=changed(before, _snapshot_facts(target)),
        )
    return upload


def _snapshot_facts(environment: Environment) -> dict[str, object]:
    found = MetabaseUpload.objects.filter(environment=environment).values_list("taken_at", "digest").first()
    return {"taken_at": found[0].isoformat(), "digest": found[1]} if found else {}


def _target(actor: Actor, environment: str) -> Environment:
    return find_environment(actor, environment, Role.AUTHOR if actor.token else Role.ADMIN, TokenScope.UPLOAD)


def _check_size(size: int) -> None:
    if size > settings.RL_UPLOAD_BYTES:
        raise Invalid(f"An upload holds at most {settings.RL_UPLOAD_BYTES >> 20} MB.")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()

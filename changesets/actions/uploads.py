"""What CI hands to an environment. The server never runs Jinja, and never calls Metabase."""

import hashlib
import zlib

from django.conf import settings
from django.utils import timezone

from changesets import inspection
from changesets.actions.common import using_git
from changesets.actor import Actor
from changesets.errors import Invalid
from changesets.lookup import find_environment, mirror_of
from changesets.models import ArtifactUpload, Environment, MetabaseUpload, Role, Scope
from changesets.repository.mirror import MissingCommit
from changesets.repository.reading import OBJECT_ID
from changesets.sync import observe
from changesets.writing import audit, locked, mark_moved
from gates.errors import PlainError
from gates.project.proposal import Artifacts

NO_COMMIT = "The repository has no such commit. Push it first, and give its whole id."


def upload_artifacts(
    actor: Actor, environment: str, commit: str, manifest: bytes, catalog: bytes | None = None
) -> ArtifactUpload:
    """For a whole commit id, or a branch's head. They must match that commit's files, and replace earlier ones."""
    target = _target(actor, environment)
    _check_size(len(manifest) + len(catalog or b""))
    mirror = mirror_of(target)
    with using_git():
        commit = observe(target).get(commit, commit.lower())
        try:
            if not OBJECT_ID.fullmatch(commit):
                raise MissingCommit
            mirror.fetch([commit])
            tree = mirror.commits([commit])[commit].tree
        except (MissingCommit, KeyError):
            raise Invalid(NO_COMMIT, "commit") from None
        files = mirror.tree(tree)
    try:
        inspection.check_artifacts(Artifacts(manifest, catalog), files)
    except PlainError as error:
        raise Invalid(str(error), "manifest") from None
    digest = _digest(_digest(manifest).encode() + (catalog or b""))
    stored = {"commit": commit, "digest": digest, "uploaded_at": timezone.now()}
    stored |= {"manifest": zlib.compress(manifest, 1), "catalog": zlib.compress(catalog, 1) if catalog else None}
    with locked(target.pk) as target:
        upload, _ = ArtifactUpload.objects.update_or_create(environment=target, tree=tree, defaults=stored)
        if tree == target.tip_tree:
            Environment.objects.filter(pk=target.pk).update(scanned_tip="")
        mark_moved(target)
        audit(actor, "artifacts.uploaded", target, commit=commit, digest=digest)
    return upload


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
        upload, _ = MetabaseUpload.objects.update_or_create(
            environment=target, defaults={**stored, "uploaded_at": timezone.now()}
        )
        mark_moved(target)
        audit(actor, "metabase.uploaded", target, taken_at=taken_at.isoformat(), digest=upload.digest)
    return upload


def _target(actor: Actor, environment: str) -> Environment:
    return find_environment(actor, environment, Role.AUTHOR if actor.token else Role.ADMIN, Scope.UPLOAD)


def _check_size(size: int) -> None:
    if size > settings.RL_UPLOAD_BYTES:
        raise Invalid(f"An upload holds at most {settings.RL_UPLOAD_BYTES >> 20} MB.")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()

"""Sync on request, and on the git host's call."""

import hashlib
import hmac
from collections.abc import Mapping

from django.utils import timezone

from changesets.access.actor import SERVER, Actor
from changesets.access.lookup import find_environment
from changesets.access.rights import require, roles_of
from changesets.errors import Forbidden
from changesets.judging.direct import judge_again
from changesets.models import Environment, GitHost, Role, TokenScope
from changesets.pulls.calling import alike
from changesets.storage.text import storable
from changesets.storage.writing import audit, changed, locked
from changesets.syncing import sync


def sync_now(actor: Actor, environment: str | None = None) -> list[Environment]:
    """One environment, or all of the actor's. Each comes back with its `tip`, and its `sync_error` if it failed."""
    named = [find_environment(actor, environment)] if environment else None
    targets = named or list(Environment.objects.filter(pk__in=roles_of(actor)))
    if not targets:
        raise Forbidden("That takes a role in an environment.")
    for target in targets:
        require(actor, target, Role.AUTHOR, TokenScope.SYNC)
        error = sync.sync(target)
        with locked(target.pk) as fresh:
            changes = changed({"tip": target.tip}, {"tip": fresh.tip})
            audit(actor, "environment.synced", fresh, tip=fresh.tip, error=error, changes=changes)
            judge_again(fresh, faults_too=True)
            fresh.hosts.update(next_listing_at=timezone.now())
    return list(Environment.objects.filter(pk__in=[target.pk for target in targets]))


def receive_webhook(environment: str, body: bytes, headers: Mapping[str, str]) -> None:
    """Has a worker sync and read the pull requests at once. Nothing in the body is believed.

    An unknown name reads as a bad signature.
    """
    target = Environment.objects.filter(name=storable(environment)).first()
    if target is None or not _is_signed(target.webhook_secret, body, {k.lower(): v for k, v in headers.items()}):
        raise Forbidden("The webhook's signature is missing or wrong.")
    with locked(target.pk):
        Environment.objects.filter(pk=target.pk).update(next_sync_at=timezone.now())
        audit(SERVER, "environment.webhook_received", target)
    # All that share the project: a pull request into one bears on the statuses of another's with the same commit.
    for host in target.hosts.in_use():
        for key in alike(host).values_list("pk", flat=True):
            GitHost.objects.filter(pk=key).update(next_listing_at=timezone.now())


def _is_signed(secret: str, body: bytes, headers: Mapping[str, str]) -> bool:
    digest = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    expected = {
        "x-hub-signature-256": f"sha256={digest}",
        "x-hub-signature": f"sha256={digest}",
        "x-gitea-signature": digest,
        "x-forgejo-signature": digest,
        "x-gitlab-token": secret,
    }
    return any(
        hmac.compare_digest(storable(headers.get(name, "")).encode(), value.encode())
        for name, value in expected.items()
    )

"""What all calls to a git host share: its client, its rate limit, and one writer at a time."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from changesets.hosts import registry
from changesets.hosts.interface import Host, HostError, Trouble
from changesets.models import GitHost
from changesets.models.hosts import GitHosts

# Renewed before each write. One that takes longer is made again.
TURN = timedelta(seconds=90)


class TurnLost(Exception):
    """This worker stood still for so long that another may have taken over."""


def connect(host: GitHost) -> Host:
    return registry.connect(host.kind, host.url, host.project, host.token)


def alike(host: GitHost) -> GitHosts:
    """All that may be the same project. Two addresses can be of one host, so the name alone decides."""
    return GitHost.objects.filter(project__iexact=host.project)


def note_limit(host: GitHost, error: HostError) -> bool:
    """Whether it was a rate limit, which then holds for everything that uses this token."""
    if error.kind is not Trouble.RATE_LIMITED:
        return False
    until = timezone.now() + timedelta(seconds=error.retry_after or 60)
    GitHost.objects.filter(url=host.url, token=host.token).update(limited_until=until)
    return True


def may_be_done(error: HostError) -> bool:
    """Whether the host may have done, or may yet do, what it gave this answer to."""
    return error.is_passing and error.kind is not Trouble.RATE_LIMITED and not 400 <= error.status < 500


class Turn:
    def __init__(self, name: str) -> None:
        self._rows = GitHost.objects.filter(held_by=name)

    def renew(self) -> None:
        if not self._rows.filter(held_until__gt=timezone.now()).update(held_until=timezone.now() + TURN):
            raise TurnLost


@contextmanager
def turn_at(host: GitHost) -> Iterator[Turn | None]:
    """None while another worker writes to the project. Environments that share it share its commits' statuses."""
    name, now = secrets.token_hex(16), timezone.now()
    with transaction.atomic():
        rows = list(alike(host).select_for_update(no_key=True).order_by("pk"))
        is_free = not any(row.held_until and row.held_until > now for row in rows)
        if is_free:
            GitHost.objects.filter(pk=host.pk).update(held_by=name, held_until=now + TURN)
    if not is_free:
        yield None
        return
    try:
        yield Turn(name)
    finally:
        GitHost.objects.filter(held_by=name).update(held_by="", held_until=None)

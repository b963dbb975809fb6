"""Read an environment's pull requests from its git host, and keep them."""

import logging
from collections.abc import Iterable
from datetime import timedelta

from django.conf import settings
from django.db.models import F, Q
from django.utils import timezone

from changesets.actions.proposing import TEXT_LIMIT, TITLE_LIMIT
from changesets.errors import Refused
from changesets.hosts import interface
from changesets.hosts.interface import Host, HostError, Trouble
from changesets.models import GitHost, PullRequest
from changesets.pulls import calling, following
from changesets.pulls.wanted import is_overdue
from changesets.repository import GitError
from changesets.storage.text import storable
from changesets.storage.writing import locked

logger = logging.getLogger(__name__)

_AFTER_ERROR = timedelta(seconds=15)


def take_due(busy: Iterable[int] = ()) -> list[GitHost]:
    """The hosts whose turn it is. Of several workers, one gets each."""
    now = timezone.now()
    may_ask = Q(limited_until=None) | Q(limited_until__lte=now) | Q(removed_at__isnull=False)
    due = GitHost.objects.filter(may_ask, next_listing_at__lte=now).exclude(pk__in=busy).select_related("environment")
    taken = []
    for host in due:
        mine = GitHost.objects.filter(pk=host.pk, listings_started=host.listings_started)
        host.listings_started += 1
        later = now + timedelta(seconds=settings.RL_SYNC_SECONDS)
        if mine.update(next_listing_at=later, listings_started=F("listings_started") + 1):
            taken.append(host)
    return taken


def refresh(host: GitHost) -> None:
    """For a host from `take_due`."""
    if host.removed_at is None:
        try:
            with calling.connect(host) as client:
                _store(host, client, _read(host, client))
        except HostError as error:
            _note_failure(host, error)
    try:
        following.follow(host)
    except (GitError, Refused) as error:
        # The environment's own sync meets the same fault, and keeps it for the admins.
        logger.warning("The pull requests of %s could not be followed: %s", host.environment.name, error)


def _read(host: GitHost, client: Host) -> dict[int, interface.PullRequest | None]:
    """By number. None for one that was deleted."""
    branch = host.environment.branch
    found: dict[int, interface.PullRequest | None] = {each.number: each for each in client.open_pull_requests(branch)}
    watched = host.pull_requests.filter(state="open", target=branch).values_list("number", flat=True)
    for number in sorted(set(watched) - found.keys()):
        try:
            found[number] = client.pull_request(number)
        except HostError as error:
            if error.kind is not Trouble.NOT_FOUND:
                raise
            found[number] = None
    return found


def _store(host: GitHost, client: Host, found: dict[int, interface.PullRequest | None]) -> None:
    with locked(host.environment_id):
        is_latest = GitHost.objects.filter(pk=host.pk, listing_stored__lt=host.listings_started)
        if not is_latest.update(listing_stored=host.listings_started, listed_at=timezone.now(), listing_error=""):
            return
        if is_overdue(host.listed_at):
            # The database may come from a backup, and not know of greens that were written since.
            host.statuses.filter(settled=False).exclude(state="success").update(digest="")
        stored = {each.number: each for each in host.pull_requests.filter(number__in=found)}
        for number, seen in found.items():
            facts = _facts(seen, client) if seen else {"state": "closed"}
            if (pull := stored.get(number)) is None:
                PullRequest.objects.create(host=host, number=number, **facts)
            elif moved := {name: value for name, value in facts.items() if getattr(pull, name) != value}:
                PullRequest.objects.filter(pk=pull.pk).update(settled=False, **moved)
                following.reword(pull, {name: moved[name] for name in moved.keys() & {"title", "description"}})


def _facts(seen: interface.PullRequest, client: Host) -> dict[str, object]:
    return {
        "title": " ".join(storable(seen.title).split())[:TITLE_LIMIT] or f"Pull request {seen.number}",
        "description": storable(seen.description).replace("\r\n", "\n").strip()[:TEXT_LIMIT],
        "login": storable(seen.author).lower(),
        "state": seen.state,
        "draft": seen.draft,
        "head": seen.head_commit,
        "branch": storable(seen.head_branch),
        "from_fork": seen.from_fork,
        "ref": client.head_ref(seen.number),
        "target": storable(seen.target_branch),
        "merge_commit": seen.merge_commit,
        "url": storable(seen.url),
        "statuses_in": seen.statuses_in,
    }


def _note_failure(host: GitHost, error: HostError) -> None:
    logger.warning("The pull requests of %s could not be read: %s", host.environment.name, error)
    row = GitHost.objects.filter(pk=host.pk, listing_stored__lt=host.listings_started)
    if calling.note_limit(host, error):
        row.update(next_listing_at=timezone.now())
        return
    row.update(listing_error=storable(str(error)))
    if error.is_passing:
        soon = timezone.now() + _AFTER_ERROR
        row.filter(next_listing_at__gt=soon).update(next_listing_at=soon)

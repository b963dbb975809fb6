"""Bring the host in line with what it should show. One worker at a time does, from the state of the moment."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from changesets.access.actor import SERVER
from changesets.hosts.interface import Host, HostError, Trouble
from changesets.models import CommitStatus, GitHost, PullRequest
from changesets.pulls import calling, merging
from changesets.pulls.calling import Turn, TurnLost
from changesets.pulls.comment import Comment
from changesets.pulls.owed import Write, owed, owed_on
from changesets.pulls.wanted import Status
from changesets.storage.text import storable
from changesets.storage.writing import audit, locked

logger = logging.getLogger(__name__)

# After this long the list of writes is made anew, so that taking a green back never waits behind many others.
_FRESH_SECONDS = 1.0
# Then the project is left to any other environment that shares it.
_TURN_SECONDS = 10.0
_LONGEST_PAUSE = 60
_AFTER_REFUSAL = timedelta(minutes=2)
# How long a host that was removed is kept for taking its statuses back.
RETIREMENT = timedelta(days=1)


def with_work(busy: Iterable[int] = ()) -> list[GitHost]:
    """In any order, so that of several that share a project none always finds it taken."""
    hosts = GitHost.objects.exclude(pk__in=busy).select_related("environment").order_by("?")
    return [host for host in hosts if _is_spent(host) or _due(host) or merging.waiting(host).exists()]


def deliver(host: GitHost) -> None:
    with suppress(TurnLost), calling.turn_at(host) as turn:
        if turn is None or (fresh := _reloaded(host)) is None:
            return
        with calling.connect(fresh) as client:
            until = time.monotonic() + _TURN_SECONDS
            while _write_some(fresh, client, turn) and time.monotonic() < until:
                pass
            merging.merge_waiting(fresh, client, turn)
        _tidy(fresh)


def _reloaded(host: GitHost) -> GitHost | None:
    return GitHost.objects.filter(pk=host.pk).select_related("environment").first()


def _due(host: GitHost) -> list[Write]:
    writes = [] if host.is_limited else owed(host)
    # A host that takes whatever statuses there are must not find the green one alone.
    held = {write.commit for write in writes if write.content and not write.is_green}
    return [write for write in writes if write.is_due(host) and not (write.is_green and write.commit in held)]


def _write_some(seen: GitHost, client: Host, turn: Turn) -> bool:
    """Whether there may be more to write now."""
    host = _reloaded(seen)
    if host is None or host.token != seen.token:
        return False
    writes = _due(host)
    until = time.monotonic() + _FRESH_SECONDS
    for write in writes:
        if write.content is None:
            _settle(write)
        elif _is_still_owed(host, write) and not _write(host, client, turn, write):
            return False
        if time.monotonic() > until:
            break
    return bool(writes)


def _is_still_owed(host: GitHost, write: Write) -> bool:
    """A green is worked out once more, at the last moment."""
    if not (write.is_green and isinstance(row := write.row, CommitStatus)):
        return True
    now = owed_on(host, [row.commit])
    return any(getattr(each.row, "context", "") == row.context and each.content == write.content for each in now)


def _write(host: GitHost, client: Host, turn: Turn, write: Write) -> bool:
    """False if the host as a whole is in trouble."""
    row, content = write.row, write.content
    text = content.text() if isinstance(content, Comment) else ""
    turn.renew()
    before: dict[str, object] = {"digest": row.digest, "doubted_at": row.doubted_at}
    # Saved first, so that after a crash in mid-call nothing is taken as known.
    doubt: dict[str, object] = {"digest": "", "doubted_at": timezone.now(), "settled": False}
    if isinstance(row, CommitStatus) and isinstance(content, Status):
        if row.pk is None:
            row.save()
        before["state"], doubt["state"] = row.state, content.state
        others = CommitStatus.objects.filter(host__in=calling.alike(host), commit=row.commit, context=row.context)
        others.exclude(pk=row.pk).exclude(digest=write.digest).update(digest="")
    _stored(row).update(**doubt)
    done: dict[str, object] = {"digest": write.digest, "doubted_at": row.doubted_at, "error": "", "refused": ""}
    try:
        if isinstance(row, PullRequest):
            done["comment_id"] = client.put_comment(write.number, text, row.comment_id)
        elif isinstance(content, Status):
            client.set_status(write.number, row.commit, row.context, content.state, content.sentence, content.link)
            done |= {"number": write.number, "writes": F("writes") + 1}
    except HostError as error:
        _keep_turn(turn, row)
        _stored(row).update(**({"doubted_at": timezone.now()} if calling.may_be_done(error) else before))
        return _note_failure(host, client, write, error)
    _keep_turn(turn, row)
    _stored(row).update(sent_at=timezone.now(), **done)
    GitHost.objects.filter(pk=host.pk).exclude(failures=0).update(failures=0, paused_until=None)
    return True


def _keep_turn(turn: Turn, row: CommitStatus | PullRequest) -> None:
    try:
        turn.renew()
    except TurnLost:
        # The call may have landed after one by the worker that took over.
        _stored(row).update(digest="", doubted_at=timezone.now(), settled=False)
        raise


def _note_failure(host: GitHost, client: Host, write: Write, error: HostError) -> bool:
    logger.warning("The git host of %s did not take a write: %s", host.environment.name, error)
    if calling.note_limit(host, error):
        return False
    sentence, is_general = storable(str(error)), error.is_passing or error.kind is Trouble.UNAUTHORISED
    if write.is_last and not is_general and _is_in_vain(client, write, error):
        _stored(write.row).update(digest=write.digest, doubted_at=None, error="", refused="")
        return True
    retry_at = None if is_general else timezone.now() + _AFTER_REFUSAL
    _stored(write.row).update(error=sentence, refused=write.digest, retry_at=retry_at)
    trouble: dict[str, object] = {"delivery_error": sentence}
    if is_general:
        pause = max(min(2 ** min(host.failures + 1, 10), _LONGEST_PAUSE), error.retry_after or 0)
        trouble |= {"failures": F("failures") + 1, "paused_until": timezone.now() + timedelta(seconds=pause)}
    # A new token has not failed yet.
    GitHost.objects.filter(pk=host.pk, token=host.token).update(**trouble)
    return not is_general


def _is_in_vain(client: Host, write: Write, error: HostError) -> bool:
    """A last comment is not worth insisting on. Nor is a status, if the project is in sight and the commit is not."""
    if isinstance(write.row, PullRequest) or error.kind is Trouble.NO_PLACE:
        return True
    with suppress(HostError):
        return (error.kind is Trouble.NOT_FOUND or error.status == 422) and bool(client.access().can_write)
    return False


def _settle(write: Write) -> None:
    row = _stored(write.row)
    row.update(error="", refused="")
    if isinstance(pull := write.row, PullRequest):
        # A listing may have reopened it since.
        row = PullRequest.objects.filter(pk=pull.pk, state=pull.state, target=pull.target, ended=True)
    row.update(settled=write.is_last)


def _stored(row: CommitStatus | PullRequest) -> QuerySet[CommitStatus] | QuerySet[PullRequest]:
    return type(row).objects.filter(pk=row.pk)


def _is_spent(host: GitHost) -> bool:
    if host.removed_at is None:
        return False
    is_done = not (host.statuses.filter(settled=False).exists() or host.pull_requests.filter(settled=False).exists())
    return is_done or host.removed_at < timezone.now() - RETIREMENT


def _tidy(host: GitHost) -> None:
    if _is_spent(host):
        with locked(host.environment_id) as environment:
            if left := sorted(set(host.statuses.filter(settled=False).values_list("commit", flat=True))):
                audit(SERVER, "environment.statuses_left", environment, project=host.project, commits=left)
            host.delete()
        return
    failing = ~Q(error="") & Q(settled=False)
    errors = [*host.statuses.filter(failing).values_list("error", flat=True)[:1]]
    errors += host.pull_requests.filter(failing).values_list("error", flat=True)[:1]
    GitHost.objects.filter(pk=host.pk).update(delivery_error=errors[0] if errors else "")

"""The worker's half of an Apply to a branch that takes pull requests only: it has the host merge the judged commit."""

from contextlib import suppress
from datetime import timedelta
from time import sleep

from django.db.models import QuerySet
from django.utils import timezone

from changesets.access.actor import Actor
from changesets.actions.applying import HOST_SECONDS, MOVED, merge_message
from changesets.errors import Refused
from changesets.hosts.interface import Host, HostError
from changesets.models import Application, GitHost
from changesets.pulls import calling
from changesets.pulls.calling import Turn
from changesets.pulls.owed import owed_on
from changesets.repository import GitError
from changesets.review.allowed_actions import AllowedActions
from changesets.storage.text import storable
from changesets.storage.writing import locked_change_set
from changesets.syncing.sync import observe

OTHER_PULL = "Its pull request is closed, has another target or has another commit, so nothing was merged."
NOT_THERE = "The git host says that it merged, but the branch does not show it yet. It reads applied once it does."
IN_DOUBT = "It may have merged all the same, and will then read applied."
_BRIEF_SECONDS = 5


def waiting(host: GitHost) -> QuerySet[Application]:
    """Only while the person who asked still waits: nothing is merged later by itself."""
    since = timezone.now() - timedelta(seconds=HOST_SECONDS)
    return Application.objects.filter(pull_request__host=host, asked_at=None, refusal="", started_at__gt=since)


def merge_waiting(host: GitHost, client: Host, turn: Turn) -> None:
    for push in waiting(host).select_related("pull_request", "revision__change_set__environment", "user"):
        row = Application.objects.filter(pk=push.pk)
        try:
            _merge(GitHost.objects.get(pk=host.pk), client, turn, push)
        except HostError as error:
            calling.note_limit(host, error)
            if calling.may_be_done(error) and row.filter(asked_at__isnull=False).exists():
                _look(push)
                row.update(refusal=storable(f"{error} {IN_DOUBT}"), in_doubt=True)
            elif _is_worth_a_wait(push, error):
                row.update(asked_at=None)
                sleep(error.retry_after or 0)
            else:
                row.update(asked_at=None, refusal=storable(f"{error} Nothing was merged."), in_doubt=True)
        except (GitError, Refused) as refusal:
            row.update(refusal=str(refusal), in_doubt=True)


def _merge(host: GitHost, client: Host, turn: Turn, push: Application) -> None:
    assert push.pull_request
    number, head, change_set = push.pull_request.number, push.revision.head, push.revision.change_set
    if host.is_limited:
        raise Refused(f"{host.error} Nothing was merged.")
    if any(write.content and write.is_due(host) for write in owed_on(host, [head])):
        # The host may require them.
        return
    now = client.pull_request(number)
    if host.removed_at or (now.state, now.target_branch, now.head_commit) != ("open", host.environment.branch, head):
        raise Refused(OTHER_PULL)
    # No host takes the target's commit as a condition, so this look comes as late as it can.
    observe(change_set.environment, [change_set.pk])
    turn.renew()
    with locked_change_set(change_set) as change_set:
        actor = Actor(push.user)
        offers = AllowedActions(actor, change_set)
        if change_set.environment.tip != push.onto or offers.standing.run.pk != push.run_id or offers.standing.is_stale:
            raise Refused(MOVED)
        offers.apply.check()
        if not waiting(host).filter(pk=push.pk).update(asked_at=timezone.now(), approvals=offers.approvals.record()):
            return
        message = merge_message(actor, change_set, offers)
    client.merge(number, head, message)
    GitHost.objects.filter(pk=host.pk).update(next_listing_at=timezone.now())
    _look(push)
    # Its row is gone if it reads applied.
    raise Refused(NOT_THERE)


def _look(push: Application) -> None:
    """Finding the merge is left to the sync, which compares its tree with the judged one."""
    with suppress(GitError, Refused):
        observe(push.revision.change_set.environment, [push.revision.change_set_id])


def _is_worth_a_wait(push: Application, error: HostError) -> bool:
    left = push.started_at + timedelta(seconds=HOST_SECONDS - 2 * _BRIEF_SECONDS) - timezone.now()
    return error.retry_after is not None and error.retry_after <= _BRIEF_SECONDS and left > timedelta(0)

"""Asking for runs, and waiting a little for their answers."""

import time
from collections.abc import Callable, Collection
from time import sleep

from celery import current_app
from django.db import transaction

from changesets.judging.reuse import forget_answer, has_answer
from changesets.judging.status import standing_of
from changesets.models import ChangeSet, Environment
from changesets.storage.writing import locked_change_set
from gates.models import Outcome, Run
from gates.runs.leases import supersede
from gates.runs.messages import WAKE, send

WAIT_SECONDS = 8.0
_POLL_SECONDS = 0.015
_REST_SECONDS = 10
_broker_failed_at = -float("inf")


def new_run(environment: Environment, priority: int = Run.Priority.AWAITED) -> Run:
    if priority == Run.Priority.AWAITED:
        transaction.on_commit(wake)
    return Run.objects.create(environment=environment.name, priority=priority)


def wake() -> None:
    """Workers also look by themselves, so a request never waits twice in a row on a broker that is down."""
    global _broker_failed_at
    if time.monotonic() - _broker_failed_at > _REST_SECONDS and not send(current_app, WAKE):
        _broker_failed_at = time.monotonic()


def run_again(change_set: ChangeSet, priority: int = Run.Priority.AWAITED, *, may_reuse: bool = False) -> None:
    """Under the lock. Whatever the old run says from now on changes nothing.

    With `may_reuse`, nobody asked for it, and the plane's last answer serves if the question is the same.
    """
    if not may_reuse:
        forget_answer(change_set)
    revision = change_set.revision
    supersede(Run.objects.filter(pk=revision.run_id))
    revision.run = new_run(change_set.environment, priority)
    revision.save(update_fields=["run"])


def ask(change_set: ChangeSet, again: Collection[Outcome] = ()) -> ChangeSet:
    """Run again what is stale, or ended in one of these ways. What waits in the background moves up the queue."""
    with locked_change_set(change_set) as change_set:
        if change_set.is_open:
            standing = standing_of(change_set)
            run = standing.run
            if run.outcome in again or _may_repeat(change_set, again):
                run_again(change_set)
            elif standing.is_stale or run.stage == Run.Stage.SUPERSEDED:
                run_again(change_set, may_reuse=True)
            elif run.stage == Run.Stage.QUEUED and run.priority != Run.Priority.AWAITED:
                Run.objects.filter(pk=run.pk).update(priority=Run.Priority.AWAITED)
                transaction.on_commit(wake)
        return change_set


def _may_repeat(change_set: ChangeSet, outcomes: Collection[Outcome]) -> bool:
    """Whether a run that is under way could end in one of these ways once more, without a look at the data."""
    revision = change_set.revision
    if not outcomes or revision.run.stage not in Run.UNDER_WAY or not has_answer(change_set):
        return False
    return Run.objects.filter(last_judged_of=revision, outcome__in=outcomes).exists()


def deadline() -> float:
    return time.monotonic() + WAIT_SECONDS


def wait_until(condition: Callable[[], object], seconds: float) -> None:
    """For what a worker does, other than a run. Returns when it is so, or the time is up."""
    until = time.monotonic() + seconds
    while not condition() and time.monotonic() < until:
        sleep(5 * _POLL_SECONDS)


def wait_for_answer(change_set: ChangeSet, until: float) -> None:
    """Returns when the result is settled and current, or the time is up."""
    under_way = Run.objects.filter(revision__current_of=change_set.pk, stage__in=Run.UNDER_WAY)
    while change_set.is_open and change_set.revision.run.stage in Run.UNDER_WAY:
        while under_way.exists():
            if time.monotonic() > until:
                return
            sleep(_POLL_SECONDS)
        if time.monotonic() > until:
            return
        change_set = ask(change_set)

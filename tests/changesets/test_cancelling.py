"""A run that nobody waits for is stopped, leaves no result, and is asked again if it is wanted after all."""

import pytest

from changesets import tasks
from changesets.actions import proposing, sync
from changesets.judging import holding, scan, sweep, unjudged, worker
from changesets.models import AuditEvent, PlaneAnswer
from gates.common.serial import to_json
from gates.models import Run
from gates.plane.plane import Plane
from gates.runs import messages
from gates.sandbox.cancelling import Cancelled
from tests.changesets.test_runs import PASSED, plane, queued, wire  # noqa: F401
from tests.plane.test_cancelling import ENDLESS
from tests.support.git import git
from tests.support.processes import wait_for
from tests.support.site import CLEAN, view


def push(site, branch, files):
    site.host.push(branch, files)
    sync.sync_now(site.author)


MOVES = {
    "a new revision": lambda site, _: push(site, "change", view("change", f"{CLEAN} where id > 1")),
    "closing": lambda site, change: proposing.close(site.author, change),
    "a new tip": lambda site, _: (push(site, "main", {"README.md": "Words."}), sweep.follow_moved_inputs()),
}


@pytest.mark.parametrize("move", MOVES)
def test_a_workers_own_plane_is_stopped_in_mid_run_and_the_commit_is_judged_when_it_comes_back(site, monkeypatch, move):
    site.use_plane("duckdb")
    change, run, stopped = queued(site), Plane.run, []
    first, head = site.run(change), site.host.head("change")

    def progress(said):
        if "Running model" in said and not stopped:
            MOVES[move](site, change)
            holding.cancel_unwanted()

    def watched(self, job):
        try:
            return run(self, job, progress)
        except Cancelled:
            stopped.append(job)
            assert not PlaneAnswer.objects.exists()
            raise

    monkeypatch.setattr(Plane, "run", watched)
    worker.work()
    first.refresh_from_db()
    assert (len(stopped), first.stage, first.outcome) == (1, "superseded", "running")

    git(site.host.path, "update-ref", "refs/heads/change", head)
    proposing.reopen(site.author, change) if move == "closing" else sync.sync_now(site.author)
    site.work()
    assert site.states(change) == PASSED


def test_a_change_set_that_is_closed_first_says_so_and_its_run_never_starts(site):
    change = queued(site)
    run = site.run(change)
    proposing.close(site.author, change)
    site.work()
    run.refresh_from_db()
    answer = site.report(change).verdict.submit
    assert (run.attempt, answer.allowed, answer.sentence) == (0, False, unjudged.CLOSED_FIRST)
    assert not AuditEvent.objects.filter(action="change_set.judged").exists()


def test_one_that_is_closed_while_it_is_judged_again_keeps_its_last_report(site):
    change = site.propose()
    before = site.report(change)
    MOVES["a new tip"](site, change)
    proposing.close(site.author, change)
    assert site.report(change) == before


def test_a_plane_apart_drops_what_is_superseded_and_keeps_the_same_commit_of_another(site, wire):  # noqa: F811
    change = site.propose(files=view("change", ENDLESS))
    git(site.host.path, "branch", "twin", "change")
    twin = proposing.propose(site.reviewer, "prod", "twin").pk
    for sql in (f"{ENDLESS} where n > 0", CLEAN):
        site.work()
        push(site, "change", view("change", sql))
    site.work()
    for order in wire.orders:
        wire.service.take(order)
    assert len(wire.orders) == 4

    tasks.plane_announced(to_json(wire.service.announcement()))
    tasks.plane_answered(wire.answers.get(timeout=120))
    assert site.states(change) == PASSED
    wait_for(lambda: wire.service.announcement().holding == ((site.run(twin).pk, 1),))

    proposing.close(site.reviewer, twin)
    tasks.plane_announced(to_json(wire.service.announcement()))
    wait_for(lambda: not wire.service.announcement().holding)
    assert wire.answers.empty()


def test_a_plane_of_an_earlier_release_is_sent_no_cancellation(site, wire, monkeypatch):  # noqa: F811
    sent = []
    monkeypatch.setattr(worker, "send", lambda _, task, *more, **keys: sent.append(task))
    wire.announce(holding=((99, 1),))
    assert messages.PLANE_CANCEL not in sent


def test_the_run_of_pushed_sql_is_dropped_when_that_is_pushed_again(site):
    site.work()
    for sql in (CLEAN, f"{CLEAN} where id > 1"):
        push(site, "main", view("pushed", sql))
        scan.scan(site.environment)
    sweep.drop_unwanted_runs()
    assert list(Run.objects.order_by("id").values_list("stage", flat=True))[-2:] == ["superseded", "queued"]

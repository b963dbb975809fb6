"""Things that happen at once: first at a chosen moment, then on real threads beside a real keeper."""

import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from changesets.access.actor import OPERATOR
from changesets.actions import applying, environments, proposing, reviewing, sync
from changesets.errors import Refused
from changesets.judging import asking
from changesets.judging.background import BackgroundThreads
from changesets.models import AuditEvent, ChangeSet, Resource, Review
from changesets.queries import detail
from changesets.repository.failures import RemoteError
from changesets.repository.mirror import Mirror
from changesets.review.allowed_actions import BEING_APPLIED
from gates.judging import chain
from gates.report import verdict
from gates.runs import leases
from tests.support.git import git
from tests.support.processes import wait_for
from tests.support.site import BROKEN, CLEAN, refusal, view


class Crash(BaseException):
    pass


@pytest.fixture
def once(monkeypatch):
    """Do something just before or just after the next call of a function."""

    def around(owner, name, before=lambda: None, after=lambda: None):
        real = getattr(owner, name)

        def interrupted(*arguments, **more):
            monkeypatch.setattr(owner, name, real)
            before()
            result = real(*arguments, **more)
            after()
            return result

        monkeypatch.setattr(owner, name, interrupted)

    return around


def throw(error):
    def raiser():
        raise error

    return raiser


def merges_on_main(site):
    return int(git(site.host.path, "rev-list", "--count", "--merges", "main"))


def test_a_push_just_after_approves_fetch_is_never_applied(site, once):
    change = site.submitted()
    once(Mirror, "heads", after=lambda: site.host.push("change", view("change", f"{CLEAN} where id > 1")))
    reviewing.approve(site.reviewer, change)
    refusal(applying.apply, site.reviewer, change)
    assert (site.state(change), merges_on_main(site)) == ("draft", 0)


def test_a_push_during_apply_is_left_out(site, once):
    change = site.approved()
    once(Mirror, "push", before=lambda: (site.host.push("change", view("change", BROKEN)), sync.sync_now(site.author)))
    applied = applying.apply(site.reviewer, change)
    assert (applied.state, applied.revision.number, site.host.read("views/change.sql")) == ("applied", 1, CLEAN)


def test_a_slow_look_does_not_put_back_an_older_head(site, once):
    change = site.propose()
    site.host.push("change", {"a.md": "Second."})
    once(Mirror, "heads", after=lambda: (site.host.push("change", {"a.md": "Third."}), sync.sync_now(site.author)))
    sync.sync_now(site.author)
    revision = ChangeSet.objects.get(pk=change).revision
    assert (revision.number, revision.head) == (2, site.host.head("change"))


def test_a_tip_that_moves_during_apply_is_judged_before_anything_is_pushed(site, once):
    site.host.push("main", view("orders"))
    harmless, harmed = (
        site.approved("harmless"),
        site.approved("harmed", view("harmed", "select status from marts.orders")),
    )
    once(Mirror, "push", before=lambda: site.host.push("main", {"a.md": "Kept."}))
    applying.apply(site.reviewer, harmless)
    assert (site.host.read("a.md"), site.host.read("views/harmless.sql")) == ("Kept.", CLEAN)

    once(Mirror, "push", before=lambda: site.host.push("main", view("orders", "select id from raw.orders")))
    assert refusal(applying.apply, site.reviewer, harmed) != applying.MOVED
    assert (site.states(harmed)[1], merges_on_main(site)) == ("failed", 1)


def test_a_reader_gets_verdict_and_report_of_one_moment(site, once):
    site.host.push("change", view("change"))
    change = proposing.propose(site.author, "prod", "change").pk
    leases.note(leases.claim(leases.queued()), chain.pending())
    leases.release([(site.run(change).pk, 1)])
    once(detail, "find_change_set", after=site.work)
    shown = detail.detail(site.reviewer, change)
    assert (shown.outcome, shown.report.verdict.settled) == ("running", False)


def test_a_grant_revoked_mid_run_voids_the_pass(site, once):
    once(chain, "examine", after=lambda: environments.remove_grant(OPERATOR, "prod", "analysts", "raw.*"))
    change = site.propose()
    assert refusal(proposing.submit, site.author, change) == verdict.FAILED.format(gate="Catalog")
    assert not AuditEvent.objects.filter(action="change_set.judged", detail__allowed=True).exists()


@pytest.mark.parametrize("found_by", ["sync", "apply"])
def test_a_crash_between_the_push_and_the_commit_of_apply_loses_nothing(site, once, found_by):
    change = site.approved()
    once(Mirror, "push", after=throw(Crash()))
    refusal(applying.apply, site.reviewer, change, kind=Crash)
    assert refusal(proposing.close, site.author, change) == BEING_APPLIED
    pushed = site.host.head()
    site.host.push("main", {"a.md": "Later."})
    shutil.rmtree(site.folder / "home" / "git")

    sync.sync_now(site.author) if found_by == "sync" else applying.apply(site.reviewer, change)
    site.work()
    applied = ChangeSet.objects.get(pk=change)
    assert (applied.state, applied.applied_commit, applied.applied_by) == ("applied", pushed, site.reviewer.user)
    assert (merges_on_main(site), Resource.objects.get(name="marts.change").change_set) == (1, applied)
    assert AuditEvent.objects.filter(action="change_set.applied", actor="reviewer").count() == 1


def test_a_crash_before_the_push_can_be_applied_again_at_once(site, once):
    change = site.approved()
    once(Mirror, "push", before=throw(Crash()))
    refusal(applying.apply, site.reviewer, change, kind=Crash)
    shutil.rmtree(site.folder / "home" / "git")
    assert applying.apply(site.second_reviewer, change).applied_by == site.second_reviewer.user
    assert merges_on_main(site) == 1


def test_a_push_whose_answer_was_lost_turns_up_as_applied(site, once):
    change = site.approved()
    once(Mirror, "push", after=throw(RemoteError("The repository is out of reach.")))
    refusal(applying.apply, site.reviewer, change)
    proposing.close(site.author, change)
    sync.sync_now(site.author)
    assert site.state(change) == "applied"


def at_once(*calls):
    """Each call's result, or its refusal."""
    start = threading.Barrier(len(calls))

    def run(action, *arguments):
        start.wait()
        try:
            return action(*arguments)
        except Refused as refused:
            return refused
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return [future.result() for future in [pool.submit(run, *call) for call in calls]]


@pytest.mark.django_db(transaction=True)
def test_on_real_threads(site, monkeypatch):
    site.host.push("main", view("orders"))
    same, apart = site.approved("same"), [site.approved(f"apart_{number}") for number in range(3)]
    reader = site.approved("reader", view("reader", "select status from marts.orders"))
    narrower = site.approved("narrower", view("orders", "select id from raw.orders"))
    raced = site.submitted("raced")
    site.host.push("twice", view("twice"))
    monkeypatch.setattr(asking, "sleep", time.sleep)

    with BackgroundThreads():
        at_once(*[(applying.apply, actor, same) for actor in (site.reviewer, site.second_reviewer, site.admin)])
        assert (site.state(same), merges_on_main(site)) == ("applied", 1)
        assert AuditEvent.objects.filter(action="change_set.applied").count() == 1

        at_once(*[(applying.apply, site.reviewer, change) for change in (*apart, reader, narrower)])
        assert [site.state(change) for change in apart] == ["applied"] * 3
        assert sorted([site.state(reader), site.state(narrower)]) == ["applied", "approved"]
        assert merges_on_main(site) == 5

        def push_and_sync():
            site.host.push("raced", {"a.md": "Unseen."})
            sync.sync_now(site.author)

        at_once((push_and_sync,), *[(reviewing.approve, actor, raced, 1) for actor in (site.reviewer, site.admin)])
        assert site.state(raced) == "draft"
        assert not Review.objects.filter(revision__change_set=raced, voided_at=None).exists()

        at_once(*[(proposing.propose, actor, "prod", "twice") for actor in (site.author, site.reviewer, site.admin)])
        twice = ChangeSet.objects.get(branch="twice").pk
        wait_for(lambda: site.report(twice).verdict.submit.allowed)
        wait_for(lambda: Resource.objects.filter(change_set__isnull=False).count() == 5)

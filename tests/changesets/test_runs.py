"""Leases, and a plane apart. The messages are the real ones, carried by hand so that they can be lost or repeated."""

import queue
from datetime import UTC, datetime, timedelta

import pytest
from celery import Celery
from django.utils import timezone

from changesets import tasks
from changesets.access.actor import OPERATOR
from changesets.actions import environments, proposing, sync
from changesets.judging import results, sweep, worker
from changesets.models import AuditEvent
from changesets.queries import admin
from gates.common.serial import from_json, to_json
from gates.judging import chain
from gates.models import PlaneRecord, Run
from gates.plane.job import PlaneInfo
from gates.plane.plane import Plane
from gates.report import verdict
from gates.report.gate import Gate
from gates.runs import leases, messages
from gates.runs.plane_service import PlaneService
from tests.support.projects import as_bytes, plane_file
from tests.support.site import BROKEN, refusal, view

ON_PLANE = ["passed", "passed", "running", "waiting"]
PASSED = ["passed", "passed", "passed", "one_engine"]


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    file = tmp_path_factory.mktemp("plane") / "plane.yml"
    file.write_bytes(as_bytes(plane_file("duckdb")))
    with Plane(file) as running:
        yield running


class Wire:
    def __init__(self, plane):
        self.info, self.orders, self.answers = plane.info(), [], queue.Queue()
        self.service = PlaneService(Celery(set_as_current=False), "prod", plane)

    def send(self, app, task, message, queue=None, expires=None):
        if task == messages.PLANE_RUN:
            assert queue == "plane.prod"
            self.orders.append(from_json(messages.Order, to_json(message)))
        elif task == messages.PLANE_CANCEL:
            self.service.cancel(from_json(messages.Cancellation, to_json(message)))
        else:
            self.answers.put(to_json(message))
        return True

    def announce(self, info=None, holding=(), environment="prod", started_at=datetime(2020, 1, 1, tzinfo=UTC)):
        tasks.plane_announced(to_json(messages.Announcement(environment, info or self.info, started_at, holding)))

    def answer_to(self, order):
        self.service.take(order)
        return self.answers.get(timeout=120)


@pytest.fixture
def wire(site, plane, monkeypatch):
    made = Wire(plane)
    monkeypatch.setattr("changesets.judging.worker.send", made.send)
    monkeypatch.setattr("gates.runs.plane_service.send", made.send)
    # The test's own transaction must outlive a task.
    monkeypatch.setattr(tasks, "close_old_connections", lambda: None)
    made.announce()
    return made


def let_leases_end():
    Run.objects.update(lease_until=timezone.now() - timedelta(seconds=1))


def queued(site):
    site.host.push("change", view("change"))
    return proposing.propose(site.author, "prod", "change").pk


def test_a_run_whose_worker_died_is_tried_again(site):
    change = queued(site)
    dead = leases.claim(leases.queued())
    site.work()
    assert site.states(change)[0] == "running"
    let_leases_end()
    site.work()
    assert (site.run(change).attempt, site.states(change)[0]) == (2, "passed")

    results.record(dead, chain.obstructed("fault"))
    assert site.states(change)[0] == "passed"


def test_a_run_that_keeps_breaking_off_could_not_run_until_it_is_asked_again(site, monkeypatch):
    change = queued(site)
    with monkeypatch.context() as broken:
        broken.setattr(chain, "examine", lambda _: 1 / 0)
        for _ in range(leases.ATTEMPTS + 1):
            assert site.states(change)[0] == "running"
            let_leases_end()
            site.work()
    assert site.report(change).verdict.exit_code == 1
    assert site.states(change)[0] == "could_not_run"
    assert proposing.submit(site.author, change).state == "submitted"


def test_work_that_hangs_ends_at_the_deadline(site):
    change = queued(site)
    run = leases.claim(leases.queued())
    Run.objects.update(started_at=timezone.now() - leases.DEADLINE)
    let_leases_end()
    leases.renew([(run.pk, run.attempt)])
    site.work()
    assert site.states(change)[0] == "could_not_run"


def test_with_no_worker_at_all_a_run_does_not_read_running_for_ever(site):
    change = queued(site)
    Run.objects.update(created_at=timezone.now() - timedelta(minutes=2))
    assert site.states(change)[0] == "could_not_run"
    site.work()
    assert site.states(change)[0] == "passed"


def test_pruning_drops_only_runs_that_nothing_shows(site):
    change = site.propose(files=view("change", BROKEN))
    refusal(proposing.submit, site.author, change)
    Run.objects.update(finished_at=timezone.now() - timedelta(days=1))
    sweep.prune()
    assert list(Run.objects.all()) == [site.run(change)]


def test_a_plane_apart_answers_through_the_broker(site, wire):
    change = site.propose()
    assert site.states(change) == ON_PLANE
    health = admin.health(site.admin)[0]
    assert (health.running, health.plane.is_alive, health.plane.info) == (1, True, wire.info)
    tasks.plane_answered(wire.answer_to(wire.orders[0]))
    assert site.states(change) == PASSED


def test_messages_delivered_twice_count_once(site, wire):
    change = site.propose()
    answer = wire.answer_to(wire.orders[0])
    wire.service.take(wire.orders[0])
    for _ in range(2):
        tasks.wake()
        tasks.plane_answered(answer)
    assert site.states(change) == PASSED
    assert (len(wire.orders), wire.answers.qsize()) == (1, 0)
    assert AuditEvent.objects.filter(action="change_set.judged").count() == 1


def test_a_late_pass_for_an_old_revision_changes_nothing(site, wire):
    change = site.propose()
    late = wire.answer_to(wire.orders[0])
    site.host.push("change", view("change", BROKEN))
    sync.sync_now(site.author)
    site.work()
    before = site.report(change)
    tasks.plane_answered(late)
    assert site.report(change) == before
    assert not before.verdict.submit.allowed


def test_a_grant_revoked_while_the_plane_works_voids_the_pass(site, wire):
    change = site.propose()
    answer = wire.answer_to(wire.orders[0])
    environments.remove_grant(OPERATOR, "prod", "analysts", "raw.*")
    tasks.plane_answered(answer)
    assert site.states(change)[:2] == ["passed", "failed"]
    assert not AuditEvent.objects.filter(action="change_set.judged", detail__allowed=True).exists()


def test_a_plane_keeps_the_lease_of_what_it_holds_and_a_silent_one_loses_it(site, wire):
    change = site.propose()
    let_leases_end()
    wire.announce(holding=((wire.orders[0].run, 1),))
    site.work()
    assert len(wire.orders) == 1

    for _ in range(leases.ATTEMPTS):
        assert site.states(change) == ON_PLANE
        let_leases_end()
        site.work()
    assert [order.attempt for order in wire.orders] == [1, 2, 3, 4]
    tasks.plane_answered(wire.answer_to(wire.orders[-1]))
    assert site.states(change) == ["passed", "passed", "could_not_run", "waiting"]


def test_an_answer_counts_only_from_the_environments_own_and_present_plane(site, wire):
    change = site.propose()
    answer = wire.answer_to(wire.orders[0])
    tasks.plane_answered(answer | {"environment": "staging"})
    assert (site.states(change), len(wire.orders)) == (ON_PLANE, 1)
    tasks.plane_answered(answer | {"fingerprint": "an older plane's"})
    assert (site.states(change), len(wire.orders)) == (ON_PLANE, 2)


def test_of_two_planes_that_differ_the_later_one_counts(site, wire):
    wire.announce(PlaneInfo("2", (), (), "new"), started_at=datetime(2021, 1, 1, tzinfo=UTC))
    wire.announce()
    wire.announce(environment="unregistered")
    assert PlaneRecord.objects.get().fingerprint == "new"
    PlaneRecord.objects.update(seen_at=timezone.now() - timedelta(minutes=1))
    wire.announce()
    assert PlaneRecord.objects.get().fingerprint == wire.info.fingerprint


def test_a_plane_whose_release_lacks_a_gate_reads_unsupported(site, wire):
    wire.announce(PlaneInfo("0", (Gate.DRY_RUN,), wire.info.engines, wire.info.fingerprint))
    change = site.propose()
    answer = wire.answer_to(wire.orders[0])
    answer["outcomes"][0]["differential"] = None
    tasks.plane_answered(answer)
    assert site.report(change).verdict.submit.sentence == verdict.NOT_COMPARED

    wire.announce(PlaneInfo("0", (), (), "older"))
    site.work()
    assert site.report(change).verdict.submit.sentence == verdict.NOT_RUN_ON_DATA


def test_only_a_plane_that_is_gone_can_be_forgotten(site, wire):
    assert "still in use" in refusal(environments.forget_plane, site.admin, "prod")
    PlaneRecord.objects.update(seen_at=timezone.now() - timedelta(minutes=1))
    environments.forget_plane(site.admin, "prod")
    assert site.states(site.propose())[2] == "unsupported"


def test_what_somebody_waits_for_goes_before_the_background(site, wire):
    changes = [site.propose(f"change_{number}") for number in range(4)]
    site.host.push("main", {"README.md": "Words."})
    sync.sync_now(site.author)
    sweep.follow_moved_inputs()
    site.report(changes[0])
    wire.orders.clear()
    worker.work()
    assert wire.orders[0].run == site.run(changes[0]).pk
    assert len(wire.orders) == worker.PLANE_BACKLOG

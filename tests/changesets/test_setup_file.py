"""An engine's `setup` file is one of a result's inputs."""

import queue

import pytest
from celery import Celery

from changesets.actions import proposing
from changesets.judging import worker
from gates.plane.plane import Plane
from gates.report import verdict
from gates.report.gate import State
from gates.runs.messages import Order
from gates.runs.plane_service import PlaneService
from tests.support.planes import job_of
from tests.support.projects import plane_file, write_files
from tests.support.site import refusal, view

SQL = "select tidy(status) as n from raw.orders"
RUNS, FAILS = "create macro tidy(x) as length(x)", "create macro tidy(x) as cast(x as integer)"
PLANE = plane_file() | {"engines": {"duckdb": {"setup": "setup.sql"}}}


def edit_after_each_run(monkeypatch, folder):
    run = Plane.run

    def run_and_edit(*arguments):
        outcome = run(*arguments)
        write_files(folder, {"setup.sql": FAILS})
        return outcome

    monkeypatch.setattr(Plane, "run", run_and_edit)


@pytest.fixture
def with_setup(site):
    site.host.push("main", {"redline.yml": {"version": 1, "functions": ["tidy"]}})
    site.use_plane("duckdb")
    write_files(site.folder, {"plane.yml": PLANE, "setup.sql": RUNS})
    worker.load_plane(site.environment)
    return site


def test_an_edit_makes_a_pass_stale(with_setup):
    site = with_setup
    change = site.propose(files=view("change", SQL))
    assert site.states(change)[2] == "passed"
    write_files(site.folder, {"setup.sql": FAILS})
    worker.load_plane(site.environment)
    assert site.states(change)[0] == "running"
    assert refusal(proposing.submit, site.author, change) == verdict.FAILED.format(gate="Dry run")


def test_an_edit_in_mid_run_has_the_run_done_again(with_setup, monkeypatch):
    edit_after_each_run(monkeypatch, with_setup.folder)
    change = with_setup.propose(files=view("change", SQL))
    assert refusal(proposing.submit, with_setup.author, change) == verdict.FAILED.format(gate="Dry run")


def test_a_plane_apart_announces_an_edit_and_answers_for_the_file_that_it_ran(tmp_path, monkeypatch):
    answers = queue.Queue()
    monkeypatch.setattr("gates.runs.plane_service.send", lambda app, task, answer: answers.put(answer) or True)
    write_files(tmp_path, {"plane.yml": PLANE, "setup.sql": RUNS})
    edit_after_each_run(monkeypatch, tmp_path)
    with Plane(tmp_path / "plane.yml") as plane:
        service, first = PlaneService(Celery(set_as_current=False), "prod", plane), plane.info().fingerprint
        for run, state in enumerate((State.PASSED, State.FAILED)):
            announced = plane.info().fingerprint
            service.take(Order(run, 1, (job_of({"m": SQL}, functions=["tidy"]),)))
            answer = answers.get(timeout=120)
            assert (answer.outcomes[0].dry_run.state, answer.fingerprint) == (state, announced)
        assert announced != first
        (tmp_path / "setup.sql").unlink()
        assert plane.info().fingerprint not in (first, announced)
        write_files(tmp_path, {"setup.sql": RUNS})
        assert plane.info().fingerprint == first

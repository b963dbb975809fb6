"""The plane is not asked what it has just answered, and its answer never serves another question."""

import subprocess
import sys
from datetime import timedelta

import pytest
from django.db.models import F

from changesets import tasks
from changesets.access.actor import OPERATOR
from changesets.actions import applying, checking, environments, proposing, reviewing, sync
from changesets.judging import reuse, sweep, worker
from changesets.models import PlaneAnswer
from changesets.queries import detail
from gates.plane.plane import Plane
from gates.report import verdict
from tests.changesets.test_all_the_data import FEW, guarded
from tests.changesets.test_runs import PASSED, plane, wire  # noqa: F401
from tests.changesets.test_staleness import BLOCK_ALL
from tests.support.git import git
from tests.support.pages import Person
from tests.support.processes import ROOT, clean_environment
from tests.support.projects import as_bytes, plane_file
from tests.support.site import CLEAN, refusal, view

DRY_RUN_FAILED = verdict.FAILED.format(gate="Dry run")


@pytest.fixture
def asked(site, monkeypatch):
    """An entry for each run of `marts.change` on a real plane."""
    jobs, run = [], Plane.run

    def counted(self, job, *more):
        jobs.extend(each for each in job.models if each.judged and each.model.name == "marts.change")
        return run(self, job, *more)

    monkeypatch.setattr(Plane, "run", counted)
    site.use_plane("duckdb")
    return jobs


def push_words(site):
    return site.push({"README.md": site.host.head()})


def test_a_push_that_leaves_the_job_alone_needs_no_plane_and_apply_pushes_the_new_merge(site, asked):
    change = site.approved(files=view("change") | {"scripts/load.sql": "select 1"})
    first = site.report(change)
    push_words(site)
    tip = site.push(view("unrelated"))
    shown = detail.detail(site.author, change)
    assert (len(asked), shown.judged.tip) == (1, tip)
    assert (shown.report.gates[2:], shown.report.verdict) == (first.gates[2:], first.verdict)
    assert [each.file for each in shown.report.unchecked] == ["scripts/load.sql"]
    assert shown.judged.data_read_at < site.run(change).created_at
    reader = Person()
    reader.force_login(site.author.user)
    assert "was not run again" in reader.read(f"/change-sets/{change}/")

    applying.apply(site.reviewer, change)
    assert git(site.host.path, "rev-parse", "main^{tree}") == shown.judged.tree
    sweep.prune()
    assert not PlaneAnswer.objects.exists()


def edit_plane_file(site, _):
    (site.folder / "plane.yml").write_bytes(as_bytes(plane_file("duckdb") | {"sample": {"rows": 7}}))
    worker.load_plane(site.environment)


def grow_old(site, _):
    PlaneAnswer.objects.update(read_at=F("read_at") - reuse.MOST_AGE - timedelta(seconds=1))
    push_words(site)


def check_a_reused_pass(site, change):
    push_words(site)
    checking.check_again(site.reviewer, change)


def test_all_that_could_move_the_answer_asks_the_plane_again(site, asked, monkeypatch):
    site.push(view("base"))
    change = site.propose(files=view("change", "select id from marts.base"))
    moves = {
        "an input's SQL": lambda *_: site.push(view("base", f"{CLEAN} where id > 1")),
        "a grant": lambda *_: environments.add_grant(OPERATOR, "prod", "analysts", "hr.*"),
        "the plane file": edit_plane_file,
        "the release": lambda *_: monkeypatch.setattr("changesets.judging.inputs.RELEASE", "99"),
        "its age": grow_old,
        "a new revision": lambda *_: (site.host.push("change", {"NOTES.md": "Words."}), sync.sync_now(site.author)),
        "check again": check_a_reused_pass,
    }
    for name, move in moves.items():
        asked.clear()
        move(site, change)
        site.states(change)
        site.work()
        assert (len(asked), site.states(change), site.run(change).data_read_at) == (1, PASSED, None), name


def test_another_author_of_the_same_commit_gets_a_run_of_their_own(site, asked):
    proposing.close(site.author, site.propose())
    proposing.propose(site.reviewer, "prod", "change")
    site.work()
    assert len(asked) == 2


def test_a_reader_that_the_target_gains_is_run(site, asked):
    site.push(view("change", "select id, cast(id as text) as code from raw.orders"))
    change = site.approved(files=view("change", "select id, status as code from raw.orders"))
    site.push(view("reader", "select cast(code as integer) as n from marts.change"))
    assert refusal(applying.apply, site.reviewer, change) == DRY_RUN_FAILED


def test_the_policy_is_ruled_anew_on_the_reused_counts(site, asked):
    site.push(view("base"))
    change = site.approved(files=FEW | view("change"))
    for move in (guarded, lambda _: site.host.push("main", {"policy.yml": BLOCK_ALL})):
        move(site)
        assert refusal(reviewing.approve, site.second_reviewer, change) == verdict.POLICY_BLOCKS
    assert len(asked) == 1


@pytest.mark.parametrize("requeued", [False, True])
def test_a_failure_is_reused_until_somebody_asks_again(site, asked, requeued):
    change = site.propose(files=view("change", "select cast(status as integer) as n from raw.orders"))
    push_words(site)
    assert (len(asked), site.states(change)[2]) == (1, "failed")
    if requeued:
        site.host.push("main", {"README.md": "More."})
        sync.sync_now(site.author)
        sweep.follow_moved_inputs()
    assert refusal(proposing.submit, site.author, change) == DRY_RUN_FAILED
    assert len(asked) == 2


def test_what_could_not_run_is_never_reused(site, asked):
    site.push({"catalog/app.yml": {"tables": [{"name": "raw.absent", "columns": {"id": "integer"}}]}})
    change = site.propose(files=view("change", "select id from raw.absent"))
    push_words(site)
    assert (len(asked), site.states(change)[2]) == (2, "could_not_run")


def test_a_plane_apart_gets_no_second_order(site, wire):  # noqa: F811
    change = site.propose()
    tasks.plane_answered(wire.answer_to(wire.orders[0]))
    push_words(site)
    assert (len(wire.orders), site.states(change)) == (1, PASSED)


def test_a_jobs_digest_is_the_same_in_any_process():
    script = f"""
from gates.runs.answers import digest_of
from tests.support.planes import job_of
print(digest_of(job_of({{"a": {CLEAN!r}}}, hidden="abcdefgh")))"""
    printed = {
        subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=clean_environment(PYTHONHASHSEED=seed))
        for seed in (1, 2)
    }
    assert [len(each.strip()) for each in printed] == [64]

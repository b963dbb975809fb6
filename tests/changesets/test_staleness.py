"""A result belongs to its inputs."""

import pytest

from changesets.access.actor import OPERATOR
from changesets.actions import applying, environments, people, proposing, reviewing, sync
from changesets.judging import worker
from changesets.models import Grant
from gates.report import verdict
from tests.support.git import Host, git
from tests.support.postgres import needs_postgres
from tests.support.projects import as_bytes, plane_file, shop_files
from tests.support.site import CLEAN, refusal, view

RUNNING = ["running", "waiting", "waiting", "waiting"]
BLOCK_ALL = {"version": 1, "rules": [{"id": "no", "predicate": {"all": []}, "action": {"type": "block"}}]}


def push_to_main(site, monkeypatch):
    site.host.push("main", {"README.md": "Words."})
    sync.sync_now(site.author)


MOVES = {
    "tip": push_to_main,
    "grant": lambda site, _: environments.add_grant(OPERATOR, "prod", "analysts", "hr.*"),
    "grant, behind the actions' back": lambda *_: Grant.objects.filter(pattern="marts.*").update(pattern="mart*"),
    "group": lambda site, _: people.set_member(OPERATOR, "admins", "author"),
    "plane": lambda site, _: site.use_plane(),
    "release": lambda _, monkeypatch: monkeypatch.setattr("changesets.judging.inputs.RELEASE", "99"),
}


def test_when_an_input_moves_the_result_reads_running_and_is_run_again(site, monkeypatch):
    change = site.propose()
    for name, move in MOVES.items():
        before = site.run(change)
        move(site, monkeypatch)
        assert site.states(change) == RUNNING, name
        assert not site.report(change).verdict.approve.allowed
        site.work()
        assert site.run(change) != before, name
        assert site.report(change).verdict.approve.allowed, name


def test_a_stale_result_is_run_again_though_nobody_looks(site):
    change = site.propose()
    environments.remove_grant(OPERATOR, "prod", "analysts", "raw.*")
    site.work()
    assert site.run(change).outcome == "failed"


def test_what_has_nothing_to_do_with_it_leaves_a_result_alone(site):
    change = site.propose()
    before = site.run(change)
    people.set_member(OPERATOR, "admins", "reviewer")
    site.host.push("other", view("other"))
    site.host.push("staging", {"README.md": "Words."})
    environments.add_environment(OPERATOR, "staging", str(site.host.path), "staging")
    sync.sync_now(site.admin)
    site.work()
    assert site.run(change) == before


def test_the_policy_is_the_targets_at_the_moment_of_apply(site):
    change = site.approved()
    site.host.push("main", {"policy.yml": BLOCK_ALL})
    assert refusal(applying.apply, site.reviewer, change) == verdict.POLICY_BLOCKS
    site.host.push("main", {"policy.yml": None})
    assert applying.apply(site.reviewer, change).state == "applied"


def test_approve_sees_a_tip_that_nobody_synced(site):
    change = site.submitted()
    site.host.push("main", {"policy.yml": BLOCK_ALL})
    assert refusal(reviewing.approve, site.reviewer, change) == verdict.POLICY_BLOCKS


def test_a_rewritten_target_voids_approvals_of_what_would_bring_its_commits_back(site):
    start, early = site.host.head(), site.approved("early")
    site.host.push("main", view("mistake"))
    late = site.approved("late")
    git(site.host.path, "update-ref", "refs/heads/main", start)
    assert "draft" in refusal(applying.apply, site.reviewer, late)
    assert applying.apply(site.reviewer, early).state == "applied"


def test_approvals_do_not_follow_an_environment_to_another_branch(site):
    change = site.approved()
    site.host.push("next", {"README.md": "Words."})
    environments.update_environment(site.admin, "prod", branch="next")
    assert site.state(change) == "draft"


def test_two_changes_that_pass_alone_and_break_together(site):
    site.host.push("main", view("orders"))
    reader = site.approved("reader", view("reader", "select status from marts.orders"))
    narrower = site.approved("narrower", view("orders", "select id from raw.orders"))
    applying.apply(site.reviewer, reader)
    assert refusal(applying.apply, site.reviewer, narrower) == verdict.PROVABLE_BREAK
    assert site.host.read("views/orders.sql") == CLEAN


def test_another_environments_overlay_passes_once_its_branch_has_those_bytes(site, tmp_path):
    overlay = {"pipelines/p/overlays/staging.yml": {"assets": [{"name": "marts.a", "description": "Staged."}]}}
    site.host.push("main", shop_files({"a": CLEAN}))
    change = site.propose(files=overlay)
    assert "register" in str(site.report(change).gates[0].findings).lower()

    other = Host(tmp_path / "other", shop_files({"a": CLEAN}))
    environments.add_environment(OPERATOR, "staging", str(other.path))
    site.work()
    assert site.states(change)[0] == "unreadable"
    other.push("main", overlay)
    sync.sync_now(site.admin)
    assert not site.report(change).verdict.settled
    site.work()
    assert site.report(change).verdict.submit.allowed


def test_the_sql_that_another_environments_overlay_points_at_belongs_to_it(site):
    overlay = {"pipelines/p/overlays/staging.yml": {"assets": [{"name": "marts.a", "sql": "staged.sql"}]}}
    site.host.push("main", shop_files({"a": CLEAN}) | overlay | {"pipelines/p/staged.sql": CLEAN})
    edit = {"pipelines/p/staged.sql": f"{CLEAN} where id > 1"}
    site.host.push("staging", edit)
    environments.add_environment(OPERATOR, "staging", str(site.host.path), "staging")
    assert site.report(site.propose(files=edit)).verdict.submit.allowed


def test_taking_the_plane_away_does_not_clear_a_failed_dry_run(site):
    site.use_plane("duckdb")
    change = site.propose(files=view("change", "select cast(status as integer) as n from raw.orders"))
    failed = verdict.FAILED.format(gate="Dry run")
    assert refusal(proposing.submit, site.author, change) == failed

    site.use_plane()
    assert refusal(proposing.submit, site.author, change) == failed
    environments.update_environment(OPERATOR, "prod", plane_file="")
    assert refusal(proposing.submit, site.author, change) == failed

    proposing.close(site.author, change)
    again = proposing.propose(site.reviewer, "prod", "change").pk
    assert refusal(proposing.submit, site.reviewer, again) == failed

    site.host.push("change", {"README.md": "A new revision."})
    assert proposing.submit(site.reviewer, again).state == "submitted"


@needs_postgres
def test_taking_an_engine_off_does_not_clear_a_difference(site):
    site.use_plane("duckdb", "postgres")
    change = site.propose(files=view("change", "select id, id / 2 as half from raw.orders"))
    failed = ["passed", "passed", "passed", "failed"]
    assert site.states(change) == failed
    for engines in (["duckdb"], []):
        (site.folder / "plane.yml").write_bytes(as_bytes(plane_file(*engines)))
        worker.load_plane(site.environment)
        assert site.states(change) == RUNNING
        assert refusal(proposing.submit, site.author, change) == verdict.FAILED.format(gate="Differential")


@pytest.mark.parametrize("content", [b"engines: [", None])
def test_a_plane_file_that_does_not_load_is_no_pass(site, content):
    site.use_plane("duckdb")
    file = site.folder / "plane.yml"
    good = file.read_bytes()
    file.write_bytes(content) if content else file.unlink()
    change = site.propose()
    assert site.states(change)[2] == "could_not_run"
    file.write_bytes(good)
    assert proposing.submit(site.author, change).state == "submitted"

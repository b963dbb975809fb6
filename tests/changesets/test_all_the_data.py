"""A policy on the counts, and a run on all the data, on a server with a real DuckDB plane."""

import pytest

from changesets import tasks
from changesets.actions import (
    all_data,
    applying,
    destinations,
    environments,
    proposing,
    reviewing,
    sync,
    tokens,
    uploads,
)
from changesets.errors import Forbidden
from changesets.judging import ruling
from changesets.models import AuditEvent, ChangeSet, Notice
from changesets.queries import detail, discussion
from changesets.repository import GitError
from gates.runs import leases
from tests.changesets.test_runs import let_leases_end, plane, wire  # noqa: F401
from tests.dbt.test_seeds_and_increments import RATES, seeded
from tests.support.policies import rule
from tests.support.projects import as_bytes, plane_file, shop_files
from tests.support.site import BROKEN, CLEAN, refusal, view

LOSS = "data: {field: rows_ratio, op: lt, value: 0.9}"
NOTIFY = {"type": "notify", "message": "{change.model} loses rows"}
POLICY = {"policy.yml": {"version": 1, "rules": [rule(LOSS, [{"type": "block"}, NOTIFY])]}}
FEW, MOST = view("base", f"{CLEAN} where id > 100"), view("base", f"{CLEAN} where id > 5")
# Only all of the rows can fail this test, and no search of a sample is led to this one row.
COUNTED = {"tests": [{"sql": "count.sql"}]}
COUNT = {"views/count.sql": "select count(*) as n from marts.base having count(*) between 4500 and 4995"}
ONE_MOVES = "select id - 9000 + 9000 * least(abs(id * 7 - 29001), 1) as id from raw.big"


def guarded(site):
    site.host.push("main", POLICY | view("base"))
    destinations.add_destination(site.admin, "prod", "admins", "email", "a@example.com", ["policy_notify"])


def order_for(site, wire, change):  # noqa: F811
    return next(each for each in reversed(wire.orders) if each.run == site.run(change).pk)


@pytest.fixture
def large(site):
    """More rows than the plane takes by itself."""
    (site.folder / "raw").mkdir()
    (site.folder / "raw" / "big.csv").write_text("\n".join(["id", *map(str, range(5000))]))
    settings = {"sources": {"raw": {"files": str(site.folder / "raw")}}, "sample": {"rows": 20}, "whole": {"rows": 99}}
    site.use_plane("duckdb")
    (site.folder / "plane.yml").write_bytes(as_bytes(plane_file("duckdb") | settings))
    catalog = {"catalog/raw.yml": {"tables": [{"name": "raw.big", "columns": {"id": "bigint"}}]}}
    site.push(catalog | view("base", "select id from raw.big", key=["id"]))
    return site


def is_offered(site, change):
    return detail.detail(site.author, change).offers["run_whole"].offered


def run_whole(site, change):
    all_data.run_on_all_data(site.author, change)
    site.work()
    return site.report(change)


@pytest.mark.parametrize(("files", "decision"), [(FEW, "block"), (MOST, "allow")], ids=["few", "most"])
def test_the_ruling_reads_as_running_until_a_plane_apart_answers(site, wire, files, decision):  # noqa: F811
    guarded(site)
    change = site.propose(files=files)
    waiting = site.report(change)
    assert (waiting.impact.state, waiting.policy.decision, waiting.policy.hits) == ("running", None, ())
    assert (waiting.verdict.exit_code, waiting.verdict.settled, Notice.objects.count()) == (2, False, 0)
    answer = wire.answer_to(order_for(site, wire, change))
    for _ in range(2):
        tasks.plane_answered(answer)
    report = site.report(change)
    assert (report.impact.state, report.policy.decision) == ("passed", decision)
    assert (report.verdict.submit.allowed, Notice.objects.count()) == (decision == "allow", decision == "block")
    assert not any(hit.fired_on_unknown for hit in report.policy.hits)


def test_a_change_that_cannot_be_read_again_is_not_allowed(site, wire, monkeypatch):  # noqa: F811
    def out_of_reach(*_):
        raise GitError("Out of reach.")

    guarded(site)
    change = site.propose(files=MOST)
    monkeypatch.setattr(ruling, "prepare_merge", out_of_reach)
    tasks.plane_answered(wire.answer_to(order_for(site, wire, change)))
    assert (site.run(change).outcome, site.report(change).verdict.blocked_by) == ("could_not_run", "impact")


def test_a_plane_that_never_answers_leaves_the_counts_unknown(site, wire):  # noqa: F811
    guarded(site)
    change = site.propose(files=MOST)
    for _ in range(leases.ATTEMPTS):
        let_leases_end()
        site.work()
    report = site.report(change)
    assert (report.verdict.settled, report.policy.hits[0].fired_on_unknown) == (True, True)


@pytest.mark.parametrize("files", [MOST, view("base", BROKEN)], ids=["no_plane", "gate_failed"])
def test_where_no_plane_runs_the_counts_are_unknown(site, files):
    guarded(site)
    change = site.propose(files=files)
    report = site.report(change)
    assert (report.verdict.settled, report.policy.decision) == (True, "block")
    assert {hit.fired_on_unknown for hit in report.policy.hits if hit.rule == "r"} == {True}
    assert not is_offered(site, change)
    assert "passed on the sample" in refusal(all_data.run_on_all_data, site.author, change)


def test_on_unchecked_rules_once_on_a_ruling_that_waited(site):
    site.use_plane("duckdb")
    guarded(site)
    report = site.report(site.propose(files=MOST | {"elsewhere/stray.sql": "select 1"}))
    assert (report.policy.decision, [hit.rule for hit in report.policy.hits]) == ("warn", ["builtin:on_unchecked"])


def test_the_bound_is_lifted_for_one_run(large, client):
    change = large.propose(files=view("base", "select id from raw.big where id > 9", key=["id"]))
    assert is_offered(large, change)
    refusal(all_data.run_on_all_data, large.agent, change, kind=Forbidden)
    refusal(all_data.run_on_all_data, large.author, change, 2)
    client.force_login(large.author.user)
    assert "Run on all the data" in client.get(f"/change-sets/{change}/").text
    sampled = large.run(change).pk
    client.post(f"/change-sets/{change}/run-whole/", {"revision": 1})
    asked = large.run(change).pk
    bearer = {"Authorization": f"Bearer {large.token('author')}"}
    answer = client.post(f"/api/v1/change-sets/{change}/run-whole", {}, "application/json", headers=bearer)
    assert (answer.json()["outcome"], large.run(change).pk, asked != sampled) == ("running", asked, True)
    large.work()
    (counts,) = large.report(change).impact.before_after
    assert (counts.whole, counts.rows_before, counts.rows_removed, is_offered(large, change)) == (True, 5000, 10, False)
    assert AuditEvent.objects.filter(action="change_set.whole_asked", actor="author").exists()
    assert [each.kind for each in discussion.timeline(large.author, change)][-2:] == ["whole_asked", "judged"]
    large.push({"README.md": "Words."})
    assert is_offered(large, change)


def test_no_sample_clears_a_failure_on_all_the_data(large):
    change = large.propose(files=view("base", "select id from raw.big where id > 9", **COUNTED) | COUNT)
    assert large.report(change).verdict.submit.allowed
    assert [each.rule for each in run_whole(large, change).gates[2].findings] == ["test-failed"]
    assert "Dry run gate failed" in refusal(proposing.submit, large.author, change)
    large.push({"README.md": "Words."})
    assert large.states(change)[2] == "failed"
    proposing.close(large.author, change)
    again = proposing.propose(large.reviewer, "prod", "change").pk
    large.work()
    assert large.states(again)[2] == "failed"

    # The way out, where the fault is the data's.
    (large.folder / "raw" / "big.csv").write_text("\n".join(["id", *map(str, range(4000))]))
    assert proposing.submit(large.author, again).revision.whole == ""


def test_no_sample_clears_a_block_on_all_the_data(large):
    moved = rule("data: {field: changed_share, op: gt, value: 0}")
    large.push({"policy.yml": {"version": 1, "rules": [moved]}})
    change = large.propose(files=view("base", ONE_MOVES, key=["id"]))
    assert large.report(change).policy.decision == "allow"
    assert run_whole(large, change).policy.decision == "block"
    assert "policy blocks" in refusal(proposing.submit, large.author, change)
    large.host.push("change", view("base", "select id from raw.big where true", key=["id"]))
    sync.sync_now(large.author)
    large.work()
    assert (large.report(change).policy.decision, is_offered(large, change)) == ("allow", True)


def test_a_change_of_a_test_alone_goes_through_review(site):
    site.use_plane("duckdb")
    site.push(view("base"))
    failing = site.propose("failing", view("base", tests=[{"unique": "status"}]))
    assert site.states(failing)[2] == "failed"
    change = site.submitted(files=view("base", tests=[{"unique": "id"}]))
    assert [each.outcome for each in site.report(change).gates[2].evidence.tests] == ["passed"]
    reviewing.approve(site.reviewer, change)
    applying.apply(site.reviewer, change)
    site.work()
    assert ChangeSet.objects.get(pk=change).state == "applied"


def test_a_change_of_a_seed_alone_goes_through_review(site):
    def upload(branch, project):
        uploads.upload_artifacts(ci, "prod", branch, project.artifacts().manifest, project.artifacts().catalog)
        site.work()

    environments.add_grant(site.admin, "prod", "analysts", "*")
    ci = tokens.authenticate_token(site.token("agent", ["upload"]))
    site.push(dict.fromkeys(shop_files()) | seeded().files)
    upload("main", seeded())
    site.use_plane("duckdb")
    edited = seeded(RATES.replace("10", "11"))
    change = site.propose(files=edited.files)
    upload("change", edited)
    report = site.report(change)
    assert [(each.name, each.kind) for each in report.items] == [("rates", "table")]
    assert [(each.model, each.outcome) for each in report.gates[2].evidence.readers] == [("rated", "ran")]
    reviewing.approve(site.reviewer, proposing.submit(site.author, change).pk)
    assert applying.apply(site.reviewer, change).state == "applied"

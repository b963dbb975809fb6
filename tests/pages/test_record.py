"""What the page and the API say of a change set that is over."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps

from changesets.access.actor import OPERATOR
from changesets.actions import applying, environments, people, proposing, reviewing, sync
from changesets.judging import sweep
from changesets.judging.asking import run_again
from changesets.judging.unjudged import NEVER_JUDGED
from changesets.models import ChangeSet, Revision
from changesets.queries import files
from console.render.formats import render
from gates.judging import chain
from gates.models import Run
from gates.project.proposal import Request
from gates.project.tree import Tree
from gates.runs.stored import columns_for
from tests.support.git import git
from tests.support.pages import Person, tag
from tests.support.site import BROKEN, CLEAN, view

FAILED = "The Catalog gate failed."


def synced(site):
    sync.sync_now(site.author)
    site.work()
    Run.objects.update(finished_at=Run.objects.earliest("created_at").created_at - timedelta(days=1))
    sweep.prune()


def answer(site, change):
    headers = {"Authorization": f"Bearer {site.token('author')}"}
    return Person().get(f"/api/v1/change-sets/{change}/gates", headers=headers).json()


def fast_forward(site, branch):
    git(site.host.path, "update-ref", "refs/heads/main", site.host.head(branch))
    return site.host.head()


def test_a_failed_dry_run_stays_failed_however_the_host_merged_it(site, as_):
    site.use_plane("duckdb")
    ways = {"fast_forward": None, "merge_commit": "--no-ff", "squash": "--squash", "rebase": "--rebase"}
    failing = "select cast(status as integer) as n from raw.orders"
    changes = {name: site.propose(name, view(name, failing)) for name in ways}
    commits = {name: site.host.merge(name, how) if how else fast_forward(site, name) for name, how in ways.items()}
    site.host.delete("squash")
    synced(site)
    for name, change in changes.items():
        report, page = answer(site, change), as_("author").read(f"/change-sets/{change}/")
        merged = report["change_set"]["merged"]
        assert name in merged["how"]
        assert git(site.host.path, "diff", merged["commit"], commits[name]) == ""
        assert (report["change_set"]["outcome"], report["verdict"]["blocked_by"]) == ("failed", "dry_run")
        assert report["gates"][2]["findings"]
        assert merged["sentence"].endswith("It was not approved here.")
        assert merged["sentence"] in page
        assert "The Dry run gate failed." in page
        assert len(files.files(site.author, change)) == 2
    assert as_("author").read("/", view="all", outcome="failed").count("Closed, merged outside Redline") == 4


@pytest.mark.parametrize("how", ["apply", "--no-ff", "--squash"])
def test_one_that_went_in_beneath_another_says_so(site, as_, how):
    lower = site.propose("lower", view("lower", BROKEN))
    site.host.push("upper", view("lower"), start="lower")
    upper = site.approved("upper", title="The fix on top")
    applying.apply(site.reviewer, upper) if how == "apply" else site.host.merge("upper", how)
    synced(site)
    merged = answer(site, lower)["change_set"]["merged"]
    assert (merged["how"], merged["beneath"], merged["commit"]) == ("beneath", upper, site.host.head())
    page = as_("author").read(f"/change-sets/{lower}/")
    assert [said for said in (FAILED, "went in beneath", "with The fix on top") if said not in page] == []


def test_an_approved_one_beneath_an_apply_was_not_merged_on_the_host(site, as_):
    lower = site.approved("lower")
    site.host.push("upper", {"a.md": "More."}, start="lower")
    applying.apply(site.reviewer, site.approved("upper"))
    site.work()
    page = as_("author").read(f"/change-sets/{lower}/")
    assert (site.state(lower), "git host" in page, "no SQL" in page) == ("applied", False, False)
    assert "It had been approved here." in page


def test_merged_while_a_run_was_under_way(site, as_):
    again, closed, approved = (
        site.propose("again", view("again", BROKEN)),
        site.propose("closed", view("closed", BROKEN)),
        site.approved("approved"),
    )
    for change in ChangeSet.objects.all():
        run_again(change)
    site.host.push("first", view("first", BROKEN))
    first = proposing.propose(site.author, "prod", "first").pk
    for branch in ("again", "closed", "approved", "first"):
        site.host.merge(branch)
    sync.sync_now(site.author)
    proposing.close(site.author, closed)
    synced(site)
    assert [site.states(change)[1] for change in (again, closed, approved)] == ["failed", "failed", "passed"]
    page = as_("author").get(f"/change-sets/{first}/")
    assert NEVER_JUDGED in page.text
    assert "tone-good" not in page.text
    report = answer(site, first)
    assert (report["change_set"]["outcome"], report["verdict"]["exit_code"]) == ("unchecked", 2)
    assert len(files.files(site.author, first)) == 2
    assert [each for each in ("text", "markdown") if NEVER_JUDGED not in render(site.report(first), each)] == []


def test_a_squash_under_later_edits_and_a_branch_that_the_host_rebased(site):
    edited, rebased = (site.propose(name, view(name, BROKEN)) for name in ("edited", "rebased"))
    site.host.merge("edited", "--squash")
    site.host.push("main", view("edited"))
    more = site.propose("more")
    site.host.push("more", view("unseen", BROKEN))
    site.host.merge("more", "--squash")
    site.host.delete("more")
    git(site.host.path, "update-ref", "refs/heads/rebased", site.host.merge("rebased", "--squash"))
    synced(site)
    for change in (edited, rebased):
        about = answer(site, change)["change_set"]
        assert (about["merged"]["how"], about["revision"], about["outcome"]) == ("squash_or_rebase", 1, "failed")
    assert "changes that this report does not cover" in answer(site, more)["change_set"]["merged"]["sentence"]


def test_a_revision_that_was_seen_only_after_its_merge_is_not_taken_for_an_empty_one(site):
    change, reset = site.propose(), site.propose("reset")
    site.host.push("change", view("change", BROKEN))
    git(site.host.path, "update-ref", "refs/heads/reset", site.host.merge("change"))
    # Proposing fetches the tip alone.
    site.propose("other")
    synced(site)
    assert (site.state(change), site.report(change).verdict.submit.sentence) == ("closed", NEVER_JUDGED)
    assert len(files.files(site.author, change)) == 2
    assert site.state(reset) == "draft"


def test_what_an_earlier_release_kept_of_a_merge_reads_truly(site, as_):
    failed, passed, waiting = site.propose(files=view("change", BROKEN)), site.propose("passed"), site.propose("open")
    for line in ("Why?", "Because."):
        reviewing.comment(site.reviewer, waiting, line, "views/open.sql", 1)
    site.host.merge("change")
    site.host.merge("passed")
    synced(site)
    empty = columns_for(chain.judge(Request(head=Tree(), base=Tree()), None))
    Run.objects.filter(revision__change_set__in=[failed, passed]).update(**empty)
    ChangeSet.objects.update(merged="", merged_commit="")
    Revision.objects.update(last_judged=None)
    assert "has no SQL" in as_("author").read(f"/change-sets/{failed}/")

    for operation in import_module("changesets.migrations.0005_earlier_merges_and_threads").Migration.operations:
        operation.code(apps, None)
    assert site.states(failed) == ["passed", "failed", "waiting", "waiting"]
    for change, said in ((failed, FAILED), (passed, "Dialect and Catalog passed.")):
        page = as_("author").read(f"/change-sets/{change}/")
        assert f"Its last verdict was: {said}" in page
        assert "It reached the target branch without being applied here." in page
        assert "has no SQL" not in page
        assert as_("author").read(f"/change-sets/{change}/gates/") and as_("author").read(
            f"/change-sets/{change}/impact/"
        )
    assert ChangeSet.objects.get(pk=waiting).revision.last_judged == site.run(waiting)
    assert "2 comments" in as_("author").read(f"/change-sets/{waiting}/changes/")


def test_the_approvals_of_an_applied_change_set_are_those_that_held_then(site, as_):
    people.add_group(OPERATOR, "finance")
    people.set_member(OPERATOR, "finance", "reviewer")
    applied = site.approved(files=view("money", CLEAN, meta={"owner": ["finance", "growth"]}))
    applying.apply(site.reviewer, applied)
    merged = site.approved("merged")
    site.host.merge("merged")
    synced(site)
    environments.update_environment(OPERATOR, "prod", required_approvals=2)
    environments.set_role(OPERATOR, "prod", "author", user="reviewer")
    people.add_group(OPERATOR, "growth")
    site.reviewer.user.groups.clear()
    page = as_("author").read(f"/change-sets/{applied}/")
    for said in ("1 of 1", "Owner group finance approved, by reviewer.", "Owner growth was not a group"):
        assert said in page
    assert "1 of 1" in as_("author").read(f"/change-sets/{merged}/")

    ChangeSet.objects.update(approvals=None)
    card = as_("author").read(f"/change-sets/{applied}/").partition(" Approvals ")[2]
    assert card.startswith("Approved reviewer What was required at the time is not on record.")


def test_closing_asks_before_it_voids_an_approval_and_then_says_whose_it_was(site, as_):
    change, author = site.submitted(), as_("author")
    url = f"/change-sets/{change}/"
    assert "data-confirm" not in tag(author.get(url), "close")
    reviewing.approve(site.reviewer, change)
    assert "Not closed. It was approved after you opened the page" in author.send(f"{url}close/", approvals=0)
    assert "Closing voids 1 approval" in tag(author.get(url), "close")
    page = author.send(f"{url}close/", approvals=1)
    assert "reviewer approved revision 1. That approval was voided." in page
    assert "closed it and voided 1 approval" in page
    assert "None was given" not in page

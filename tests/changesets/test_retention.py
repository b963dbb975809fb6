"""Old reports go when an admin says so, and what was approved, applied or last never does."""

from datetime import timedelta

from django.db.models import F

from changesets.actions import applying, environments, proposing, reviewing, sync
from changesets.errors import Forbidden, Invalid
from changesets.judging import sweep
from changesets.models import AuditEvent, ChangeSet, Revision
from gates.models import Run
from tests.support.pages import Person
from tests.support.site import BROKEN, CLEAN, refusal, view


def revise(site, branch="change", sql=None):
    site.host.push(branch, view(branch, sql or f"{CLEAN} -- {site.host.head(branch)}"))
    sync.sync_now(site.author)
    site.work()


def days_later(days):
    Revision.objects.update(created_at=F("created_at") - timedelta(days=days))
    Run.objects.update(finished_at=F("finished_at") - timedelta(days=days))
    sweep.prune()


def with_report(change):
    return [each.number for each in Revision.objects.filter(change_set=change) if each.run.report]


def keep_for(site, days):
    environments.update_environment(site.admin, "prod", keep_reports_days=days)


def signed_in(actor):
    person = Person()
    person.force_login(actor.user)
    return person


def test_nothing_goes_by_default_and_the_days_count_from_the_next_revision(site):
    change = site.propose(files=view("change", BROKEN))
    revise(site)
    days_later(4000)
    assert with_report(change) == [1, 2]

    revise(site)
    keep_for(site, 30)
    days_later(29)
    assert with_report(change) == [2, 3]
    days_later(2)
    sweep.prune()
    assert with_report(change) == [3]

    first = Revision.objects.get(number=1)
    assert (first.run.outcome, first.run.summary["verdict"]["submit"]["sentence"]) == ("failed", first.sentence)
    told = [each.detail["removed"] for each in AuditEvent.objects.filter(action="change_set.reports_removed")]
    assert sorted(each["reports_of_revisions"] for each in told) == [[1], [2]]
    reader = signed_in(site.author)
    page = reader.read(f"/change-sets/{change}/")
    assert "The report of revision 1 was removed" in page
    assert first.sentence in page
    assert "raw.orders" in reader.read(f"/change-sets/{change}/changes/", since=1)


def test_what_was_approved_applied_or_last_stays(site):
    keep_for(site, 1)
    change, closed = site.approved(), site.propose("closed")
    approved_on = site.run(change)
    site.push({"README.md": "So that it is judged again."})
    for branch in ("change", "change", "closed"):
        revise(site, branch)
    site.host.push("closed", {"NOTES.md": "Never judged."})
    sync.sync_now(site.author)
    proposing.close(site.author, closed)
    proposing.submit(site.author, change)
    reviewing.approve(site.reviewer, change)
    applying.apply(site.reviewer, change)
    days_later(2)
    assert (with_report(change), with_report(closed)) == ([1, 3], [2, 3])
    assert Run.objects.get(pk=approved_on.pk).report == approved_on.report


def test_a_removed_pass_that_came_to_be_shown_says_so_and_allows_nothing(site):
    keep_for(site, 1)
    change = site.propose()
    revise(site)
    proposing.close(site.author, change)
    days_later(2)
    ChangeSet.objects.update(current=Revision.objects.get(number=1))
    headers = {"Authorization": f"Bearer {site.token('author')}"}
    report = Person().get(f"/api/v1/change-sets/{change}/gates", headers=headers).json()
    assert (report["verdict"]["approve"]["allowed"], report["verdict"]["exit_code"]) == (False, 2)
    assert {gate["state"] for gate in report["gates"]} == {"not_run"}
    for tab in ("", "gates/", "impact/"):
        assert "report was removed" in signed_in(site.author).read(f"/change-sets/{change}/{tab}")


def test_the_setting_takes_an_admin_and_is_audited(site):
    refusal(environments.update_environment, site.reviewer, "prod", keep_reports_days=1, kind=Forbidden)
    assert "from 0 to" in refusal(keep_for, site, -1, kind=Invalid)
    admin, address = signed_in(site.admin), "/admin/environments/prod/"
    fields = {"repository_url": site.host.path, "branch": "main", "required_approvals": 1, "metabase_stale_hours": 24}
    admin.send(address, **fields, keep_reports_days=90)
    assert "saved" not in admin.send(address, **fields, keep_reports_days="")
    assert "saved" in admin.send(address, **fields)
    changes = AuditEvent.objects.get(action="environment.updated").detail["changes"]
    assert (changes, site.environment.keep_reports_days) == ({"keep_reports_days": {"from": 0, "to": 90}}, 90)

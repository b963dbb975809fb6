import hashlib
import hmac

import pytest
from django.utils import timezone

from changesets.access.actor import OPERATOR
from changesets.actions import applying, environments, proposing, sync
from changesets.errors import Forbidden, NotFound
from changesets.models import ChangeSet, Environment, Resource
from changesets.queries import discussion, files, resources
from changesets.review.life_cycle import MERGED_UNAPPROVED
from changesets.syncing.sync import take_due
from gates.models import Run
from tests.support.site import BROKEN, CLEAN, refusal, view


def synced(site, files=None):
    if files:
        site.host.push("main", files)
    sync.sync_now(site.author)
    site.work()


def warned(site):
    return {resource.name: resource.outcome for resource in resources.warnings(site.admin)}


def origin(name):
    resource = Resource.objects.get(name=name)
    return resource.change_set_id or ("direct" if resource.is_direct else None)


def test_a_direct_push_is_judged_as_advice_and_clears_when_it_passes(site):
    synced(site, view("bad", BROKEN) | view("staff", "select count(*) as n from hr.salaries"))
    assert warned(site) == {"marts.bad": "failed"}
    shown = resources.resource(site.admin, "prod", "marts.bad")
    assert (shown.text, shown.report.gates[1].findings[0].construct) == (BROKEN, "nope")
    assert applying.apply(site.reviewer, site.approved()).state == "applied"

    synced(site, view("bad"))
    assert warned(site) == {}
    assert len(resources.warnings(site.admin, state="all")) == 2


def test_a_warning_clears_when_something_else_mends_it_or_a_change_set_replaces_it(site):
    synced(site, view("early", "select id from marts.later") | view("bad", BROKEN) | view("gone", BROKEN))
    assert len(warned(site)) == 3
    change = site.approved(files=view("later") | view("bad") | dict.fromkeys(view("gone")))
    applying.apply(site.reviewer, change)
    site.work()
    assert warned(site) == {}
    assert [origin(f"marts.{name}") for name in ("bad", "later", "early")] == [change, change, "direct"]


def test_one_bad_model_among_many_warns_of_that_one_alone(site):
    site.use_plane("duckdb")
    bad = {
        "dialect": "select ifnull(id, 0) as id from raw.orders",
        "catalog": BROKEN,
        "dry_run": "select cast(status as integer) as n from raw.orders",
    }
    many = {path: text for number in range(12) for path, text in view(f"good_{number}").items()}
    lost = {"views/lost.yml": view("lost")["views/lost.yml"]}
    synced(site, many | lost | {path: text for name, sql in bad.items() for path, text in view(name, sql).items()})
    assert warned(site) == {f"marts.{name}": "failed" for name in bad} | {"marts.lost": "unreadable"}
    assert len(resources.warnings(site.admin, state="passed")) == 12
    assert Run.objects.count() < 12
    evidence = resources.resource(site.author, "prod", "marts.good_3").report.gates[2].evidence
    assert [ran.model for ran in evidence.models] == ["marts.good_3"]


def test_old_sql_pushed_back_over_a_reviewed_change_is_a_direct_push(site):
    first = site.approved("first", view("a"))
    applying.apply(site.reviewer, first)
    site.work()
    synced(site, view("a", f"{CLEAN} where id > 1"))
    assert origin("marts.a") == "direct"
    synced(site, view("a"))
    assert origin("marts.a") == "direct"


def test_a_push_that_breaks_a_manifest_is_a_warning_and_loses_no_origin(site):
    change = site.approved()
    applying.apply(site.reviewer, change)
    site.work()
    synced(site, {"views/change.yml": "name: ["})
    assert warned(site) == {"views/change.yml": "unreadable"}
    assert resources.resource(site.admin, "prod", "views/change.yml").report.gates[0].findings
    synced(site, view("change"))
    assert (warned(site), origin("marts.change")) == ({}, change)


@pytest.mark.parametrize("how", ["--no-ff", "--squash", "--rebase"])
def test_a_merge_on_the_host_is_applied_only_if_it_was_approved(site, how):
    approved, draft, deleted = site.approved("approved"), site.propose("draft"), site.submitted("deleted")
    untouched = site.approved("untouched")
    merge = site.host.merge("approved", how)
    site.host.merge("draft", how)
    site.host.merge("deleted", how)
    for branch in ("approved", "deleted"):
        site.host.delete(branch)
    synced(site)
    assert [site.state(each) for each in (approved, draft, deleted, untouched)] == [
        "applied",
        "closed",
        "closed",
        "approved",
    ]
    assert site.host.read("views/approved.sql", ChangeSet.objects.get(pk=approved).applied_commit)
    assert how == "--rebase" or ChangeSet.objects.get(pk=approved).applied_commit == merge
    assert [origin(f"marts.{name}") for name in ("approved", "draft", "deleted")] == [approved, "direct", "direct"]
    assert discussion.timeline(site.author, draft)[-1].text == MERGED_UNAPPROVED
    for change in (approved, draft):
        assert len(files.files(site.author, change)) == 2


def test_a_squash_is_recognised_under_a_later_edit_of_the_same_lines(site):
    change = site.approved()
    site.host.merge("change", "--squash")
    synced(site, view("change", BROKEN))
    assert (site.state(change), warned(site)) == ("applied", {"marts.change": "failed"})


def test_a_merge_of_more_than_was_approved_is_not_applied(site):
    change = site.approved()
    site.host.push("change", view("extra"))
    site.host.merge("change")
    synced(site)
    assert (site.state(change), origin("marts.change"), origin("marts.extra")) == ("closed", "direct", "direct")


def test_a_branch_reset_to_the_target_stays_open(site):
    change = site.propose()
    site.host.push("change", {}, start="main")
    synced(site)
    assert (site.state(change), site.report(change).gates) == ("draft", ())
    proposing.close(site.author, change)


def test_resources_take_a_grant_and_warnings_an_admin(site):
    semantic = {"name": "pay", "table": "hr.salaries", "dimensions": {"pay": "salary"}, "measures": {"n": "count(*)"}}
    synced(site, view("staff", "select nope from hr.salaries") | {"semantic/pay.yml": semantic})
    names = {resource.name for resource in resources.resources(site.author, "prod")}
    assert {"raw.orders", "marts.staff"} <= names
    assert not {"hr.salaries", "pay"} & names
    refusal(resources.resource, site.author, "prod", "hr.salaries", kind=NotFound)
    catalog = resources.resource(site.author, "prod", "marts.staff").report.gates[1]
    assert (catalog.state, catalog.findings) == ("failed", ())
    refusal(resources.warnings, site.reviewer, kind=Forbidden)
    assert (resources.warning_count(site.reviewer), resources.warning_count(site.admin)) == (0, 1)


def test_only_a_signed_webhook_brings_the_next_sync_forward(site):
    assert [environment.name for environment in take_due()] == ["prod"]
    secret, body = site.environment.webhook_secret, b'{"ref": "refs/heads/main"}'
    signed = {"X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()}
    wrong = [
        ("prod", body, {}),
        ("prod", b"{}", signed),
        ("nope", body, signed),
        ("prod", body, {"X-Gitlab-Token": "é"}),
    ]
    assert len({refusal(sync.receive_webhook, *call, kind=Forbidden) for call in wrong}) == 1
    assert take_due() == []

    for headers in (signed, {"X-Gitlab-Token": secret}):
        sync.receive_webhook("prod", body, headers)
        assert Environment.objects.get().next_sync_at <= timezone.now()
        assert len(take_due()) == 1
    environments.rotate_webhook_secret(OPERATOR, "prod")
    refusal(sync.receive_webhook, "prod", body, signed, kind=Forbidden)

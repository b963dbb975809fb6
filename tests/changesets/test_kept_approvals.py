"""Approvals over a revision whose own diff is unchanged."""

import subprocess

import pytest

from changesets.access.actor import OPERATOR
from changesets.actions import applying, environments, people, proposing, reviewing, sync
from changesets.models import AuditEvent, ChangeSet, Revision
from changesets.queries import detail, listing
from changesets.repository.mirror import Mirror
from changesets.review.carrying import is_same_change
from gates.report import verdict
from tests.support.git import Host, git
from tests.support.pages import Person
from tests.support.site import CLEAN, refusal, view

BLOCK = "a\nb\nc\nd\ne\nf\ng\n"
EDITED = BLOCK.replace("d\n", "D\n")
START = {"twice.sql": BLOCK * 2 + "end\n", "other.sql": "one\n", "logo.bin": b"\0old"}
CHANGE = {"twice.sql": EDITED + BLOCK + "end\n", "new.sql": "select 1\n", "logo.bin": b"\0new"}


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """The target branch has moved since the change, also at the end of a file that the change edits."""
    folder = tmp_path_factory.mktemp("history")
    host = Host(folder, START)
    old = host.push("change", CHANGE)
    host.push("main", {"twice.sql": BLOCK * 2 + "END\n"})
    host.push("main", {"other.sql": "two\n"})
    mirror = Mirror(folder / "cache", str(host.path))

    def is_same(script, tip="main"):
        """Of what the script makes of the old head."""
        git(host.clone, "checkout", "--quiet", "--force", "--detach", old)
        variables = f"export GIT_CONFIG_GLOBAL=/dev/null EMAIL=a@example.com; TIP={host.head(tip)}"
        names = "export GIT_AUTHOR_NAME=a GIT_COMMITTER_NAME=a"
        subprocess.run(["sh", "-ec", f"{variables}; {names}; {script}"], cwd=host.clone, check=True)
        new = host.push("revised", {}, start=git(host.clone, "rev-parse", "HEAD"))
        mirror.fetch([new])
        return is_same_change(mirror, host.head(tip), old, mirror.commits([new])[new])

    return host, is_same


@pytest.mark.parametrize(
    "script",
    ["git rebase $TIP", "git merge --no-edit $TIP", "git rebase $TIP~", "git commit --amend -m 'Other words'"],
)
def test_what_git_alone_makes_is_the_same_change(history, script):
    assert history[1](script)


@pytest.mark.parametrize(
    "edit",
    [
        "echo 'select  1' > new.sql",
        r"printf 'select 1\r\n' > new.sql",
        "printf 'select 1' > new.sql",
        "chmod +x new.sql",
        "mv new.sql New.sql",
        "mv other.sql renamed.sql",
        r"printf '\0newer' > logo.bin",
        "touch empty",
        # The same hunk with the same context, and so the same patch id.
        f"printf '{BLOCK}{EDITED}END\n' > twice.sql",
        "echo one > other.sql",
    ],
)
def test_any_edit_along_with_the_rebase_is_another_change(history, edit):
    assert not history[1](f"git rebase $TIP; {edit}; git add --all; git commit --amend --no-edit")


@pytest.mark.parametrize(
    "script", ["git merge --no-edit -s ours $TIP", "git cherry-pick $TIP", "git reset --hard $TIP"]
)
def test_dropping_or_copying_commits_is_another_change(history, script):
    assert not history[1](script)


@pytest.mark.parametrize("side", ["ours", "theirs"])
def test_a_resolved_conflict_is_another_change(history, side):
    host, is_same = history
    host.push("clash", {"new.sql": "select 2\n"}, start="main")
    assert not is_same(f"git merge --no-edit -X {side} $TIP", tip="clash")


@pytest.fixture
def keeping(site):
    environments.update_environment(site.admin, "prod", keep_approvals=True)
    return site


def catch_up(site, files=None):
    """The target branch moves, and is merged into the change. Nothing is judged yet."""
    site.host.push("main", files or {"README.md": site.host.head()})
    site.host.merge("main", into="change")
    sync.sync_now(site.author)


def approvers(site, change):
    return [user.username for user in detail.detail(site.author, change).approvals.given_by]


def page(site, change):
    person = Person()
    person.force_login(site.reviewer.user)
    return person.read(f"/change-sets/{change}/")


def test_by_default_a_rebase_voids_approvals(site):
    change = site.approved()
    catch_up(site)
    assert (site.state(change), approvers(site, change)) == ("draft", [])


def test_an_approval_is_carried_over_once_the_revision_passes_and_all_records_say_so(keeping):
    site, change = keeping, keeping.approved()
    catch_up(site)
    assert (site.state(change), approvers(site, change)) == ("submitted", [])
    assert "reviewer approved revision 1, which had the same diff. An approval of an earlier" in page(site, change)
    site.work()
    catch_up(site)
    site.work()
    assert (site.state(change), detail.detail(site.reviewer, change).last_reviewed) == ("approved", 1)

    applying.apply(site.reviewer, change)
    shown = page(site, change)
    assert "reviewer , carried over from revision 1" in shown
    assert "with the same diff, keeping 1 approval for when it passes" in shown
    assert "The approval by reviewer was carried over from revision 1 to 3" in shown
    assert "approved revision 3" not in shown
    events = AuditEvent.objects.filter(action="change_set.approval_carried").order_by("id")
    assert [(each.detail["from_revision"], each.detail["revision"]) for each in events] == [(1, 2), (1, 3)]
    assert "Approval-carried-over: reviewer, from revision 1" in git(site.host.path, "log", "-1", "main")


def test_it_is_no_permission_while_the_new_revision_fails(keeping):
    site, change = keeping, keeping.approved()
    catch_up(site, {"catalog/raw.yml": {"tables": [{"name": "raw.orders", "columns": {"id": "bigint"}}]}})
    assert refusal(applying.apply, site.reviewer, change) == verdict.FAILED.format(gate="Catalog")
    assert (site.state(change), approvers(site, change)) == ("submitted", [])
    site.host.merge("change")
    sync.sync_now(site.author)
    site.work()
    assert site.state(change) == "closed"
    assert "reviewer approved revision 1. That approval was voided." in page(site, change)


def test_an_owner_that_the_new_result_calls_for_is_needed(keeping):
    site = keeping
    people.add_group(OPERATOR, "finance")
    people.set_member(OPERATOR, "finance", "second_reviewer")
    site.push(view("money"))
    change = site.approved(files={"views/money.sql": f"{CLEAN} where id > 0"})
    catch_up(site, view("money", meta={"owner": "finance"}))
    assert refusal(applying.apply, site.reviewer, change).endswith("a member of finance.")
    assert reviewing.approve(site.second_reviewer, change).state == "approved"


def test_todays_settings_say_whose_approval_counts(keeping):
    site = keeping
    environments.update_environment(site.admin, "prod", allow_self_approval=True)
    change = proposing.submit(site.second_reviewer, site.propose()).pk
    for each in (site.reviewer, site.second_reviewer):
        reviewing.approve(each, change)
    catch_up(site)
    site.work()
    environments.update_environment(site.admin, "prod", allow_self_approval=False)
    assert approvers(site, change) == ["reviewer"]

    environments.update_environment(site.admin, "prod", keep_approvals=False)
    site.work()
    assert (site.state(change), listing.waiting_count(site.reviewer)) == ("submitted", 1)
    assert reviewing.approve(site.reviewer, change).state == "approved"


@pytest.mark.parametrize("how", ["an edit", "another target branch", "a rewritten target branch", "changes requested"])
def test_what_voids_approvals_still_does(keeping, how):
    site, start = keeping, keeping.host.head()
    site.push({"README.md": "Dropped later."})
    change = site.approved()
    if how == "an edit":
        site.host.push("change", view("change", f"{CLEAN} "))
    elif how == "another target branch":
        site.host.push("release", {})
        environments.update_environment(site.admin, "prod", branch="release")
    elif how == "a rewritten target branch":
        site.host.push("main", {}, start=start)
    else:
        catch_up(site)
        reviewing.request_changes(site.second_reviewer, change, "No.")
    catch_up(site, {"NOTICE": "Words."})
    site.work()
    assert (site.state(change), approvers(site, change)) == ("draft", [])


def test_a_rebase_sheds_no_refusal_on_data(keeping):
    site, change = keeping, keeping.approved()
    failure = {"gate": "dry_run", "state": "failed", "sentence": "It failed."}
    Revision.objects.update(failures=[failure], whole=Revision.Whole.HELD)
    catch_up(site)
    assert refusal(applying.apply, site.reviewer, change) == verdict.FAILED.format(gate="Dry run")
    assert ChangeSet.objects.get().revision.whole == Revision.Whole.HELD


def test_the_setting_is_in_the_form_the_audit_log_and_the_api(site):
    admin = Person()
    admin.force_login(site.admin.user)
    fields = {"repository_url": site.host.path, "branch": "main", "required_approvals": 1, "metabase_stale_hours": 24}
    admin.send("/admin/environments/prod/", **fields, keep_approvals="on")
    changes = AuditEvent.objects.get(action="environment.updated").detail["changes"]
    assert changes == {"keep_approvals": {"from": False, "to": True}}
    listed = Person().get("/api/v1/environments", headers={"Authorization": f"Bearer {site.token('author')}"})
    assert listed.json()["environments"][0]["keep_approvals"] is True

import pytest

from changesets.access.actor import OPERATOR
from changesets.actions import applying, environments, people, proposing, reviewing, sync
from changesets.actions.common import UNSEEN
from changesets.errors import Forbidden, Invalid, NotFound
from changesets.models import AuditEvent, ChangeSet, Review
from changesets.queries import detail, discussion
from changesets.review.allowed_actions import NOT_SUBMITTED, OWN_WORK
from gates.report import verdict
from tests.support.git import git
from tests.support.site import BROKEN, CLEAN, refusal, view

CATALOG_FAILED = verdict.FAILED.format(gate="Catalog")


def test_a_change_goes_from_draft_to_the_branch(site):
    site.use_plane("duckdb")
    before, change = site.host.head(), site.propose()
    assert site.states(change) == ["passed", "passed", "passed", "one_engine"]
    assert proposing.submit(site.author, change).state == "submitted"
    assert reviewing.approve(site.reviewer, change, 1).state == "approved"
    applied = applying.apply(site.reviewer, change, 1)

    assert (applied.state, applied.applied_commit) == ("applied", site.host.head())
    tree, parents = git(site.host.path, "log", "-1", "--format=%T%n%P", "main").split("\n")
    assert tree == detail.detail(site.author, change).judged.tree
    assert parents.split() == [before, site.host.head("change")]
    assert "Approved-by: reviewer" in git(site.host.path, "log", "-1", "--format=%b", "main")
    told = [moment.kind for moment in discussion.timeline(site.author, change)]
    assert told == ["proposed", "judged", "submitted", "approved", "applied"]
    site.work()
    assert site.report(change).verdict.exit_code == 0


def test_submit_fetches_the_fix_and_asks_again(site):
    change = site.propose(files=view("change", BROKEN))
    assert refusal(proposing.submit, site.author, change) == CATALOG_FAILED
    offers = detail.detail(site.author, change).offers
    assert (offers["submit"].allowed, offers["submit"].sentence) == (True, CATALOG_FAILED)

    site.host.push("change", view("change"))
    submitted = proposing.submit(site.author, change)
    assert (submitted.state, submitted.revision.number) == ("submitted", 2)


def test_submit_runs_a_failure_again_but_not_a_pass(site):
    failing, passing = site.propose("failing", view("failing", BROKEN)), site.propose()
    before = site.run(failing), site.run(passing)
    refusal(proposing.submit, site.author, failing)
    proposing.submit(site.author, passing)
    assert site.run(failing) != before[0]
    assert site.run(passing) == before[1]


def test_submit_never_submits_later_by_itself(site, monkeypatch):
    monkeypatch.setattr("changesets.judging.asking.WAIT_SECONDS", 0)
    site.host.push("change", view("change"))
    change = proposing.propose(site.author, "prod", "change").pk
    assert refusal(proposing.submit, site.author, change) == verdict.RUNNING.format(gate="Dialect")
    site.work()
    assert site.report(change).verdict.submit.allowed
    assert site.state(change) == "draft"


@pytest.mark.parametrize("state", ["draft", "submitted", "approved"])
def test_nobody_approves_or_applies_a_blocked_change_whatever_its_row_says(site, state):
    change, tip = site.propose(files=view("change", BROKEN)), site.host.head()
    ChangeSet.objects.update(state=state)
    for actor in (site.reviewer, site.admin):
        assert refusal(reviewing.approve, actor, change) == CATALOG_FAILED
        assert refusal(applying.apply, actor, change) == CATALOG_FAILED
        assert detail.detail(actor, change).offers["approve"].sentence == CATALOG_FAILED
    assert not Review.objects.exists()
    assert site.host.head() == tip
    assert AuditEvent.objects.filter(action="change_set.refused").count() == 4


def test_steps_cannot_be_skipped(site):
    change = site.propose()
    assert refusal(reviewing.approve, site.reviewer, change) == NOT_SUBMITTED
    assert "draft" in refusal(applying.apply, site.admin, change)
    proposing.submit(site.author, change)
    assert refusal(applying.apply, site.admin, change) == "This change set is not approved. It needs 1 approval."


def test_a_push_after_approval_voids_it_even_if_nobody_synced(site):
    change, tip = site.approved(), site.host.head()
    site.host.push("change", view("change", f"{CLEAN} where id > 1"))
    assert refusal(applying.apply, site.reviewer, change) == UNSEEN
    assert (site.state(change), site.host.head()) == ("draft", tip)
    assert Review.objects.get().voided_at is not None
    proposing.submit(site.author, change)
    assert "not approved" in refusal(applying.apply, site.reviewer, change)


def test_approve_is_for_the_revision_seen(site):
    change = site.submitted()
    site.host.push("change", view("change", f"{CLEAN} where id > 1"))
    assert refusal(reviewing.approve, site.reviewer, change) == UNSEEN
    proposing.submit(site.author, change)
    assert refusal(reviewing.approve, site.reviewer, change, 1) == UNSEEN
    assert reviewing.approve(site.reviewer, change, 2).state == "approved"


def test_going_back_to_an_approved_commit_does_not_bring_its_approval_back(site):
    change = site.approved()
    first = site.host.head("change")
    site.host.push("change", view("change", BROKEN))
    sync.sync_now(site.author)
    git(site.host.path, "update-ref", "refs/heads/change", first)
    assert proposing.submit(site.author, change).revision.number == 3
    assert "not approved" in refusal(applying.apply, site.reviewer, change)


def test_a_request_for_changes_voids_approvals(site):
    change = site.approved()
    assert reviewing.request_changes(site.second_reviewer, change, "Name it better.").state == "draft"
    assert proposing.submit(site.author, change).state == "submitted"
    assert detail.detail(site.author, change).approvals.given_by == ()
    assert discussion.timeline(site.author, change)[-2].text == "Name it better."


def test_neither_author_nor_submitter_approves_unless_an_admin_allows_it(site):
    change = site.propose(by=site.reviewer)
    proposing.submit(site.second_reviewer, change)
    for actor in (site.reviewer, site.second_reviewer):
        assert refusal(reviewing.approve, actor, change, kind=Forbidden) == OWN_WORK
    environments.update_environment(site.admin, "prod", allow_self_approval=True)
    assert reviewing.approve(site.reviewer, change).state == "approved"
    environments.update_environment(site.admin, "prod", allow_self_approval=False)
    assert "not approved" in refusal(applying.apply, site.reviewer, change)


def test_the_required_number_counts_people(site):
    environments.update_environment(site.admin, "prod", required_approvals=2)
    change = site.approved()
    assert refusal(reviewing.approve, site.reviewer, change) == "You have approved this revision."
    assert refusal(applying.apply, site.reviewer, change).endswith("It needs 1 more approval.")
    assert reviewing.approve(site.second_reviewer, change).state == "approved"


def test_an_approval_lapses_with_the_role(site):
    change = site.approved()
    environments.set_role(site.admin, "prod", "author", user="reviewer")
    assert "not approved" in refusal(applying.apply, site.admin, change)
    site.work()
    assert site.state(change) == "submitted"


def test_the_owning_group_approves_even_if_the_change_strips_or_swaps_the_label(site):
    for group in ("Finance", "growth"):
        people.add_group(OPERATOR, group)
    site.host.push("main", view("money", meta={"owner": "finance"}))
    change = site.approved("swap", view("money", f"{CLEAN} where id > 0", meta={"owner": ["growth", "a@example.com"]}))
    assert refusal(applying.apply, site.reviewer, change).endswith("a member of Finance, and of growth.")

    people.set_member(OPERATOR, "growth", "reviewer")
    people.set_member(OPERATOR, "Finance", "second_reviewer")
    assert reviewing.approve(site.second_reviewer, change).state == "approved"


def test_owners_count_for_a_change_that_was_closed_while_it_ran(site):
    people.add_group(OPERATOR, "finance")
    site.host.push("change", view("money", meta={"owner": "finance"}))
    change = proposing.propose(site.author, "prod", "change").pk
    proposing.close(site.author, change)
    site.work()
    proposing.reopen(site.author, change)
    proposing.submit(site.author, change)
    assert reviewing.approve(site.reviewer, change).state == "submitted"


def test_a_change_with_no_sql_has_no_gates_and_can_be_applied(site):
    change = site.approved(files={"README.md": "Words."})
    report = site.report(change)
    assert (report.gates, report.verdict.exit_code) == ((), 2)
    applying.apply(site.reviewer, change)
    assert site.host.read("README.md") == "Words."


def test_a_conflict_is_a_refusal(site):
    change = site.approved()
    tip = site.host.push("main", view("change", "select id from raw.customers"))
    assert refusal(applying.apply, site.reviewer, change) == verdict.OBSTACLES["conflict"]
    assert site.host.head() == tip


def test_a_deleted_branch_blocks_until_it_is_back(site):
    change, head = site.approved(), site.host.head("change")
    site.host.delete("change")
    assert refusal(applying.apply, site.reviewer, change) == verdict.OBSTACLES["branch_missing"]
    git(site.host.path, "update-ref", "refs/heads/change", head)
    assert applying.apply(site.reviewer, change).state == "applied"


def test_a_git_host_that_is_gone_refuses_and_loses_nothing(site):
    change = site.approved()
    site.host.path.rename(site.folder / "away")
    assert refusal(applying.apply, site.reviewer, change) == "There is no git repository at that address."
    assert sync.sync_now(site.author)[0].sync_error
    (site.folder / "away").rename(site.host.path)
    assert applying.apply(site.reviewer, change).state == "applied"


def test_what_is_over_stays_over(site):
    applied, closed = site.approved("one"), site.approved("two")
    applying.apply(site.reviewer, applied)
    proposing.close(site.author, closed)
    for change, state in ((applied, "applied"), (closed, "closed")):
        for action in (proposing.submit, reviewing.approve, applying.apply, proposing.close):
            assert refusal(action, site.admin, change) == f"This change set is {state}."
    assert proposing.reopen(site.author, closed).state == "draft"
    assert detail.detail(site.author, closed).approvals.given_by == ()


def test_proposing_says_what_is_wrong(site):
    git(site.host.path, "branch", "same", "main")
    for branch, words in (("nope", "no branch nope"), ("main", "own branch"), ("same", "changes nothing")):
        assert words in refusal(proposing.propose, site.author, "prod", branch, kind=Invalid)
    change = site.propose()
    assert change in refusal(proposing.propose, site.reviewer, "prod", "change", kind=Invalid)
    refusal(proposing.propose, site.author, "nope", "change", kind=NotFound)
    refusal(proposing.submit, site.author, "cs_\0", kind=NotFound)

    site.host.push("change", {"README.md": "More."})
    again = proposing.propose(site.author, "prod", "change")
    assert (again.pk, again.revision.number) == (change, 2)

"""No status stays green once it is untrue, whatever made it so, and whatever the host does."""

from datetime import timedelta

import pytest
from django.utils import timezone

from changesets.access.actor import OPERATOR
from changesets.actions import applying, environments, people, proposing, reviewing
from changesets.hosts.interface import APPROVAL_STATUS, GATES_STATUS, HostError, Trouble
from changesets.models import AuditEvent, CommitStatus, Environment, GitHost
from changesets.pulls import calling, delivery, owed, wanted
from changesets.queries.detail import detail
from gates.report import verdict
from tests.support.pulls import GREEN, PASSED, PENDING, REFUSED, change_set_of, deliver, let_pass, read_git, read_host
from tests.support.site import view


def moved_target(site, key):
    site.host.push("main", {"README.md": "Moved."})
    read_git()


def lost_repository(site, key):
    away = site.host.path.rename(site.folder / "away")
    read_git()
    away.rename(site.host.path)


CAUSES = {
    "the target moves": (moved_target, PENDING),
    "a grant goes": (lambda site, key: environments.remove_grant(OPERATOR, "prod", "analysts", "raw.*"), PENDING),
    "the plane changes": (lambda site, key: site.use_plane("duckdb"), PENDING),
    "git is out of reach": (lost_repository, PENDING),
    "a sync hangs": (lambda *_: Environment.objects.update(synced_at=timezone.now() - timedelta(hours=1)), PENDING),
    "more must approve": (lambda *_: environments.update_environment(OPERATOR, "prod", required_approvals=2), PASSED),
    "the approver leaves": (lambda site, key: people.update_user(OPERATOR, "reviewer", is_active=False), PASSED),
    "the approver's role goes": (lambda *_: environments.set_role(OPERATOR, "prod", "author", user="reviewer"), PASSED),
    "an owner is now a group": (lambda site, key: people.add_group(OPERATOR, "finance"), PASSED),
    "changes are requested": (lambda site, key: reviewing.request_changes(site.reviewer, key, "No."), PASSED),
    "it is closed": (lambda site, key: proposing.close(site.author, key), REFUSED),
    "the host is removed": (lambda site, key: GitHost.objects.retire(), PENDING),
}


def test_a_green_goes_before_any_other_worker_has_acted(site, forge):
    number = forge.approved(files=view("change", meta={"owner": "finance"}))
    found = {}
    for cause, (act, _) in CAUSES.items():
        with forge.undone():
            assert forge.shown(number) == GREEN
            act(site, change_set_of(number).pk)
            deliver()
            found[cause] = forge.shown(number)
    assert found == {cause: expected for cause, (_, expected) in CAUSES.items()}


def test_a_new_policy_on_the_target_turns_an_approved_one_red(site, forge):
    number = forge.approved()
    site.host.push("main", {"policy.yml": "rules: [nonsense"})
    forge.settle()
    assert (forge.state(number), forge.shown(number)) == ("approved", ("failure", "pending"))


def test_a_commit_that_was_left_behind_is_not_green_when_a_force_push_returns_to_it(forge):
    number = forge.approved()
    first = forge.pulls[number].head_commit
    forge.push(number, view("more"))
    read_git()
    deliver()
    assert forge.shown(first) == PENDING
    forge.settle()
    forge.move(number, first)
    assert forge.shown(number) == PENDING
    forge.settle()
    assert forge.shown(number) == PASSED


def test_a_commit_is_as_green_as_the_worst_pull_request_that_has_it(forge):
    number = forge.approved()
    twin = forge.open("twin", at=forge.pulls[number].head_commit)
    forge.settle()
    assert forge.shown(number) == PASSED
    assert forge.said(number)[1] == f"Shared commit. Pull request 2: {wanted.NOT_SUBMITTED}"
    forge.edit(twin, state="closed")
    forge.settle()
    assert forge.shown(number) == GREEN


def test_an_approval_in_one_environment_does_not_open_another(site, forge):
    site.host.push("stage", {}, start="main")
    environments.add_environment(OPERATOR, "stage", str(site.host.path), "stage")
    environments.add_grant(OPERATOR, "stage", "analysts", "*")
    for name in ("author", "reviewer"):
        environments.set_role(OPERATOR, "stage", name, user=name)
    forge.attach("stage")
    staged = forge.open(target="stage")
    forge.settle()
    forge.approve(staged, "stage")
    assert forge.shown(staged) == GREEN

    both = forge.open("copy", at=forge.pulls[staged].head_commit)
    forge.settle()
    assert forge.shown(both) == PASSED
    forge.edit(both, state="closed")
    forge.settle()
    assert forge.shown(staged) == GREEN

    forge.edit(staged, target_branch="main")
    forge.settle()
    assert (forge.shown(staged), change_set_of(staged, "stage").state) == (PASSED, "closed")
    assert change_set_of(staged).pk in forge.comments[staged]
    forge.approve(staged)
    forge.press_merge(staged)
    forge.settle()
    assert (forge.state(staged), forge.shown(staged)) == ("applied", PENDING)


def test_a_write_that_lands_late_is_written_over(site, forge):
    number = forge.open()
    forge.settle()
    forge.fail("timed_out", "set_status")
    forge.approve(number)
    _, commit, context, *late = next(call for call in forge.calls if call[2:4] == (APPROVAL_STATUS, "success"))
    forge.mend()
    reviewing.request_changes(site.reviewer, change_set_of(number).pk, "No.")
    deliver()
    for minutes in (0.3, 2, 8):
        forge.statuses[commit, context] = tuple(late)
        let_pass(minutes=minutes)
        deliver()
        assert forge.shown(number) == PASSED
    let_pass(days=1)
    assert delivery.with_work() == []


def test_one_worker_writes_at_a_time_and_one_that_stood_still_is_corrected(site, forge):
    number = forge.open()
    forge.settle()

    def stand_still(*_):
        forge.mend()
        reviewing.request_changes(site.reviewer, change_set_of(number).pk, "No.")
        with calling.turn_at(GitHost.objects.get()) as turn:
            assert turn is None
        GitHost.objects.update(held_until=timezone.now())
        deliver()

    forge.before = lambda *call: stand_still() if call[2:4] == (APPROVAL_STATUS, "success") else None
    forge.approve(number)
    assert (forge.state(number), forge.shown(number)) == ("draft", PASSED)


def test_a_green_that_has_waited_behind_others_is_worked_out_again(site, forge, monkeypatch):
    monkeypatch.setattr(delivery, "_FRESH_SECONDS", 600)
    forge.open("one"), forge.open("two")
    read_host()
    site.work()
    forge.before = lambda *call: (forge.mend(), moved_target(site, None)) if call[3:4] == ("success",) else None
    deliver()
    assert len([call for call in forge.calls if call[3:4] == ("success",)]) == 1
    assert (forge.shown(1), forge.shown(2)) == (PENDING, PENDING)


def test_a_rate_limit_stops_every_call_and_greens_are_taken_back_first(site, forge):
    first = forge.approved("one")
    forge.fail("rate_limited", retry_after=600)
    read_host()
    forge.mend()
    forge.calls.clear()
    forge.open("two")
    moved_target(site, None)
    let_pass(minutes=9)
    read_host()
    deliver()
    assert forge.calls == []
    assert "rate limit" in detail(site.author, change_set_of(first).pk).pull_request.error
    let_pass(minutes=2)
    read_host()
    deliver()
    assert [call[1] for call in forge.calls[1:3]] == [forge.pulls[first].head_commit] * 2


@pytest.mark.parametrize("kind", ["unauthorised", "unavailable", "forbidden"])
def test_a_host_in_trouble_is_shown_and_blocks_nothing(site, forge, kind):
    number = forge.open()
    forge.settle()
    key = change_set_of(number).pk
    forge.fail(kind)
    forge.approve(number)
    forge.settle()
    linked = detail(site.author, key).pull_request
    assert (linked.delivery, linked.error, GitHost.objects.get().error) == ("failed", *[f"Forge says {kind}."] * 2)
    forge.calls.clear()
    deliver()
    assert forge.calls == []
    assert applying.apply(site.reviewer, key).state == "applied"

    forge.mend()
    let_pass(minutes=3)
    forge.settle()
    assert (forge.shown(number), GitHost.objects.get().error) == (GREEN, "")
    assert detail(site.author, key).pull_request.delivery == "delivered"


def test_a_write_that_always_fails_holds_up_no_other(site, forge):
    cursed, other = forge.open("one"), forge.approved("two")

    def before(name, commit, *_):
        if commit in (cursed, forge.pulls[cursed].head_commit):
            raise HostError(Trouble.UNAVAILABLE, "Forge broke.", status=500)

    forge.before = before
    moved_target(site, None)
    deliver()
    assert forge.shown(other) == PENDING
    forge.settle()
    assert forge.shown(other) == GREEN


def test_a_green_never_stands_alone_and_a_new_pipeline_gets_both_again(site, forge):
    def refuse_approval(*call):
        if call[2:3] == (APPROVAL_STATUS,):
            raise HostError(Trouble.REFUSED, "No.", status=422)

    number = forge.open()
    forge.before = refuse_approval
    forge.settle()
    assert forge.shown(number) == (None, None)
    forge.mend()
    let_pass(minutes=3)
    deliver()
    forge.statuses.clear()
    forge.edit(number, statuses_in="pipeline 2")
    forge.settle()
    assert forge.shown(number) == PASSED


def test_a_green_that_a_restored_database_knows_nothing_of_is_written_over(forge):
    number = forge.open()
    forge.settle()
    forge.statuses[forge.pulls[number].head_commit, APPROVAL_STATUS] = "success", wanted.APPROVED, ""
    GitHost.objects.update(listed_at=timezone.now() - timedelta(hours=1))
    forge.settle()
    assert forge.shown(number) == PASSED


def test_a_commit_that_nears_the_hosts_limit_on_statuses_ends_red(site, forge):
    number = forge.approved()
    CommitStatus.objects.filter(context=GATES_STATUS).update(writes=owed.MOST_WRITES)
    deliver()
    assert forge.said(number) == (owed.WORN_OUT, wanted.APPROVED)
    assert forge.shown(number)[0] == "failure"


def test_a_removed_host_is_forgotten_once_nothing_is_green_there(site, forge):
    local, forked = forge.approved("one"), forge.approved("two", fork=True)
    keys = change_set_of(local).pk, change_set_of(forked).pk
    GitHost.objects.retire()
    forge.fail("unavailable")
    forge.settle()
    assert (GitHost.objects.count(), [site.state(key) for key in keys]) == (1, ["approved", "closed"])
    forge.mend()
    for _ in range(2):
        let_pass(minutes=11)
        forge.settle()
    assert (GitHost.objects.count(), forge.shown(local), forge.shown(forked)) == (0, PENDING, PENDING)

    forge.attach()
    forge.settle()
    assert (change_set_of(local).pk, forge.shown(local), forge.shown(forked)) == (keys[0], GREEN, PASSED)
    GitHost.objects.retire()
    forge.attach()
    forge.settle()
    forge.settle()
    assert (GitHost.objects.count(), forge.shown(local)) == (1, GREEN)
    assert "no longer" not in forge.comments[local]


def test_the_audit_log_names_the_commits_that_could_not_be_taken_back(forge):
    number = forge.approved()
    GitHost.objects.retire()
    forge.fail("unauthorised")
    let_pass(days=2)
    forge.settle()
    event = AuditEvent.objects.get(action="environment.statuses_left")
    assert (GitHost.objects.count(), event.detail["commits"]) == (0, [forge.pulls[number].head_commit])


def test_a_sentence_that_is_too_long_says_that_there_is_more():
    sentence = f"{verdict.NOT_COMPARED} {verdict.SOME_UNCHECKED} {verdict.POLICY_WARNS}"
    assert wanted._fitted(sentence) == f"{verdict.NOT_COMPARED} The change set says more."

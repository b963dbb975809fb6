"""A pull request becomes a change set, and the change set follows it."""

import pytest

from changesets.access.actor import OPERATOR
from changesets.actions import applying, editing, environments, people, proposing
from changesets.models import ChangeSet, GitHost, Resource
from changesets.pulls import authors, following, listing, wanted
from changesets.queries import discussion
from gates.models import Run
from tests.support.pulls import (
    FAILED,
    GREEN,
    PASSED,
    PENDING,
    REFUSED,
    change_set_of,
    deliver,
    read_git,
    read_host,
    set_login,
)
from tests.support.site import BROKEN, CLEAN, refusal, view


def test_it_follows_pushes_and_wording_and_says_what_to_do_next(site, forge):
    number = forge.open(files=view("change", BROKEN))
    forge.settle()
    made = change_set_of(number)
    assert (made.author.username, made.branch, made.title, made.description) == (
        "author",
        "change",
        "Add change",
        "Why.",
    )
    assert forge.shown(number) == FAILED
    assert forge.said(number) == (site.report(made.pk).verdict.submit.sentence, wanted.NOT_PASSED)
    assert all(link.endswith(f"/change-sets/{made.pk}/") for _, _, link in forge.statuses.values())

    forge.push(number, view("change"))
    forge.edit(number, title="A\nbetter\0 title", draft=True)
    forge.settle()
    assert (change_set_of(number).title, change_set_of(number).revision.number) == ("A better\ufffd title", 2)
    assert (forge.shown(number), forge.said(number)[1]) == (PASSED, wanted.NOT_SUBMITTED)
    assert made.pk in forge.comments[number] and "**Submit**" in forge.comments[number]

    proposing.describe(site.author, made.pk, "Mine", "")
    proposing.submit(site.author, made.pk)
    forge.settle()
    assert (change_set_of(number).title, forge.said(number)[1]) == (
        "Mine",
        "Submitted. It needs 1 approval in Redline.",
    )
    assert "It follows pull request 1" in [each.told for each in discussion.timeline(site.author, made.pk)]
    forge.calls.clear()
    forge.settle()
    assert forge.calls == [("open_pull_requests", "main")]


def test_nothing_runs_for_an_unknown_author_until_the_login_is_set(site, forge):
    forge.settle()
    runs = Run.objects.count()
    stranger, gone = forge.open(author="bob", fork=True), forge.open("other", author="")
    forge.settle()
    assert (ChangeSet.objects.count(), Run.objects.count(), forge.comments) == (0, runs, {})
    assert (forge.shown(stranger), forge.said(gone)[0]) == (REFUSED, authors.UNKNOWN)

    set_login("outsider", "bob")
    forge.settle()
    assert (ChangeSet.objects.count(), forge.said(stranger)[0]) == (0, authors.NO_ROLE)

    read_host()
    assert listing.take_due() == []
    set_login("agent", "bob")
    site.work()
    [host] = listing.take_due()
    listing.refresh(host)
    site.work()
    deliver()
    assert (change_set_of(stranger).author.username, forge.shown(stranger)) == ("agent", PASSED)


def test_a_login_that_changes_hands_takes_no_approval_with_it(site, forge):
    number = forge.approved()
    first = change_set_of(number)
    set_login("reviewer", "ann-g")
    deliver()
    assert forge.shown(number) == PENDING
    forge.settle()
    assert (site.state(first.pk), change_set_of(number).author.username) == ("closed", "reviewer")
    assert forge.shown(number) == PASSED


def test_the_change_set_of_a_deactivated_author_is_closed_until_they_are_back(site, forge):
    number = forge.approved(files={"README.md": "No grant is needed for this."})
    people.update_user(OPERATOR, "author", is_active=False)
    deliver()
    assert forge.shown(number) == REFUSED
    forge.settle()
    assert forge.state(number) == "closed"
    people.update_user(OPERATOR, "author", is_active=True)
    forge.settle()
    assert (forge.state(number), forge.shown(number), ChangeSet.objects.count()) == ("draft", PASSED, 1)


@pytest.mark.parametrize(("author", "after"), [("ann-g", "closed"), ("stranger", "approved")])
def test_an_existing_change_set_is_linked_and_only_its_author_can_close_it_that_way(site, forge, author, after):
    key = site.approved(title="Mine")
    number = forge.open(at=site.host.head("change"), author=author)
    forge.settle()
    assert (change_set_of(number).pk, change_set_of(number).title, forge.shown(number)) == (key, "Mine", GREEN)
    forge.edit(number, state="closed", title="Theirs")
    forge.settle()
    assert (site.state(key), forge.shown(number)) == (after, PENDING)
    assert change_set_of(number).title == ("Theirs" if after == "closed" else "Mine")


def test_a_fork_is_not_taken_for_the_local_branch_of_its_name(site, forge):
    local = site.approved("change")
    number = forge.open("change", view("forked", BROKEN), fork=True)
    # git lists this one too, when it is asked for the pull request's ref.
    site.host.push("refs/pull/1/head", view("decoy"))
    forge.settle()
    made = change_set_of(number)
    assert (made.pk != local, made.branch, forge.shown(number), site.state(local)) == (
        True,
        "#1:change",
        FAILED,
        "approved",
    )
    assert "fork" in refusal(editing.edit_file, site.author, made.pk, "views/forked.sql", CLEAN, made.revision.head)

    proposing.close(site.author, made.pk)
    head = forge.push(number, view("forked"))
    assert proposing.reopen(site.author, made.pk).revision.head == head
    forge.settle()
    forge.approve(number)
    applying.apply(site.reviewer, made.pk)
    assert site.host.read("views/forked.sql") == CLEAN


@pytest.mark.parametrize(
    ("change", "reason"), [({"state": "closed"}, following.CLOSED), ({"target_branch": "old"}, following.RETARGETED)]
)
def test_it_is_closed_and_reopened_with_its_pull_request(site, forge, change, reason):
    number = forge.approved()
    forge.edit(number, **change)
    forge.settle()
    assert (forge.state(number), forge.shown(number)) == ("closed", PENDING)
    assert discussion.timeline(site.author, change_set_of(number).pk)[-1].text == reason
    assert "no longer follows" in forge.comments[number]
    forge.edit(number, state="open", target_branch="main")
    forge.settle()
    assert (forge.state(number), forge.shown(number), ChangeSet.objects.count()) == ("draft", PASSED, 1)


def test_one_that_a_person_closed_stays_closed_and_a_deleted_pull_request_counts_as_closed(site, forge):
    number = forge.approved()
    key = proposing.close(site.reviewer, change_set_of(number).pk).pk
    forge.push(number, view("more"))
    forge.settle()
    assert (forge.state(number), forge.shown(number), forge.said(number)[0]) == ("closed", REFUSED, wanted.CLOSED)
    proposing.reopen(site.author, key)
    forge.settle()
    assert forge.shown(number) == PASSED
    head = forge.pulls.pop(number).head_commit
    forge.settle()
    assert (site.state(key), forge.shown(head)) == ("closed", PENDING)


def test_a_slow_listing_is_not_stored_over_a_later_one(forge):
    number = forge.approved()

    def close_meanwhile(*_):
        forge.mend()
        forge.edit(number, state="closed")
        read_host()

    forge.before = close_meanwhile
    read_host()
    deliver()
    assert (forge.state(number), forge.shown(number)) == ("closed", PENDING)


def test_a_merge_on_the_host_reads_applied_and_is_no_direct_push(site, forge):
    site.push(view("reader", "select id from marts.base") | view("base"))
    number = forge.open(files=view("base", "select id, status, 1 as one from raw.orders"))
    forge.push(number, view("second"))
    forge.settle()
    forge.approve(number)
    # After a squash or a rebase, the same commit could be offered again.
    for how, first, left in (
        ("--no-ff", read_git, GREEN),
        ("--squash", read_host, PENDING),
        ("--rebase", read_git, PENDING),
    ):
        with forge.undone():
            forge.press_merge(number, how)
            first()
            deliver()
            forge.settle()
            made = change_set_of(number)
            assert (made.state, "applied" in forge.comments[number], forge.shown(number)) == ("applied", True, left), (
                how
            )
            brought = Resource.objects.filter(name__in=["marts.base", "marts.second"])
            assert [each.change_set_id for each in brought] == [made.pk] * 2, how
            assert not Resource.objects.exclude(affected_by="").exists(), how
            assert not GitHost.objects.get().pull_requests.filter(settled=False).exists(), how


def test_a_commit_that_was_pushed_and_merged_unseen_does_not_read_applied(forge):
    number = forge.approved()
    approved = forge.pulls[number].head_commit
    forge.push(number, view("smuggled", BROKEN))
    for how in ("--no-ff", "--squash", "--rebase"):
        with forge.undone():
            forge.press_merge(number, how)
            forge.settle()
            assert (forge.state(number), forge.shown(approved)) == ("closed", PENDING), how
            assert Resource.objects.get(name="marts.smuggled").is_warning, how


def test_one_that_stays_open_after_an_apply_cannot_bring_its_change_again(site, forge):
    number = forge.approved()
    first = applying.apply(site.reviewer, change_set_of(number).pk)
    forge.settle()
    assert (forge.shown(number), ChangeSet.objects.count()) == (GREEN, 1)
    site.push(dict.fromkeys(view("change")))
    forge.settle()
    assert (forge.shown(number), forge.said(number)[0]) == (PENDING, wanted.WENT_IN)
    for go_on in (lambda: forge.push(number, view("next")), lambda: forge.move(number, site.host.head())):
        with forge.undone():
            go_on()
            forge.settle()
            assert (change_set_of(number) != first, forge.state(number), forge.shown(number)) == (True, "draft", PASSED)


def test_moving_the_environment_to_another_branch_withdraws_its_statuses(site, forge):
    number = forge.approved()
    site.host.push("next", {"README.md": "Next."})
    environments.update_environment(OPERATOR, "prod", branch="next")
    deliver()
    assert forge.shown(number) == PENDING
    forge.settle()
    assert (forge.state(number), forge.shown(number)) == ("closed", PENDING)

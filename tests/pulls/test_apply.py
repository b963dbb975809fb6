"""Apply, where the git host refuses the push."""

import pytest

from changesets.access.actor import OPERATOR
from changesets.actions import applying, environments
from changesets.hosts.interface import HostError, Trouble
from changesets.judging import asking
from changesets.models import Resource
from changesets.pulls import merging
from changesets.repository.failures import explain
from changesets.repository.mirror import Mirror
from tests.support.pulls import change_set_of, deliver, let_pass
from tests.support.site import BROKEN, refusal, view


@pytest.fixture
def key(forge, monkeypatch):
    """Of the approved change set of pull request 1."""

    def refuse(*_):
        raise explain("! [remote rejected] main -> main (pre-receive hook declined)")

    monkeypatch.setattr(Mirror, "push", refuse)
    return change_set_of(forge.approved()).pk


def merges(forge):
    return [call for call in forge.calls if call[0] == "merge"]


def once_before(forge, name, act):
    forge.before = lambda called, *_: (forge.mend(), act()) if called == name else None


def test_the_host_merges_the_judged_commit_also_after_the_target_has_moved(site, forge, key):
    forge.merges_by = "--squash"
    once_before(forge, "pull_request", lambda: site.host.push("main", {"README.md": "Moved."}))
    done = applying.apply(site.reviewer, key)
    assert (done.state, done.applied_by, done.applied_commit) == ("applied", site.reviewer.user, site.host.head())
    [(_, _, head, message)] = merges(forge)
    assert head == done.revision.head and "Approved-by: reviewer" in message
    assert done.revision.run.tree == site.environment.tip_tree


def test_nothing_is_merged_that_has_stopped_being_what_was_approved(site, forge, key):
    cases = {
        merging.OTHER_PULL: lambda: forge.edit(1, target_branch="release"),
        "not approved": lambda: environments.update_environment(OPERATOR, "prod", required_approvals=2),
        "reviewer role": lambda: environments.set_role(OPERATOR, "prod", "author", user="second_reviewer"),
        "another commit": lambda: forge.push(1, view("more")),
    }
    for words, act in cases.items():
        with forge.undone():
            once_before(forge, "pull_request", act)
            assert words in refusal(applying.apply, site.second_reviewer, key)
    assert merges(forge) == []


def test_a_merge_that_gave_another_tree_is_told_and_checked(site, forge, key):
    once_before(forge, "merge", lambda: site.host.push("main", view("sneaked", BROKEN)))
    assert refusal(applying.apply, site.reviewer, key) == applying.MERGED_OTHERWISE
    site.work()
    assert (change_set_of(1).merged, change_set_of(1).applied_by) == ("with_more", None)
    assert Resource.objects.get(name="marts.sneaked").is_warning


def test_a_refusal_or_silence_is_told_and_nothing_merges_later(site, forge, key, monkeypatch):
    forge.fail("refused", "merge", status=405)
    assert refusal(applying.apply, site.reviewer, key) == "Forge says refused. Nothing was merged."

    forge.mend()
    forge.calls.clear()
    with monkeypatch.context() as no_worker:
        no_worker.setattr(applying, "HOST_SECONDS", 0)
        no_worker.setattr(asking, "sleep", lambda _: None)
        assert refusal(applying.apply, site.reviewer, key) == applying.NOT_ASKED
    let_pass(minutes=5)
    deliver()
    assert (merges(forge), site.state(key)) == ([], "approved")

    def merge_and_hang():
        forge.press_merge(1)
        raise HostError(Trouble.TIMED_OUT, "No answer.")

    once_before(forge, "merge", merge_and_hang)
    assert applying.apply(site.reviewer, key).applied_by == site.reviewer.user


def test_without_a_pull_request_it_asks_for_one(site, key):
    assert refusal(applying.apply, site.reviewer, site.approved("alone")) == applying.NO_PULL_REQUEST

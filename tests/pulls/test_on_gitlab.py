"""Delivery through the GitLab client, whose statuses live in pipelines."""

import pytest

from changesets.access.actor import OPERATOR
from changesets.actions import hosts, proposing, reviewing
from changesets.models import CommitStatus, GitHost
from tests.support.api_description import gitlab_description
from tests.support.git import git
from tests.support.gitlab import FakeGitLab
from tests.support.loopback import TOKEN
from tests.support.pulls import change_set_of, deliver, let_pass, read_git, read_host, set_login
from tests.support.site import view

OWN = "refs/merge-requests/1/head"


@pytest.fixture
def gitlab(site):
    with FakeGitLab(gitlab_description()) as fake:
        hosts.set_host(OPERATOR, "prod", kind="gitlab", url=fake.url, project=fake.project, token=TOKEN)
        set_login("author", "ann-g")
        yield fake


def open_merge_request(site, gitlab, **more):
    head = site.host.push("fix", view("fix"))
    git(site.host.path, "update-ref", OWN, head)
    gitlab.add_pull(sha=head, **more)
    settle(site)
    return head


def settle(site):
    read_git()
    read_host()
    site.work()
    deliver()


def test_each_new_pipeline_gets_the_statuses_and_none_succeeds_before_the_approval(site, gitlab):
    head = open_merge_request(site, gitlab)
    gitlab.add_pipeline(OWN, head)
    settle(site)
    assert [state for _, (state, _) in sorted(gitlab.shown(1).items())] == ["pending", "success"]
    assert not any(gitlab.green)

    reviewing.approve(site.reviewer, proposing.submit(site.author, change_set_of(1).pk).pk)
    deliver()
    assert gitlab.merge_status(1) == "mergeable"
    site.host.push("main", view("other"))
    read_git()
    deliver()
    assert gitlab.merge_status(1) == "ci_still_running"


def test_a_fork_that_takes_no_status_is_judged_and_is_no_trouble_once_closed(site, gitlab):
    open_merge_request(site, gitlab, source="fork")
    assert change_set_of(1).pk in next(iter(gitlab.comments.values()))["body"]
    assert "Developer of the fork" in GitHost.objects.get().error
    gitlab.pulls[1]["state"] = "closed"
    for _ in range(2):
        settle(site)
        let_pass(minutes=20)
    assert (GitHost.objects.get().error, CommitStatus.objects.filter(settled=False).count()) == ("", 0)

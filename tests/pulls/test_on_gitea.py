"""Against a real Gitea, with this process for the workers: forks, each way of merging, and Markdown."""

import re

import pytest

from changesets.access.actor import OPERATOR
from changesets.actions import environments, proposing, reviewing
from changesets.models import GitHost, Resource
from console.render.markdown import escape
from tests.support.gitea import shared_gitea
from tests.support.projects import shop_files
from tests.support.pulls import change_set_of, deliver, read_git, read_host, set_login
from tests.support.site import BROKEN, view


@pytest.fixture
def gitea(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return shared_gitea()


def test_a_fork_waits_while_its_target_has_moved_and_reads_applied_after_a_squash_or_a_rebase(site, gitea):
    ann = gitea.user("Ann")
    project = gitea.project(shop_files(), readers=[ann])
    project.protect()
    environments.update_environment(OPERATOR, "prod", repository_url=project.git_url())
    site.environment.hosts.create(kind="gitea", url=gitea.url, project=project.name, token=gitea.bot.token)
    set_login("author", ann.login.lower())
    fork = project.fork(ann)

    def settle():
        read_git()
        read_host()
        site.work()
        deliver()

    for how in ("squash", "rebase"):
        project.push(how, view("local", BROKEN))
        fork.push(how, view(f"{how}_first"))
        fork.push(how, view(f"{how}_second"))
        number = project.open_pull_request(ann, how, fork=fork)
        settle()
        key = proposing.submit(site.author, change_set_of(number).pk).pk
        reviewing.approve(site.reviewer, key)
        deliver()
        if how == "squash":
            project.unprotect()
            project.push("main", {"README.md": "The target moves."})
            project.protect()
            read_git()
            deliver()
            shown = project.statuses(change_set_of(number).revision.head)
            assert [each["status"] for each in shown.values()] == ["pending", "pending"]
            assert "required status checks" in project.press_merge(number)
            settle()
        assert project.press_merge(number, how=how) == ""
        settle()
        made = change_set_of(number)
        assert (made.state, made.merged, made.applied_commit) == ("applied", "squash_or_rebase", project.head())
        brought = Resource.objects.filter(name__startswith=f"marts.{how}")
        assert [(each.change_set_id, each.affected_by) for each in brought] == [(key, "")] * 2
        [comment] = project.comments(number)
        assert "**applied**" in comment["body"]
    assert GitHost.objects.get().error == ""


def test_a_name_stays_text_as_gitea_shows_it(gitea):
    project = gitea.project({"README.md": "Words."})
    project.call("POST", "/issues", {"title": "The first"})
    names = [
        "@owner",
        "#1",
        "!1",
        f"{project.name}#1",
        "https://example.com/a",
        "www.example.com",
        "ann@example.com",
        ":smile:",
        "[[Home]]",
        "[a](b) ![c](d) <a href='e'>f</a> <img src=g> *h* `i` $j$",
    ]
    text = "\n\n".join(f"See {escape(name)} here" for name in names)
    html = gitea.request("POST", "/markdown", {"Text": text, "Mode": "comment", "Context": f"/{project.name}"}).text
    assert set(re.findall(r"<(\w+)", html)) == {"p"}, html
    assert html.count("<p") == len(names)
    # GitLab runs a line such as /merge as a command.
    assert not escape("/merge").startswith("/")

"""The Gitea client, against a real Gitea."""

import pytest

from changesets.hosts.interface import APPROVAL_STATUS, GATES_STATUS, STATUSES, HostError, PullRequest, Trouble
from changesets.hosts.registry import connect
from changesets.hosts.rest import MARK
from tests.support.git import git
from tests.support.gitea import PAGE, SCOPES, User, shared_gitea
from tests.support.loopback import LINK, error_of
from tests.support.processes import wait_for


@pytest.fixture(scope="module")
def gitea():
    return shared_gitea()


@pytest.fixture(scope="module")
def ann(gitea):
    return gitea.user("ann")


@pytest.fixture(scope="module")
def project(gitea, ann):
    return gitea.project({"a.sql": "select 1"}, writers=[ann])


@pytest.fixture
def host(project):
    with project.host() as host:
        yield host


@pytest.fixture
def target(gitea, project):
    """A branch of this test's own, which is cheaper than a project."""
    return new_branch(project, gitea.new_name("release/v#"))


@pytest.fixture(scope="module")
def talk(project, ann):
    return project.propose(ann, "talk", {"talk.sql": "select 1"})


def new_branch(project, name, start="main"):
    project.call("POST", "/branches", {"new_branch_name": name, "old_ref_name": start})
    return name


def merge_when_checked(host, number, commit):
    """The merge commit, or the refusal."""

    def attempt():
        try:
            return host.merge(number, commit, "Apply the fix\n\nChange set 7")
        except HostError as error:
            return not error.is_passing and error

    return wait_for(attempt, "Gitea to look for conflicts")


def test_a_pull_request_is_followed_from_opening_to_closing(gitea, project, host, ann, target):
    number = project.propose(ann, "fix/näme", {"b.sql": "select 2"}, "WIP: Add b", "Because.", target=target)
    assert host.open_pull_requests(target) == [
        PullRequest(
            number=number,
            title="WIP: Add b",
            description="Because.",
            author=ann.login,
            state="open",
            draft=True,
            head_commit=project.head("fix/näme"),
            head_branch="fix/näme",
            from_fork=False,
            target_branch=target,
            merge_commit="",
            url=f"{gitea.url}/{project.name}/pulls/{number}",
        )
    ]
    project.edit_pull_request(number, title="Add b", state="closed")
    project.call("DELETE", "/branches/fix/näme")
    closed = host.pull_request(number)
    assert (closed.title, closed.draft, closed.state) == ("Add b", False, "closed")
    assert (closed.head_branch, closed.from_fork) == ("fix/näme", False)
    assert host.open_pull_requests(target) == []


def test_every_page_is_read(gitea, project, host, ann, talk):
    targets = [new_branch(project, gitea.new_name("paged")) for _ in range(PAGE + 1)]
    numbers = [project.open_pull_request(ann, "talk", target=each) for each in targets]
    assert [pull.number for pull in host.open_pull_requests(targets[-1])] == numbers[-1:]


def test_a_fork_is_fetched_from_the_project_and_outlives_its_author(gitea, project, host):
    bob = gitea.user("bob")
    project.let_in(bob, "read")
    fork = project.fork(bob)
    commit = fork.push("main", {"c.sql": "select 3"})
    number = project.open_pull_request(bob, "main", fork=fork)
    pull = host.pull_request(number)
    assert (pull.author, pull.from_fork, pull.head_branch, pull.head_commit) == (bob.login, True, "main", commit)
    assert project.head(host.head_ref(number)) == commit
    host.set_status(number, commit, GATES_STATUS, "failure", "No.", LINK)
    assert project.statuses(commit)[GATES_STATUS]["status"] == "failure"

    gitea.call("DELETE", f"/admin/users/{bob.login}?purge=true")
    pull = host.pull_request(number)
    assert (pull.author, pull.from_fork) == ("", True)
    assert pull in host.open_pull_requests("main") or pull.state == "closed"


def test_a_pull_request_with_no_branch_counts_as_a_fork(project, host, ann, target):
    project.commit({"agit.sql": "select 1"})
    git(project.clone, "push", project.git_url(ann), f"HEAD:refs/for/{target}", "-o", "topic=main")
    [listed] = host.open_pull_requests(target)
    for pull in (listed, host.pull_request(listed.number)):
        assert (pull.from_fork, pull.head_commit) == (True, git(project.clone, "rev-parse", "HEAD"))


def test_only_the_named_commit_is_merged_and_only_with_both_statuses(project, host, ann, target):
    project.protect(target)
    number = project.propose(ann, "guarded", {"d.sql": "select 4"}, target=target)
    first, before = project.head("guarded"), project.head(target)
    second = project.push("guarded", {"d.sql": "select 5"}, by=ann)
    wait_for(lambda: project.head(host.head_ref(number)) == second)

    host.set_status(number, second, GATES_STATUS, "success", "All\nfour 🎉 " + "passed " * 99, LINK)
    host.set_status(number, second, APPROVAL_STATUS, "pending", "It waits.", LINK)
    shown = project.statuses(second)[GATES_STATUS]
    assert (shown["description"][:15], len(shown["description"]), shown["target_url"]) == ("All four passed", 255, LINK)
    refusal = merge_when_checked(host, number, second)
    assert refusal.kind is Trouble.REFUSED and "status checks" in str(refusal)

    host.set_status(number, second, APPROVAL_STATUS, "success", "Approved.", LINK)
    assert merge_when_checked(host, number, first).kind is Trouble.REFUSED
    assert merge_when_checked(host, number, "").kind is Trouble.REFUSED
    assert project.head(target) == before

    merged = merge_when_checked(host, number, second)
    assert merged == project.head(target) == host.pull_request(number).merge_commit
    assert host.pull_request(number).state == "merged"
    assert project.call("GET", f"/git/commits/{merged}")["commit"]["message"] == "Apply the fix\n\nChange set 7\n"
    assert merge_when_checked(host, number, second).kind is Trouble.REFUSED


def test_it_merges_in_a_way_that_the_project_allows(gitea, ann):
    project = gitea.project({"a.sql": "select 1"}, writers=[ann])
    project.call("PATCH", body={"has_pull_requests": True, "allow_merge_commits": False})
    number = project.propose(ann, "fix", {"a.sql": "select 2"})
    with project.host() as host:
        merged = merge_when_checked(host, number, project.head("fix"))
    assert len(project.call("GET", f"/git/commits/{merged}")["parents"]) == 1
    assert (project.head(), project.read("a.sql")) == (merged, "select 2")


def test_there_is_one_comment_and_it_is_never_another(gitea, project, host, ann, talk, target):
    def say(text, by):
        return project.call("POST", f"/issues/{talk}/comments", {"body": text}, by)["id"]

    others = {say(f"{MARK}\nMine", ann): f"{MARK}\nMine", say("By hand", gitea.bot): "By hand"}
    others |= {say("More", ann): "More" for _ in range(PAGE)}
    elsewhere = project.open_pull_request(ann, "talk", target=target)
    on_another = host.put_comment(elsewhere, "Elsewhere")
    first = host.put_comment(talk, "One")
    for known in (first, None, 10**6, on_another, *list(others)[:2]):
        assert host.put_comment(talk, f"Known as {known}", known) == first
        assert {c["id"]: c["body"] for c in project.comments(talk)} == others | {first: f"{MARK}\nKnown as {known}"}
    assert [each["body"] for each in project.comments(elsewhere)] == [f"{MARK}\nElsewhere"]

    project.call("DELETE", f"/issues/comments/{first}")
    again = host.put_comment(talk, "x" * 70_000, first)
    [body] = [each["body"] for each in project.comments(talk) if each["id"] == again]
    assert len(body) == 65_536 and "Cut short" in body[-50:]


@pytest.mark.parametrize(
    ("rule", "pull_requests_only", "required"),
    [
        (None, False, ()),
        ({}, True, STATUSES),
        ({"enable_push": True}, False, STATUSES),
        ({"enable_status_check": False}, True, ()),
        ({"statuses": [GATES_STATUS, "ci"]}, True, [GATES_STATUS]),
    ],
)
def test_protection(project, host, target, rule, pull_requests_only, required):
    if rule is not None:
        project.protect(target, **rule)
    found = host.protection(target)
    assert found.tip == project.head()
    assert (found.pull_requests_only, found.required) == (pull_requests_only, frozenset(required))


def test_only_an_admin_learns_whether_a_pull_request_must_be_up_to_date(project, host):
    branch = new_branch(project, "strict/one")
    project.protect("strict/*", block_on_outdated_branch=True)
    assert host.protection(branch).up_to_date is None and "admins" in host.protection(branch).note
    with project.host(project.owner) as admin:
        assert (admin.protection(branch).up_to_date, admin.protection(branch).note) == (True, "")


def test_a_pattern_requires_nothing_since_gitea_merges_on_the_first_status(project, host, ann, target):
    project.protect(target, ["redline/*"])
    assert host.protection(target).required == frozenset() and "whole names" in host.protection(target).remedy
    number = project.propose(ann, "patterned", {"e.sql": "select 6"}, target=target)
    host.set_status(number, project.head("patterned"), GATES_STATUS, "success", "Passed.", LINK)
    assert project.press_merge(number, ann) == ""


def test_access_and_its_refusals(gitea, project, host, talk):
    assert (host.access().login, host.access().can_write) == (gitea.bot.login, True)
    assert error_of(host.pull_request, 10**6).kind is Trouble.NOT_FOUND
    assert error_of(host.protection, "no-such-branch").kind is Trouble.NOT_FOUND

    with project.host(User("nobody", "ab" * 20)) as wrong:
        error = error_of(wrong.access)
    assert error.kind is Trouble.UNAUTHORISED and "abab" not in str(error)

    reader = gitea.user("reader", SCOPES)
    with project.host(reader) as theirs:
        assert error_of(theirs.access).kind is Trouble.NOT_FOUND
        project.let_in(reader, "read")
        assert not theirs.access().can_write
        error = error_of(theirs.set_status, talk, project.head("talk"), GATES_STATUS, "success", "Passed.", LINK)
        assert error.kind is Trouble.FORBIDDEN

    with project.host(gitea.with_new_token(gitea.bot.login, ["write:repository", "read:user"])) as narrow:
        assert "read:issue" in str(error_of(narrow.put_comment, talk, "Hello"))


def test_the_address_of_the_api_will_do(gitea, project):
    with connect("forgejo", f"{gitea.url}/api/v1/", f"/{project.name}.git", f"{gitea.bot.token}\n") as host:
        assert host.access().can_write

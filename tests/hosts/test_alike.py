"""What the GitHub and GitLab clients do alike."""

from dataclasses import replace

import pytest

from changesets.hosts.interface import Access, PullRequest, Trouble
from changesets.hosts.rest import MARK
from tests.support.github import HEAD
from tests.support.loopback import error_of


def test_access(fake, host):
    assert host.access() == Access(login="redline-bot", can_write=True)
    del fake.settings["permissions"]
    assert host.access().can_write is None


def test_every_page_of_the_targets_open_pull_requests_is_read(fake, host):
    numbers = [fake.add_pull("release/1 & 2") for _ in range(5)]
    fake.add_pull("main")
    fake.add_pull("release/1 & 2", state="closed")
    listed = host.open_pull_requests("release/1 & 2")
    assert [pull.number for pull in listed] == numbers
    assert listed[0] == host.pull_request(1)
    assert listed[0].url.startswith("https://") and listed[0].url.endswith("/1")
    assert replace(listed[0], url="") == PullRequest(
        number=1,
        title="Fix",
        description="",
        author="ann-g",
        state="open",
        draft=False,
        head_commit=HEAD,
        head_branch="fix",
        from_fork=False,
        target_branch="release/1 & 2",
        merge_commit="",
        url="",
    )


def test_a_page_that_fails_fails_the_list(fake, host):
    for _ in range(3):
        fake.add_pull()
    fake.interfere = lambda call, handler: call.query.get("page") == "2" and handler.reply(502, None)
    assert error_of(host.open_pull_requests, "main").kind is Trouble.UNAVAILABLE


@pytest.mark.parametrize("source", ["fork", "deleted"])
def test_a_fork(fake, host, source):
    fake.add_pull(source=source, author="ghost", draft=True)
    [pull] = host.open_pull_requests("main")
    assert (pull.from_fork, pull.author, pull.draft, pull.head_commit) == (True, "", True, HEAD)


def test_a_closed_one_has_no_merge_commit(fake, host):
    pull = host.pull_request(fake.add_pull(state="closed"))
    assert (pull.state, pull.merge_commit) == ("closed", "")
    assert error_of(host.pull_request, 99).kind is Trouble.NOT_FOUND


def test_there_is_one_comment_and_it_is_never_another(fake, host):
    number, elsewhere = fake.add_pull(), fake.add_pull()
    others = [fake.add_comment(number, "ann-g", f"{MARK}\nMine"), fake.add_comment(number, "redline-bot", "By hand")]
    others += [fake.add_comment(number, "redline-bot", f"> {MARK}\nA quotation"), host.put_comment(elsewhere, "Theirs")]
    before = {key: each["body"] for key, each in fake.comments.items()}
    first = host.put_comment(number, "One")
    for known in (first, None, 10**6, *others):
        assert host.put_comment(number, f"Known as {known}", known) == first
        assert {key: each["body"] for key, each in fake.comments.items()} == before | {
            first: f"{MARK}\nKnown as {known}"
        }

    del fake.comments[first]
    again = host.put_comment(number, "x" * 70_000, first)
    assert "Cut short" in fake.comments[again]["body"][-50:]
    fake.calls.clear()
    assert host.put_comment(number, "x" * 70_000, again) == again
    assert (len(fake.calls), fake.writes) == (1, [])

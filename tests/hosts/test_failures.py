"""Every call of every client, when the host refuses, hangs or answers nonsense."""

import gzip
import time
import traceback
from email.utils import formatdate

import pytest

from changesets.errors import Invalid
from changesets.hosts import api
from changesets.hosts.interface import GATES_STATUS, Trouble
from changesets.hosts.registry import KINDS, connect
from tests.support.github import HEAD, FakeGitHub
from tests.support.loopback import LINK, TOKEN, Loopback, error_of
from tests.support.processes import free_port

CALLS = {
    "access": (),
    "open_pull_requests": ("main",),
    "pull_request": (1,),
    "set_status": (1, HEAD, GATES_STATUS, "success", "Passed.", LINK),
    "put_comment": (1, "Hello", 7),
    "merge": (1, HEAD, "Apply"),
    "protection": ("main",),
}
STATUSES = {
    401: Trouble.UNAUTHORISED,
    403: Trouble.FORBIDDEN,
    404: Trouble.NOT_FOUND,
    422: Trouble.REFUSED,
    429: Trouble.RATE_LIMITED,
    500: Trouble.UNAVAILABLE,
    502: Trouble.UNAVAILABLE,
    503: Trouble.UNAVAILABLE,
}
NOW = 1_700_000_000  # by the host's clock, which is far from ours
PATIENCE = 0.1


@pytest.fixture
def server():
    with Loopback() as server:
        yield server


def client(server, kind="github", seconds=60):
    return connect(kind, server.url, "acme/shop", TOKEN, seconds)


def errors_of_every_call(server, kind, seconds=60):
    with client(server, kind, seconds) as host:
        errors = [error_of(getattr(host, name), *arguments) for name, arguments in CALLS.items()]
    assert not any(TOKEN in "".join(traceback.format_exception(error)) + error.words for error in errors)
    return errors


def error_of_one_call(server, seconds=60):
    with client(server, seconds=seconds) as host:
        return error_of(host.access)


@pytest.mark.parametrize("kind", KINDS)
def test_a_refusal_is_named_and_never_repeats_the_token(server, kind):
    for status, trouble in STATUSES.items():
        server.fail_with(status, {"message": f"No\x1b[2J\nsuch token as {TOKEN}." + " More." * 500})
        for error in errors_of_every_call(server, kind):
            expected = Trouble.REFUSED if "API is not at that address" in str(error) else trouble
            assert (error.kind, error.status, error.is_passing) == (expected, status, status >= 429)
            assert str(error).isprintable() and len(str(error)) < 500 and str(error).startswith(KINDS[kind].label)


@pytest.mark.parametrize("status", [401, 429, 500])
def test_a_write_that_is_refused_is_no_success(fake, host, status):
    fake.add_pull()
    fake.interfere = lambda call, handler: call.method != "GET" and handler.reply(status, {"message": "No"})
    for name in ("set_status", "put_comment", "merge"):
        assert error_of(getattr(host, name), *CALLS[name]).status == status


@pytest.mark.parametrize("kind", ["github", "gitlab", "gitea"])
def test_a_hang(server, kind):
    server.interfere = lambda call, handler: server.closing.wait()
    assert {error.kind for error in errors_of_every_call(server, kind, PATIENCE)} == {Trouble.TIMED_OUT}


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b'HTTP/1.1 200 OK\r\n\r\n{"login": "ann"}'])
def test_a_reply_that_drips_is_cut_off_and_the_next_call_works(start):
    def drip(call, handler):
        handler.wfile.write(start)
        while not fake.closing.wait(0.01):
            handler.wfile.write(b" ")
        return True

    with FakeGitHub() as fake, fake.client(seconds=1) as host:
        number = fake.add_pull()
        host.pull_request(number)  # so that the connection is one that was kept
        fake.interfere = drip
        assert error_of(host.access).kind is Trouble.TIMED_OUT
        fake.interfere = None
        assert host.pull_request(number).title == "Fix"


@pytest.mark.parametrize("kind", KINDS)
def test_a_reply_of_something_else_is_no_success(server, kind):
    for content in (b"<html>Sign in</html>", b"", b"{}", b"[1]", b"\xff\xfe\x00", b"[" * 100_000):
        server.fail_with(200, content)
        assert {error.kind for error in errors_of_every_call(server, kind)} == {Trouble.UNREADABLE}


@pytest.mark.parametrize("change", [{"html_url": "javascript:alert(1)"}, {"merge_commit_sha": "--all"}])
def test_what_goes_on_to_git_or_a_link_is_checked(change):
    with FakeGitHub() as fake, fake.client() as host:
        assert next(iter(change)) in str(error_of(host.pull_request, fake.add_pull(**change)))


def test_a_reply_is_bounded_once_unpacked(server, monkeypatch):
    monkeypatch.setattr(api, "MOST_BYTES", 2**20)
    server.fail_with(200, gzip.compress(b" " * 2**21), {"Content-Encoding": "gzip"})
    assert "over 1 MiB" in str(error_of_one_call(server))


def test_pages_are_bounded(server):
    server.fail_with(200, [{"id": 1, "user": None, "issue_url": "/1"}], {"Link": '</more>; rel="next"'})
    with client(server) as host:
        assert "over 100 pages" in str(error_of(host.put_comment, 1, "Hello"))
    assert not server.writes


@pytest.mark.parametrize("kind", KINDS)
def test_the_token_follows_no_redirect(server, kind):
    with Loopback() as elsewhere:
        server.fail_with(307, None, {"Location": elsewhere.url})
        assert all("redirect" in str(error) for error in errors_of_every_call(server, kind))
    assert elsewhere.calls == []


def test_a_host_that_is_down():
    with connect("gitea", f"http://127.0.0.1:{free_port()}", "acme/shop", TOKEN) as host:
        assert str(error_of(host.access)) == "Gitea cannot be reached: it refused the connection."


@pytest.mark.parametrize(
    ("status", "message", "headers", "wait"),
    [
        (403, "API rate limit exceeded", {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": NOW + 900}, 900),
        (403, "You have exceeded a secondary rate limit.", {"Retry-After": 30}, 30),
        (403, "You have exceeded a secondary rate limit.", {"X-RateLimit-Remaining": 9, "X-RateLimit-Reset": NOW}, 60),
        (422, [{"resource": "IssueComment", "message": "was submitted too quickly"}], {}, 60),
        (429, "Retry later", {"RateLimit-Remaining": 0, "RateLimit-Reset": NOW + 45}, 45),
        (429, "", {"RateLimit-Remaining": 0, "RateLimit-Reset": 12}, 12),
        (429, "", {"Retry-After": formatdate(NOW + 120, usegmt=True)}, 120),
        (429, "", {"Retry-After": "soon"}, 60),
        (429, "", {"Retry-After": 0}, 1),
        (429, "", {"Retry-After": 10**10}, 7200),
    ],
)
def test_rate_limits(server, status, message, headers, wait):
    server.fail_with(status, {"errors": message}, {"Date": formatdate(NOW, usegmt=True)} | headers)
    error = error_of_one_call(server)
    assert (error.kind, error.retry_after) == (Trouble.RATE_LIMITED, wait)


def test_a_lack_of_rights_is_no_rate_limit(server):
    headers = {"X-RateLimit-Remaining": 4999, "X-RateLimit-Reset": int(time.time()) + 900}
    server.fail_with(403, {"message": "Resource not accessible by personal access token"}, headers)
    error = error_of_one_call(server)
    assert (error.kind, error.retry_after) == (Trouble.FORBIDDEN, None)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("kind", "bitbucket"),
        *(("url", url) for url in ["", "git.example.com", "ssh://example.com", "https://", "https://a b"]),
        *(("url", url) for url in [f"https://{TOKEN}@example.com", "https://example.com/?a", "http://example.com:0"]),
        *(("project", name) for name in ["shop", "a/b/c", "../user", "a/..", "a/b?c", "a//b", "a/b%2f", "a/b\nc"]),
        *(("token", token) for token in ["", "short", f"{TOKEN}\nX-More: 1", f"Bearer {TOKEN}", f"{TOKEN}é"]),
    ],
)
def test_bad_settings_are_refused_by_name(field, value):
    settings = {"kind": "gitea", "url": "https://git.example.com", "project": "acme/shop", "token": TOKEN}
    with pytest.raises(Invalid) as caught:
        connect(**settings | {field: value})
    assert caught.value.field == field and TOKEN not in str(caught.value)

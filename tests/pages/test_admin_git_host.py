"""Setting a git host and people's logins: in the pages, by `rl admin`, and what `rl doctor` says of it."""

import json
from datetime import timedelta

import pytest
from click.testing import CliRunner
from django.utils import timezone

from changesets.access.actor import OPERATOR
from changesets.actions import environments, hosts, people
from changesets.errors import Forbidden
from changesets.hosts.interface import GATES_STATUS, STATUSES
from changesets.models import AuditEvent, GitHost, HostLogin
from changesets.queries import audit
from console.cli.main import rl
from console.doctor.git_host import git_host
from console.doctor.server import server
from console.server import startup
from gates.errors import PlainError
from tests.support.forms import form_in
from tests.support.github import FakeGitHub, classic
from tests.support.loopback import TOKEN, Refusal
from tests.support.pages import words
from tests.support.site import refusal

PAGE = "/admin/environments/prod/git-host/"


@pytest.fixture
def github(site):
    with FakeGitHub() as fake:
        fake.tip = site.host.head()
        fake.settings_to_give = {"kind": "github", "url": fake.url, "project": fake.project, "token": TOKEN}
        yield fake


@pytest.fixture
def connected(github):
    people.update_user(OPERATOR, "author", host_login="ann-g")
    return hosts.set_host(OPERATOR, "prod", **github.settings_to_give)


@pytest.fixture
def command(site, monkeypatch):
    monkeypatch.setattr(startup, "start_django", lambda home: None)
    return lambda *words, stdin=None: CliRunner().invoke(rl, ["admin", *words], stdin, catch_exceptions=False).output


def changes():
    detail = AuditEvent.objects.latest("id").detail
    return {name: (each["from"], each["to"]) for name, each in detail["changes"].items()}


def said(host):
    return " ".join(f"[{each.state}] {each.sentence} {each.remedy}" for each in git_host(host))


def test_the_page_connects_tests_changes_and_removes_and_never_shows_the_token(github, as_):
    admin = as_("admin")
    github.classic = classic(*STATUSES)
    pages = [form_in(admin.get(PAGE)).send(admin, **github.settings_to_give)]
    assert changes()["project"] == (None, "acme/shop") and changes()["token"] == (None, "new")
    pages.append(form_in(pages[-1], "test").send(admin))
    for sentence in ("The token is of redline-bot", "main requires redline/gates and", "No account has a login"):
        assert sentence in words(pages[-1])
    assert github.writes == []

    github.fail_with(503)
    pages.append(form_in(pages[-1]).send(admin, comment_group="analysts"))
    assert changes() == {"comment_group": (None, "analysts")}, "which needs no answer from the host"
    assert GitHost.objects.get().token == TOKEN
    GitHost.objects.update(delivery_error="GitHub answered 503.")
    pages.append(admin.get("/admin/health/"))
    assert "Git host of prod In trouble GitHub answered 503." in words(pages[-1])

    remove = form_in(pages[-2], "remove")
    assert ["is removed" in words(remove.send(admin)) for _ in range(2)] == [True, False]
    assert AuditEvent.objects.latest("id").detail["removed"]["project"] == "acme/shop"
    assert not GitHost.objects.in_use().exists()
    log = "".join(audit.as_json(AuditEvent.objects.all()))
    assert TOKEN not in log + "".join(page.text for page in pages)


@pytest.mark.parametrize(
    ("typed", "sentence"),
    [
        ({"token": "another-token"}, "The token is wrong"),
        ({"project": "acme/other"}, "404 when asked to read the project acme/other"),
        ({"project": "https://github.example.com/acme/shop"}, "is named OWNER/NAME"),
        ({"url": "git.example.com"}, "Give GitHub's address"),
        ({"token": "two words here"}, "That is no token"),
    ],
)
def test_settings_that_do_not_work_are_not_saved(github, as_, typed, sentence):
    admin = as_("admin")
    refused = form_in(admin.get(PAGE)).send(admin, **github.settings_to_give | typed)
    assert (refused.status_code, sentence in words(refused), GitHost.objects.exists()) == (400, True, False)
    assert typed.get("token", TOKEN) not in refused.text


def test_an_address_with_no_api_is_told_from_a_missing_project(github):
    github.fail_with(404)
    assert "API is not at that address" in refusal(lambda: hosts.set_host(OPERATOR, "prod", **github.settings_to_give))


def test_a_token_that_may_not_write_is_refused(github):
    github.settings["permissions"]["push"] = False
    assert "may not write" in refusal(lambda: hosts.set_host(OPERATOR, "prod", **github.settings_to_give))


def test_the_stored_token_goes_to_no_other_address(github, connected, as_, command):
    admin = as_("admin")
    with FakeGitHub() as other:
        for typed in ({"url": other.url}, {"kind": "gitlab"}):
            assert "Give the token again" in words(form_in(admin.get(PAGE)).send(admin, **typed))
        with pytest.raises(PlainError, match="Give the token again"):
            command("env", "host", "prod", "--url", other.url)
        github.calls.clear()
        with pytest.raises(PlainError, match="Give Gitea's address"):
            command("env", "host", "prod", "--kind", "gitea", "--token-stdin", stdin="a-token-for-gitea")
        assert other.calls == github.calls == []

        form_in(admin.get(PAGE)).send(admin, url=other.url, token=TOKEN)
    assert changes() == {"url": (github.url, other.url)}
    assert [(host.url, host.removed_at is None) for host in GitHost.objects.order_by("pk")] == [
        (github.url, False),
        (other.url, True),
    ]


def test_an_old_page_undoes_nothing(github, connected, as_, monkeypatch):
    admin = as_("admin")
    hosts.set_host(OPERATOR, "prod", comment_group="analysts")
    old = admin.get(PAGE)
    hosts.set_host(OPERATOR, "prod", comment_group="")
    assert form_in(old).send(admin).status_code == 409

    old = admin.get(PAGE)
    monkeypatch.setattr(github, "is_let_in", lambda headers: True)
    hosts.set_host(OPERATOR, "prod", token="a-newer-token")
    assert changes() == {"token": ("old", "new")}
    assert "Tokens given so far: was 1, is now 2" in words(form_in(old).send(admin, token=TOKEN))
    assert (GitHost.objects.get().token, GitHost.objects.get().comment_group) == ("a-newer-token", None)

    with FakeGitHub() as other:
        hosts.set_host(OPERATOR, "prod", url=other.url, token=TOKEN)
    assert "Not removed" in words(form_in(old, "remove").send(admin))


def test_an_environments_admin_may_test_and_no_more(site, github, connected, as_):
    environments.set_role(OPERATOR, "prod", "admin", user="reviewer")
    theirs = as_("reviewer")
    assert "who may write" in words(form_in(theirs.get(PAGE), "test").send(theirs))
    assert [theirs.post(PAGE, sent).status_code for sent in (github.settings_to_give, {"do": "remove"})] == [403, 403]
    assert [as_(name).post(PAGE, {"do": "test"}).status_code for name in ("author", "outsider")] == [403, 404]
    refusal(hosts.set_host, site.actor("reviewer"), "prod", comment_group="admins", kind=Forbidden)


def test_a_token_that_is_sent_while_signed_out_is_not_shown(github, client):
    assert TOKEN not in client.post(PAGE, github.settings_to_give, follow=True).text


def test_the_command(github, command):
    assert "has no git host" in command("env", "host", "prod")
    place = ("--kind", "github", "--url", github.url, "--project", "acme/shop")
    for more, stdin, sentence in [
        ((), None, "Give the token"),
        (("--token-stdin",), "\n", "held no token"),
        (("--token-stdin",), b"\xff" * 20, "no token"),
        (("--token-stdin", "--comment-group", "nobody"), TOKEN, "no group of that name"),
        (("--remove",), None, "alone"),
    ]:
        with pytest.raises(PlainError, match=sentence):
            command("env", "host", "prod", *place, *more, stdin=stdin)
    text = command("env", "host", "prod", *place, "--token-stdin", "--comment-group", "analysts", stdin=f"{TOKEN}\r\n")
    assert "what the group analysts may see" in text and "main does not require redline/gates or" in text
    document = command("env", "host", "prod", "-o", "json")
    assert json.loads(document)["host"]["comment_group"] == "analysts" and TOKEN not in text + document

    people.remove_group(OPERATOR, "analysts")
    assert AuditEvent.objects.latest("id").detail["removed"]["comment_view_in"] == ["prod"]
    assert "states alone" in command("env", "host", "prod")
    assert "is removed" in command("env", "host", "prod", "--remove")


def test_a_login_is_one_accounts_whatever_its_case(site, as_, command):
    command("user", "set", "author", "--host-login", "@Ann-G")
    assert changes() == {"host_login": (None, "ann-g")}
    for words_ in (("set", "reviewer"), ("add", "new")):
        with pytest.raises(PlainError, match="account author has that login"):
            command("user", *words_, "--host-login", "ANN-g")
    for bad in ("ann g", "ann@example.com", "\u212a", "a\x00", "-a", "a" * 300):
        assert "A login is" in refusal(people.update_user, OPERATOR, "author", host_login=bad)
    command("user", "add", "bot", "--agent", "--host-login", "dependabot[bot]")
    command("user", "set", "author", "--email", "new@example.com")
    assert "ann-g" in command("user", "list") and "new " not in command("user", "list")

    admin = as_("admin")
    form = form_in(admin.get(f"/admin/people/{site.author.user.pk}/"))
    assert "ann-g on the git host" in words(form.send(admin, host_login=None)), "a script that is older than the field"
    assert "has that login already" in words(form.send(admin, host_login="Dependabot[bot]"))
    form.send(admin, host_login="")
    assert (changes(), HostLogin.objects.count()) == ({"host_login": ("ann-g", None)}, 1)


def test_doctor_says_what_the_branch_requires_and_what_it_cannot_tell(github, connected):
    assert any("main does not require redline/gates or redline/approval" in each.sentence for each in server())
    github.classic = classic(GATES_STATUS)
    assert "[note] main does not require redline/approval," in said(connected)
    github.classic = classic(*STATUSES, strict=True)
    assert "[ok] main requires" in said(connected) and "cannot be told whether a pull request" in said(connected)
    github.is_admin = True
    assert {each.state for each in git_host(connected)} == {"ok"}
    github.classic = classic(*STATUSES)
    assert "need not be up to date" in said(connected)
    github.classic, github.rules = None, Refusal(403, "Resource not accessible")
    assert "cannot be told whether main requires" in said(connected) and "[ok] main" not in said(connected)


def test_doctor_finds_another_project_a_dead_token_and_a_failed_delivery(github, connected):
    github.tip = "f" * 40
    assert "[problem] main is at another commit in acme/shop" in said(connected)
    github.fail_with(401, {"message": "Bad credentials"})
    assert "[problem] GitHub answered 401" in said(connected) and "not known whether main" in said(connected)
    github.fail_with(429)
    assert "[problem]" not in said(connected)
    connected.limited_until, github.calls = timezone.now() + timedelta(minutes=1), []
    assert "rate limit is reached" in said(connected) and github.calls == []
    connected.delivery_error = "No."
    assert "[problem] A status or a comment did not arrive. No." in said(connected)

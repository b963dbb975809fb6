import pytest
from click.testing import CliRunner

from changesets.access.actor import OPERATOR
from changesets.access.lookup import mirror_of
from changesets.actions import applying, environments, proposing, reviewing
from changesets.addresses import url_fault
from changesets.models import Destination, Grant
from changesets.repository.mirror import Mirror, MissingCommit
from console import checks, environment
from console.cli.main import rl
from gates.errors import PlainError
from tests.support.forms import form_in
from tests.support.git import Host, git
from tests.support.pages import words
from tests.support.projects import plane_file, shop_files, write_files
from tests.support.site import refusal, view

PROD = "/admin/environments/prod/"
MALFORMED = [
    "http://[1]/x",
    "http://[::1/x",
    "http://[::1]x/x",
    "http://a]b@host.invalid/x",
    "http://a..invalid/x",
    "http://999.1.1.1/x",
    "http://host.invalid:99999/x",
    "http://host.invalid:x/x",
    "http://xn--a.invalid/x",
    "http://a℀b.invalid/x",
    f"http://{'a' * 64}.invalid/x",
    "http:///x",
]


def test_a_malformed_url_is_refused_wherever_one_is_given_and_nothing_is_sent(site, as_, monkeypatch, settings):
    admin = as_("admin")
    forms = {
        "address": form_in(admin.get(f"{PROD}notices/")),
        "repository_url": form_in(admin.get("/admin/new-environment/")),
    }
    for sender in ("changesets.repository.mirror.Mirror._call", "httpx.Client.send"):
        monkeypatch.setattr(sender, lambda *_, **__: pytest.fail("It was sent."))
    for url in MALFORMED:
        for field, form in forms.items():
            refused = form.send(admin, name="new", **{field: url})
            assert (refused.status_code, "not a usable URL. Its" in words(refused)) == (400, True), url
        refusal(environments.update_environment, OPERATOR, "prod", repository_url=url.replace("http", "ssh"))
        with pytest.raises(PlainError, match="address must look like"):
            CliRunner().invoke(rl, ["login", url, "--token", "x"], catch_exceptions=False)
        monkeypatch.setenv("RL_PUBLIC_URL", url.removesuffix("/x"))
        refusal(environment.public_url, kind=PlainError)
        settings.RL_OIDC_ISSUER = url
        assert "RL_OIDC_ISSUER is not a usable URL." in [each.msg for each in checks.check_settings()]
    refusal(environments.update_environment, OPERATOR, "prod", repository_url="git@[1]:shop.git")
    assert not Destination.objects.exists()


def test_an_unusual_url_is_well_formed():
    hosts = [
        "[::1]:80",
        "10.0.0.1",
        "my_host",
        "host.invalid.",
        "u:p%5B@host:1",
        "bücher.invalid",
        "xn--bcher-kva.invalid",
    ]
    assert [host for host in hosts if url_fault(f"https://{host}/a?b=[c]")] == []


def test_several_patterns_are_no_grant_and_one_that_was_stored_is_marked(site, as_):
    admin = as_("admin")
    form = form_in(admin.get(f"{PROD}access/"), "grant")
    for several in ("raw.* marts.*", "hr. *", "raw.*;marts.*", "raw.*\tmarts.*", '"raw".* "marts".*', "raw.*,marts.*"):
        assert "one pattern at a time, such as" in words(form.send(admin, group="analysts", pattern=several))
    page = words(form.send(admin, group="analysts", pattern='hr."Pay, in full"'))
    assert ("grant is added" in page, "Read as one pattern" in page) == (True, False)
    Grant.objects.filter(pattern="raw.*").update(pattern="raw.* marts.*")
    page = admin.get(f"{PROD}access/")
    assert "Read as one pattern" in words(page)
    assert "Read as one" not in words(form_in(page, "revoke", pattern="raw.* marts.*").send(admin))


def test_only_a_plane_file_is_taken_as_one(site, as_):
    admin = as_("admin")
    files = {
        "empty": "",
        "notes.md": "hunter2 is all",
        "redline.yml": "version: 1\n",
        "binary": b"\xff\0",
        "no.yml": "{}",
    }
    # Only the workers need have the variable.
    good = plane_file("duckdb") | {"engines": {"duckdb": {"setup": "${ON_WORKERS_ONLY}/setup.sql"}}}
    write_files(site.folder, files | {"typo.yml": {"engines": {"duckdbb": {}}}, "plane.yml": good})
    new = form_in(admin.get("/admin/new-environment/"))
    for name in (*files, "typo.yml"):
        for form in (new, form_in(admin.get(PROD))):
            page = words(form.send(admin, name="staging", repository_url=site.host.path, plane_file=site.folder / name))
            assert ("That is not a" in page, "Connected" in page, "hunter2" in page) == (True, False, False), name
    page = new.send(admin, name="staging", repository_url=site.host.path, plane_file=site.folder / "plane.yml")
    assert "Connected staging" in words(page)


def test_a_sha256_repository_goes_from_proposal_to_merge(site, as_, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setenv("GIT_DEFAULT_HASH", "sha256")
        site.host = Host(site.folder / "sha256", shop_files())
    assert git(site.host.path, "rev-parse", "--show-object-format") == "sha256"
    environments.update_environment(OPERATOR, "prod", repository_url=str(site.host.path))
    change = site.submitted()
    proposing.submit(site.author, change)
    applying.apply(site.reviewer, reviewing.approve(site.reviewer, change).pk)
    assert site.host.read("views/change.sql") == view("change")["views/change.sql"]
    assert "views/change.sql" in as_("author").read(f"/change-sets/{change}/changes/")

    tip = site.host.head()
    # On another machine, the first call may be a fetch.
    elsewhere = Mirror(site.folder / "elsewhere", str(site.host.path))
    elsewhere.fetch([tip])
    refusal(elsewhere.fetch, [tip[:40]], kind=MissingCommit)
    assert elsewhere.resolve(tip) == mirror_of(site.environment).resolve(tip) == site.environment.tip

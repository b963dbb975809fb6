from changesets.access.rights import grants_of, roles_of
from changesets.models import Destination, Environment, Notice
from tests.support.pages import secret

PROD = "/admin/environments/prod/"


def test_an_environment_is_added_once_its_repository_answers_and_can_be_removed(site, as_):
    admin, form = as_("admin"), {"name": "staging", "branch": "main", "required_approvals": 1}
    assert "no git repository" in admin.send("/admin/new-environment/", repository_url=site.folder / "none", **form)
    assert "Connected staging" in admin.send("/admin/new-environment/", repository_url=site.host.path, **form)
    assert "Removed staging" in admin.send("/admin/environments/staging/", do="remove")
    assert Environment.objects.count() == 1


def test_the_form_asks_for_the_folder_where_there_are_several_projects(site, as_):
    site.host.push("main", {"finance/redline.yml": "version: 1\n"})
    admin = as_("admin")
    form = {"name": "finance", "repository_url": site.host.path, "branch": "main", "required_approvals": 1}
    assert "Name the project's folder" in admin.send("/admin/new-environment/", **form)
    assert ", in finance" in admin.send("/admin/new-environment/", folder="finance", **form)


def test_an_environments_admin_sets_approvals_and_never_sees_or_sets_its_address(site, as_):
    site.account("steward", "admin")
    Environment.objects.update(repository_url=(address := "https://bot:a-password@git.invalid/shop.git"))
    steward = as_("steward")
    for path in (PROD, "/admin/"):
        assert "a-password" not in steward.get(path).text
    steward.send(PROD, repository_url="/elsewhere", required_approvals=2, metabase_stale_hours=24)
    assert (site.environment.required_approvals, site.environment.repository_url) == (2, address)
    assert steward.get("/admin/people/").status_code == 403


def test_the_webhook_secret_is_shown_only_when_it_is_made(site, as_):
    made = secret(as_("admin").post(PROD, {"do": "new_secret"}))
    assert made == site.environment.webhook_secret
    assert made not in as_("admin").get(PROD).text


def test_roles_and_grants_are_given_and_taken(site, as_):
    admin, url = as_("admin"), f"{PROD}access/"
    admin.send(url, do="give_role", holder="user:outsider", role="reviewer")
    admin.send(url, do="grant", group="analysts", pattern="hr.*")
    assert list(roles_of(site.actor("outsider")).values()) == ["reviewer"]
    assert grants_of(site.actor("author"), site.environment).allows("hr.salaries")
    admin.send(url, do="take_role", holder="user:outsider")
    admin.send(url, do="revoke", group="analysts", pattern="hr.*")
    assert roles_of(site.actor("outsider")) == {}
    assert not grants_of(site.actor("author"), site.environment).allows("hr.salaries")


def test_a_destination_is_added_tested_and_removed_and_its_address_is_not_shown(site, as_):
    admin, url = as_("admin"), f"{PROD}notices/"
    form = {"name": "team", "kind": "webhook", "topics": ["new_warning"]}
    assert "starts with https://" in admin.send(url, address="nonsense", **form)
    added = admin.post(url, form | {"address": "https://chat.invalid/a-secret-path"})
    assert secret(added) == Destination.objects.get().secret
    assert "a-secret-path" not in added.text
    admin.send(url, do="test", destination="team")
    assert Notice.objects.get().topic == "test"
    assert "No destinations yet" in admin.send(url, do="remove", destination="team")


def test_health_says_when_there_is_no_plane_and_then_shows_its_engines(site, as_):
    assert "No plane" in as_("admin").read("/admin/health/")
    site.use_plane("duckdb")
    page = as_("admin").read("/admin/health/")
    for said in ("Up", "duckdb 2.", "Last seen just now", "No snapshot"):
        assert said in page

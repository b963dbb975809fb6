import pytest

from changesets.access.actor import OPERATOR
from changesets.actions.environments import set_role
from changesets.models import Review, Token, TokenScope
from gates.common.serial import from_json
from gates.report.document import Report
from gates.report.verdict import FAILED
from tests.support.site import view

BROKEN = "select nope from raw.orders"
CATALOG_FAILED = FAILED.format(gate="Catalog")


def test_a_branch_goes_from_proposal_to_the_environments_branch(site, api):
    head = site.host.push("change", view("change"), "Add a view")
    made = api("author", "/change-sets", {"branch": "change"}).json()
    path = f"/change-sets/{made['id']}"
    assert (made["title"], made["state"], made["revision"], made["head"]) == ("Add a view", "draft", 1, head)
    assert api("author", f"{path}/gates").json()["verdict"]["settled"] is False

    assert api("author", f"{path}/submit", "").json()["state"] == "submitted"
    assert [each["id"] for each in api("reviewer", "/change-sets?view=waiting").json()["change_sets"]] == [made["id"]]
    assert (
        api("reviewer", f"{path}/comments", {"body": "Why?", "path": "views/change.sql", "line": 1}).status_code == 200
    )
    assert api("reviewer", f"{path}/request-changes", {"revision": 1}).json()["state"] == "draft"
    api("author", f"{path}/submit", "")
    assert api("reviewer", f"{path}/approve", {"revision": 1}).json()["state"] == "approved"
    applied = api("reviewer", f"{path}/apply", "").json()
    assert (applied["state"], applied["applied_commit"]) == ("applied", site.host.head())
    assert api("author", "/change-sets?view=open").json()["count"] == 0
    assert api("author", "/change-sets?state=applied&search=view").json()["count"] == 1


def test_the_gates_route_gives_the_report_at_its_top_level(site, api):
    change_set = site.propose(files=view("change", BROKEN))
    document = api("author", f"/change-sets/{change_set}/gates").json()
    assert from_json(Report, document) == site.report(change_set)
    assert [gate["state"] for gate in document["gates"]] == ["passed", "failed", "not_run", "not_run"]
    assert document["change_set"]["head"] == document["judged"]["head"] == site.host.head("change")


def test_an_approval_is_for_the_revision_that_was_read(site, api):
    change_set = site.submitted()
    site.host.push("change", view("change", "select id from raw.orders"))
    api("author", f"/change-sets/{change_set}/submit", "")
    for body, status in (({}, 400), ({"revison": 2}, 400), ({"revision": 1}, 409), ({"revision": 3}, 409)):
        assert api("reviewer", f"/change-sets/{change_set}/approve", body).status_code == status
    assert not Review.objects.exists()
    assert api("reviewer", f"/change-sets/{change_set}/approve", {"revision": 2}).json()["state"] == "approved"


@pytest.fixture
def blocked(site):
    """Submitted while it passed; then the column that it reads was dropped from the target."""
    change_set = site.submitted(files=view("change", "select status from raw.orders"))
    site.host.push("main", {"catalog/raw.yml": {"tables": [{"name": "raw.orders", "columns": {"id": "integer"}}]}})
    return change_set


@pytest.mark.parametrize("name", ["reviewer", "admin"])
@pytest.mark.parametrize("action", ["approve", "apply"])
def test_a_forged_call_cannot_move_a_blocked_change_set(site, api, blocked, name, action):
    tip, path = site.host.head(), f"/change-sets/{blocked}/{action}"
    answer = api(name, path, {"revision": 1})
    assert (answer.status_code, answer.json()) == (409, {"error": "refused", "sentence": CATALOG_FAILED})
    assert api(name, f"{path}?force=1", {"revision": 1, "force": True, "state": "approved"}).status_code == 400
    assert (site.state(blocked), site.host.head(), Review.objects.count()) == ("submitted", tip, 0)


@pytest.mark.parametrize("action", ["submit", "approve", "request-changes", "apply"])
def test_an_agents_token_cannot_act_for_a_person_whatever_its_role_and_scopes(site, api, action):
    stage = {"submit": site.propose, "apply": site.approved}.get(action, site.submitted)
    change_set, token = stage(by=site.agent), site.token("agent")
    set_role(OPERATOR, "prod", "admin", user="agent")
    Token.objects.update(scopes=TokenScope.values)
    before = site.state(change_set), site.host.head()
    answer = api("agent", f"/change-sets/{change_set}/{action}", {"revision": 1}, token)
    assert answer.status_code == 403
    assert answer.json()["sentence"].startswith("An agent cannot")
    assert (site.state(change_set), site.host.head()) == before
    assert api("agent", f"/change-sets/{change_set}/gates").json()["gates"][0]["state"] == "passed"


def test_a_list_is_paged(site, api):
    made = [site.propose(f"change{number}") for number in range(3)]
    page = api("author", "/change-sets?limit=2&offset=1").json()
    assert (page["count"], [each["id"] for each in page["change_sets"]]) == (3, [made[1], made[0]])


def test_a_direct_push_is_a_warning_for_admins_after_a_sync(site, api):
    tip = site.host.push("main", view("pushed", BROKEN))
    assert api("author", "/sync", "").json()["environments"][0]["tip"] == tip
    site.work()
    [warning] = api("admin", "/warnings").json()["warnings"]
    assert (warning["name"], warning["outcome"], warning["commit"]) == ("marts.pushed", "failed", tip)

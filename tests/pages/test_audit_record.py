import json
import re

from django.utils import timezone

from changesets.access.actor import OPERATOR
from changesets.actions import applying, destinations, environments, people, proposing, reviewing, sync, tokens
from changesets.models import AuditEvent, Environment
from changesets.queries import audit
from gates.models import PlaneRecord
from tests.support.pages import text_of
from tests.support.site import view


def latest(action):
    return AuditEvent.objects.filter(action=action).latest("id").detail


def changes(action):
    return {name: (each["from"], each["to"]) for name, each in latest(action)["changes"].items()}


def test_an_edit_records_from_and_to_and_one_that_changes_nothing_is_no_event(site):
    edits = [
        lambda: environments.update_environment(site.admin, "prod", required_approvals=3, allow_self_approval=False),
        lambda: people.update_user(site.admin, "author", email="new@example.com"),
        lambda: people.set_member(site.admin, "analysts", "reviewer", False),
        lambda: environments.set_role(site.admin, "prod", "admin", user="AUTHOR"),
        lambda: environments.set_role(site.admin, "prod", None, user="reviewer"),
    ]
    before = AuditEvent.objects.count()
    for edit in edits * 2:
        edit()
    assert AuditEvent.objects.count() == before + len(edits)
    assert changes("environment.updated") == {"required_approvals": (1, 3)}
    assert changes("account.updated") == {"email": ("author@example.com", "new@example.com")}
    assert changes("group.left") == {"groups": (["analysts"], [])}
    assert (changes("role.set"), latest("role.set")["user"]) == ({"role": ("author", "admin")}, "author")
    assert changes("role.removed") == {"role": ("reviewer", None)}
    old, new = site.host.head(), site.host.push("main", {"NOTES.md": "x"})
    sync.sync_now(site.admin)
    assert changes("environment.synced") == {"tip": (old, new)}


def test_each_step_of_a_change_set_records_from_and_to(site):
    change = site.submitted(title="First")
    assert changes("change_set.submitted") == {"state": ("draft", "submitted"), "submitter": (None, "author")}
    proposing.describe(site.author, change, "Second", "Why")
    assert changes("change_set.described") == {"title": ("First", "Second"), "description": ("", "Why")}
    proposing.close(site.author, change)
    assert changes("change_set.closed") == {"state": ("submitted", "closed"), "submitter": ("author", None)}
    old, new = site.host.head("change"), site.host.push("change", view("change", "select id from raw.orders"))
    proposing.reopen(site.author, change)
    assert changes("change_set.reopened") == {"state": ("closed", "draft")}
    assert changes("change_set.revised") == {"revision": (1, 2), "head": (old, new)}
    proposing.submit(site.author, change)
    applying.apply(site.reviewer, reviewing.approve(site.reviewer, change).pk)
    assert changes("change_set.approved") == {"state": ("submitted", "approved")}
    assert changes("change_set.applied") == {"state": ("approved", "applied")}


def test_a_removal_records_what_it_took_away_and_nothing_records_a_secret(site, monkeypatch):
    hook = destinations.add_destination(OPERATOR, "prod", "chat", "webhook", "https://u:hunter2@chat.invalid/hunter2")
    destinations.remove_destination(OPERATOR, "prod", "chat")
    assert latest("destination.removed")["removed"]["address"] == "https://chat.invalid/…"
    destinations.add_destination(OPERATOR, "prod", "chat", "webhook", "https://chat.invalid?key=hunter2")
    environments.set_role(OPERATOR, "prod", "author", group="analysts")
    people.remove_group(OPERATOR, "analysts")
    assert latest("group.removed")["removed"] == {
        "members": ["agent", "author", "reviewer", "second_reviewer"],
        "roles": ["author in prod"],
        "grants": ["marts.* in prod", "raw.* in prod"],
        "owner_approval_of": [],
    }
    long_ago = timezone.now().replace(year=2020, day=1)
    PlaneRecord.objects.create(environment="prod", started_at=long_ago, seen_at=long_ago)
    environments.forget_plane(OPERATOR, "prod")
    assert latest("environment.plane_forgotten")["removed"]["last_seen"].startswith("2020")

    secrets = [hook.secret, site.environment.webhook_secret, environments.rotate_webhook_secret(OPERATOR, "prod")]
    token, secret = tokens.issue_token(OPERATOR, "author", "laptop", environment="prod")
    tokens.revoke_token(OPERATOR, token.pk)
    assert changes("token.revoked") == {"state": ("live", "revoked")}
    user = people.set_password(OPERATOR, "author", "hunter2 and more")
    # git reaches the local repository under these addresses.
    monkeypatch.setenv("GIT_CONFIG_COUNT", "2")
    for number in range(2):
        address = f"https://bot:hunter2-{number}@git.invalid/shop.git"
        monkeypatch.setenv(f"GIT_CONFIG_KEY_{number}", f"url.{site.host.path}.insteadOf")
        monkeypatch.setenv(f"GIT_CONFIG_VALUE_{number}", address)
    for number in range(2):
        environments.update_environment(OPERATOR, "prod", repository_url=address.replace("-1@", f"-{number}@"))
    assert changes("environment.updated") == {"credentials": ("old", "new")}
    environments.remove_environment(OPERATOR, "prod")
    removed = latest("environment.removed")["removed"]
    assert (removed["grants"], removed["tokens"]) == (["admins: *"], ["author: laptop"])
    assert ("author: author" in removed["roles"], Environment.objects.count()) == (True, 0)
    log = "".join(audit.as_json(AuditEvent.objects.all()))
    assert [each for each in ("hunter2", secret, token.digest, user.password, *secrets) if each in log] == []


def test_the_filters_find_what_the_page_shows(site, as_):
    bob = site.account("Bob", "reviewer")
    people.add_user(OPERATOR, "Émile")
    reviewing.approve(bob, site.submitted(title='Für "alle"'))
    environments.update_environment(site.admin, "prod", required_approvals=3)
    people.remove_group(site.admin, "analysts")
    AuditEvent.objects.create(via="operator", action="role.removed", detail={"role": None, "user": "of_old"})
    admin = as_("admin")

    def found(**filters):
        return {each["action"] for each in json.loads(admin.get("/admin/audit.json", filters).getvalue())["events"]}

    assert found(action="Approved") == found(action="change set approved") == {"change_set.approved"}
    assert found(account="bob") == found(account="Bob") == {"account.added", "role.set", "change_set.approved"}
    assert found(account="émile") == found(text="ÉMILE added") == {"account.added"}
    assert "change_set.judged" in found(account="server", environment="PROD")
    assert found(account="Bo") == found(text="Bob nothing") == found(text="%") == set()

    page = admin.get("/admin/audit/").text
    for said in ("required approvals 1 → 3", "Removed:", "members Bob, agent", "user of_old"):
        assert said in text_of(page)
    rows = re.findall(r"<tr>.*?</tr>", page.partition("<tbody>")[2], re.S)
    assert len(rows) > 20
    for row, event in zip(rows, audit.events(site.admin), strict=False):
        assert event in audit.events(site.admin, text=text_of(row)), text_of(row)

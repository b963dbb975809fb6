"""Each by the pages and by `rl admin`, which must behave alike."""

from importlib import import_module

import pytest
from click.testing import CliRunner
from django.apps import apps
from django.contrib.auth.models import Group, User

from changesets.access.actor import OPERATOR
from changesets.access.rights import grants_of
from changesets.actions import environments, people, sign_in
from changesets.actions.tokens import authenticate_token
from changesets.errors import Invalid
from changesets.models import AuditEvent, Token
from console.cli.main import rl
from console.server import startup
from tests.support.forms import form_in
from tests.support.pages import Person, words
from tests.support.processes import ROOT
from tests.support.site import PASSWORD, refusal, view

NEW_PASSWORD = "another long one"


class Pages:
    def __init__(self, client):
        self.client = client

    def _form(self, name, button=""):
        return form_in(self.client.get(f"/admin/people/{User.objects.get(username=name).pk}/"), button)

    def set(self, name, flag, is_on):
        return words(self._form(name).send(self.client, **{f"is_{flag}": "on" if is_on else None}))

    def reset_password(self, name):
        self._form(name, "password").send(self.client, password=NEW_PASSWORD, again=NEW_PASSWORD)

    def people(self):
        return self.client.read("/admin/people/")

    def remove_group(self, name):
        page = self.client.get("/admin/groups/")
        return words(page) + words(form_in(page, "remove", group=name).send(self.client))


class Command:
    def run(self, *arguments, stdin=None):
        result = CliRunner().invoke(rl, ["admin", *arguments], stdin, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    def set(self, name, flag, is_on):
        off = {"admin": "--no-admin", "active": "--inactive"}[flag]
        return self.run("user", "set", name.upper(), f"--{flag}" if is_on else off)

    def reset_password(self, name):
        self.run("user", "password", name.upper(), "--password-stdin", stdin=NEW_PASSWORD)

    def people(self):
        return self.run("user", "list")

    def remove_group(self, name):
        return self.run("group", "remove", name)


@pytest.fixture(params=["pages", "command"])
def admin(request, as_, monkeypatch):
    monkeypatch.setattr(startup, "start_django", lambda home: None)
    return Pages(as_("admin")) if request.param == "pages" else Command()


def sees_everything(site, name):
    return grants_of(site.actor(name), site.environment).allows("hr.salaries")


def test_the_grant_on_every_table_comes_and_goes_with_being_an_admin(site, admin):
    assert "is in the group admins" in admin.set("author", "admin", True)
    assert sees_everything(site, "author")
    assert "is not in the group admins" in admin.set("author", "admin", False)
    assert grants_of(site.actor("author"), site.environment).patterns == ("marts.*", "raw.*")


def test_an_environment_that_is_older_than_the_group_of_admins_grants_it_every_table(site):
    people.remove_group(OPERATOR, "admins")
    staging = environments.add_environment(OPERATOR, "staging", str(site.host.path))
    people.update_user(OPERATOR, "author", is_admin=True)
    assert grants_of(site.actor("author"), staging).patterns == ("*",)


def test_an_account_comes_back_without_its_sessions_and_tokens(site, admin, as_):
    sessions = [as_(name) for name in ("author", "reviewer", "second_reviewer")]
    secrets = [site.token(name) for name in ("author", "reviewer", "second_reviewer")]
    assert "revoked for good" in admin.set("author", "active", False)
    assert "not active" in refusal(site.token, "author")
    # As an earlier release did it.
    User.objects.filter(username="reviewer").update(is_active=False)
    for name in ("author", "reviewer"):
        admin.set(name, "active", True)
    assert [each.get("/account/").status_code for each in sessions] == [302, 302, 200]
    assert [bool(authenticate_token(secret)) for secret in secrets] == [False, False, True]
    event = AuditEvent.objects.filter(action="account.updated").earliest("id")
    assert event.detail["removed"] == {"tokens": ["test"], "sessions": 1}


def test_a_new_password_ends_the_lock_out_of_that_account_alone(site, admin):
    for name in ("Author", "reviewer") * sign_in.TRIES_FOR_ACCOUNT_AT_ADDRESS:
        refusal(sign_in.sign_in, name, "wrong", "here")
    refusal(sign_in.sign_in, "author", PASSWORD, "here", kind=sign_in.Throttled)
    admin.reset_password("author")
    assert sign_in.sign_in("author", NEW_PASSWORD, "here") == site.author.user
    refusal(sign_in.sign_in, "reviewer", PASSWORD, "here", kind=sign_in.Throttled)


def test_a_name_signs_in_whatever_its_case_and_two_that_differ_only_by_case_stay_two(site):
    def signed_in_as(name, password=PASSWORD):
        client = Person()
        client.post("/sign-in/", {"username": name, "password": password})
        return getattr(client.get("/account/").wsgi_request.user, "username", "")

    for name in ("Fay", "Émile"):
        people.add_user(OPERATOR, name, password=PASSWORD)
    assert [signed_in_as(name) for name in ("fay", "FAY", "émile")] == ["Fay", "Fay", "Émile"]
    assert "already an account" in refusal(people.add_user, OPERATOR, "émile")
    # An earlier release allowed it.
    User.objects.create_user("émile", password=NEW_PASSWORD)
    tries = [
        ("Émile", PASSWORD),
        ("émile", NEW_PASSWORD),
        ("émile", PASSWORD),
        ("ÉMILE", PASSWORD),
        ("ÉMILE", NEW_PASSWORD),
    ]
    assert [signed_in_as(*each) for each in tries] == ["Émile", "émile", "", "", ""]
    assert "Émile or émile" in refusal(people.set_password, OPERATOR, "ÉMILE", PASSWORD, kind=Invalid)


def test_people_shows_a_role_that_comes_through_a_group(site, admin):
    environments.set_role(OPERATOR, "prod", "reviewer", group="analysts")
    assert admin.people().lower().count("reviewer in prod through analysts") == 4


def test_removing_an_owner_says_what_that_approves_before_and_after_and_on_the_record(site, admin, as_):
    people.add_group(OPERATOR, "finance")
    ready = site.approved("ready", view("ready", meta={"owner": "@Finance"}), title="Ready")
    early = site.submitted("early", view("early", meta={"owner": "finance"}), title="Early")
    assert site.state(ready) == "submitted"
    said = admin.remove_group("finance")
    assert "Waiting for a member's approval: “Ready” in prod, “Early” in prod. Removing the group drops" in said
    assert "Now approved, with no owner's approval: “Ready” in prod." in said
    assert "still for other approvals: “Early” in prod." in said
    assert (site.state(ready), site.state(early)) == ("approved", "submitted")
    detail = AuditEvent.objects.get(action="group.removed").detail
    assert (detail["removed"]["owner_approval_of"], detail["now_approved"]) == ([ready, early], [ready])
    for change in (ready, early):
        assert "The group finance was removed" in as_("reviewer").read(f"/change-sets/{change}/")


def test_an_upgrade_mends_what_was_overlooked_and_leaves_what_was_chosen(site):
    def as_released(name, *steps):
        """Each step is the admin flag and whether it is in the group after a save, or a `group` command."""
        user = User.objects.create(username=name)
        for number, step in enumerate(steps):
            if isinstance(step, str):
                action, is_member, detail = f"group.{step}", step == "joined", {"group": "admins"}
            else:
                action, (user.is_superuser, is_member) = "account.updated" if number else "account.added", step
                detail = {"admin": user.is_superuser, "groups": ["admins"] * is_member}
            AuditEvent.objects.create(via="operator", action=action, detail=detail | {"account": name})
        user.save()
        user.groups.set(Group.objects.filter(name="admins") if is_member else [])
        return name

    admin, plain, demoted, promoted = (True, True), (False, False), (False, True), (True, False)
    expected = {
        as_released("demoted", admin, demoted): False,
        as_released("demoted_and_saved_again", admin, demoted, demoted): False,
        as_released("promoted", plain, promoted): True,
        as_released("put_back", admin, demoted, "left", "joined"): True,
        as_released("ticked_in", plain, demoted): True,
        as_released("added_as_a_member", demoted): True,
        as_released("admin_who_left", admin, "left"): False,
        as_released("admin_ticked_out", admin, promoted): False,
    }
    site.token("author"), site.token("reviewer")
    User.objects.filter(username="author").update(is_active=False)
    (file,) = ROOT.glob("changesets/migrations/*_admins_and_their_group.py")
    for operation in import_module(f"changesets.migrations.{file.stem}").Migration.operations:
        operation.code(apps, None)
    assert {name: sees_everything(site, name) for name in expected} == expected
    assert [token.is_live for token in Token.objects.order_by("pk")] == [False, True]
    assert AuditEvent.objects.filter(via="server", detail__reason__icontains="upgrade").count() == 4

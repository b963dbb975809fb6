import csv
import json
from datetime import timedelta

import pytest
from django.db import DatabaseError, connection, transaction
from django.utils import timezone

from changesets.access.actor import OPERATOR
from changesets.actions import (
    applying,
    destinations,
    environments,
    people,
    proposing,
    reviewing,
    sign_in,
    sync,
    tokens,
    uploads,
)
from changesets.errors import Forbidden, Invalid, NotFound, Refused
from changesets.models import AuditEvent, ChangeSet, SignInFailure, Token, TokenScope
from changesets.queries import admin, audit, detail, discussion, files, listing, resources
from gates.common.serial import to_json
from tests.support.site import PASSWORD, refusal, view


def by_token(site, name, scopes=None, **more):
    return tokens.authenticate_token(site.token(name, scopes, **more))


def test_an_agent_proposes_and_reads_but_a_person_submits_approves_and_applies(site):
    environments.set_role(OPERATOR, "prod", "admin", user="agent")
    agent = by_token(site, "agent")
    agent.token.scopes = TokenScope.values
    change = site.propose(by=agent)
    assert site.report(change, agent).verdict.submit.allowed
    assert "An agent cannot submit" in refusal(proposing.submit, agent, change, kind=Forbidden)
    proposing.submit(site.author, change)
    assert "An agent cannot approve" in refusal(reviewing.approve, agent, change, kind=Forbidden)
    reviewing.approve(site.reviewer, change)
    assert "An agent cannot apply" in refusal(applying.apply, agent, change, kind=Forbidden)
    refusal(environments.add_grant, agent, "prod", "analysts", "*", kind=Forbidden)
    refusal(audit.events, agent, kind=Forbidden)
    refusal(site.token, "agent", ["review"], kind=Invalid)


def test_a_hidden_and_a_missing_table_give_the_same_bytes_but_for_the_name(site):
    def shown(table):
        change = site.propose("change", view("change", f"select id from {table}"))
        refused = refusal(proposing.submit, site.author, change)
        report = to_json(site.report(change))
        for part in (*report["gates"], *report["items"]):
            part.update(duration_ms=None, digest=None)
        return json.dumps([report, refused]).replace(table.removeprefix("hr."), "NAME")

    assert shown("hr.salaries") == shown("hr.salaried")


def test_a_viewer_without_the_grant_gets_states_and_sentences_only(site):
    change = site.propose(by=site.admin, files=view("pay", "select nope from hr.salaries"))
    full, cut = site.report(change, site.admin), site.report(change, site.reviewer)
    assert full.gates[1].findings
    assert (cut.verdict, cut.gates[1].state, cut.gates[1].findings) == (full.verdict, "failed", ())
    assert "salaries" not in json.dumps(to_json(cut))

    proposing.close(site.admin, change)
    people.set_member(OPERATOR, "admins", "admin", False)
    assert site.report(change, site.admin).gates[1].findings == ()


def test_an_outsider_cannot_tell_that_anything_exists(site):
    change = site.propose()
    for call in (detail.detail, detail.report, files.files, discussion.timeline, proposing.submit, applying.apply):
        assert refusal(call, site.outsider, change, kind=NotFound) == refusal(call, site.admin, "cs_0", kind=NotFound)
    for call in (files.branches, resources.resources, admin.environment_settings, sync.sync_now):
        refusal(call, site.outsider, "prod", kind=NotFound)
    assert (list(listing.change_sets(site.outsider)), admin.environments(site.outsider)) == ([], [])


def test_each_write_takes_its_role(site):
    change = site.submitted()
    prod_admin = site.account("prod_admin", "admin")
    of_reviewers = [(reviewing.approve, change), (applying.apply, change), (reviewing.request_changes, change, "")]
    of_admins = [
        (environments.update_environment, "prod"),
        (environments.add_grant, "prod", "analysts", "*"),
        (environments.remove_grant, "prod", "analysts", "raw.*"),
        (environments.set_role, "prod", "admin"),
        (environments.rotate_webhook_secret, "prod"),
        (environments.forget_plane, "prod"),
        (destinations.add_destination, "prod", "x", "email", ""),
        (admin.people,),
        (admin.health,),
        (audit.events,),
    ]
    of_the_server = [
        (environments.add_environment, "x", str(site.host.path)),
        (lambda actor: environments.update_environment(actor, "prod", plane_file="plane.yml"),),
        (lambda actor: environments.update_environment(actor, "prod", branch="change"),),
        (environments.remove_environment, "prod"),
        (people.add_user, "x"),
        (people.update_user, "author"),
        (people.set_password, "admin", PASSWORD),
        (people.add_group, "x"),
        (people.set_member, "admins", "author"),
        (tokens.issue_token, "admin", "x"),
    ]
    other_author = site.account("other", "author")
    refused = [(other_author, [*of_reviewers, (proposing.close, change)]), (site.reviewer, of_admins)]
    for actor, calls in [
        *refused,
        (prod_admin, of_the_server),
        (by_token(site, "admin"), of_admins[:7] + of_the_server),
    ]:
        for call, *arguments in calls:
            refusal(call, actor, *arguments, kind=Forbidden)


def test_a_role_comes_through_a_group_too_and_the_highest_counts(site):
    environments.set_role(site.admin, "prod", "reviewer", group="analysts")
    assert admin.environments(site.author)[0][1] == "reviewer"
    environments.set_role(site.admin, "prod", None, group="analysts")
    assert admin.environments(site.author)[0][1] == "author"


def test_a_token_is_kept_as_a_digest_and_is_scoped(site):
    token, secret = tokens.issue_token(site.author, "author", "laptop", ["propose"])
    assert secret not in str([*Token.objects.values(), *AuditEvent.objects.values()])
    actor = tokens.authenticate_token(secret)
    change = site.propose(by=actor)
    assert refusal(proposing.submit, actor, change, kind=Forbidden) == "This token lacks the submit scope."
    refusal(uploads.upload_metabase, by_token(site, "admin"), "prod", b"{}", kind=Forbidden)
    refusal(tokens.issue_token, actor, "author", "wider", kind=Forbidden)
    refusal(tokens.issue_token, site.author, "author", "ci", ["upload"], environment="prod", kind=Invalid)
    refusal(uploads.upload_metabase, site.reviewer, "prod", b"{}", kind=Forbidden)
    assert AuditEvent.objects.get(action="change_set.proposed").via == f"token:{token.prefix}"

    environments.add_environment(OPERATOR, "staging", str(site.host.path), "change")
    narrow = by_token(site, "admin", TokenScope.values, environment="staging")
    refusal(detail.report, narrow, change, kind=NotFound)
    refusal(people.add_group, narrow, "x", kind=Forbidden)


def test_a_token_ends_when_revoked_or_expired_or_with_its_account(site):
    tomorrow = timezone.now() + timedelta(days=1)
    secrets = [site.token("author"), site.token("author", expires_at=tomorrow), site.token("reviewer")]
    revoked, expiring, _ = (tokens.authenticate_token(secret).token for secret in secrets)
    refusal(tokens.revoke_token, site.reviewer, revoked.pk, kind=NotFound)
    tokens.revoke_token(site.author, revoked.pk)
    Token.objects.filter(pk=expiring.pk).update(expires_at=timezone.now())
    people.update_user(site.admin, "reviewer", is_active=False)
    assert [tokens.authenticate_token(secret) for secret in (*secrets, "", "rl_\0\ud800")] == [None] * 5


def test_sign_in_is_throttled_without_locking_out_other_addresses(site):
    for name in ("author", "nobody"):
        for _ in range(sign_in.TRIES_FOR_ACCOUNT_AT_ADDRESS):
            assert refusal(sign_in.sign_in, name, "wrong", "here") == "That name and password do not match."
        refusal(sign_in.sign_in, name, PASSWORD, "here", kind=sign_in.Throttled)
    assert sign_in.sign_in("author", PASSWORD, "elsewhere") == site.author.user
    SignInFailure.objects.update(at=timezone.now() - sign_in.WINDOW)
    assert sign_in.sign_in("author", PASSWORD, "here") == site.author.user


def test_accounts_are_checked(site):
    refusal(people.create_first_admin, "second", PASSWORD, kind=Forbidden)
    assert "no admin" in refusal(people.update_user, site.admin, "admin", is_admin=False)
    bad = [("Author", {}), ("a b", {}), ("", {}), ("x", {"password": "short"}), ("x", {"email": "nope\0"})]
    for name, more in [*bad, ("x", {"is_agent": True, "is_admin": True})]:
        refusal(people.add_user, site.admin, name, kind=Invalid, **more)
    refusal(people.set_password, site.author, "author", "another password", "wrong", kind=Invalid)
    refusal(people.set_password, site.author, "author", "another password", kind=Forbidden)
    assert people.set_password(site.author, "author", "another password", PASSWORD).check_password("another password")


def test_an_environment_is_checked_before_it_is_added(site):
    path = str(site.host.path)
    for field, arguments in {
        "name": [("Prod!", path), ("prod", path)],
        "repository_url": [("x", str(site.folder / "nope")), ("x", "--upload-pack=x")],
        "branch": [("x", path, "nope"), ("x", path, "-x")],
        "plane_file": [("x", path, "main", str(site.folder / "nope.yml"))],
        "required_approvals": [("x", path, "main", "", 0)],
    }.items():
        for each in arguments:
            with pytest.raises(Invalid) as raised:
                environments.add_environment(site.admin, *each)
            assert raised.value.field == field
    assert environments.add_environment(site.admin, "x", path).tip == site.host.head()
    environments.remove_environment(site.admin, "x")
    site.propose()
    assert "kept" in refusal(environments.remove_environment, site.admin, "prod")


def test_an_action_and_its_audit_event_stand_or_fall_together(site, monkeypatch):
    change = site.propose()
    monkeypatch.setattr(AuditEvent, "save", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        proposing.submit(site.author, change)
    assert ChangeSet.objects.get().state == "draft"


def test_audit_events_are_never_edited(site):
    event = AuditEvent.objects.first()
    for edit in (
        event.save,
        event.delete,
        AuditEvent.objects.all().delete,
        lambda: AuditEvent.objects.update(actor="x"),
    ):
        refusal(edit, kind=Refused)
    with pytest.raises(DatabaseError, match="never edited"), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("update changesets_auditevent set actor = 'x'")


def test_the_audit_export_keeps_text_as_text_and_an_admin_to_their_environment(site):
    site.propose(by=site.account("-cmd", "author"), title='=1+1,"\0')
    found = audit.events(site.admin, action="change_set.proposed")
    header, row = csv.reader("".join(audit.as_csv(found)).splitlines())
    assert dict(zip(header, row, strict=True))["actor"] == "'-cmd"
    assert json.loads("".join(audit.as_json(found)))["events"][0]["detail"]["title"] == '=1+1,"\ufffd'
    assert {event.environment for event in audit.events(site.account("prod_admin", "admin"))} == {"prod"}

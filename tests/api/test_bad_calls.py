import hashlib
import hmac
import re
from datetime import timedelta

from django.utils import timezone

from changesets.access.actor import OPERATOR
from changesets.actions import people, tokens
from changesets.models import Environment, Token

ODD = ["", " ", "-x", "\0", "\ud800", "a" * 300, "<b>", "../main", "main", "naïve", 7, None, [], {"a": 1}]


def test_a_token_that_is_wrong_revoked_expired_or_inactive_is_refused_alike(site, api, client):
    revoked, expired, inactive = site.token("author"), site.token("reviewer"), site.token("second_reviewer")
    tokens.revoke_token(OPERATOR, Token.objects.get(user__username="author").pk)
    Token.objects.filter(user__username="reviewer").update(expires_at=timezone.now() - timedelta(seconds=1))
    people.update_user(OPERATOR, "second_reviewer", is_active=False)
    answers = [api(None, "/me", token=token) for token in ("rl_wrong", "a b", "é", revoked, expired, inactive)]
    client.force_login(site.admin.user)
    answers.append(client.get("/api/v1/me"))
    assert {(answer.status_code, answer.content) for answer in answers} == {(401, answers[0].content)}
    assert not any(revoked in str(row) for row in Token.objects.values_list())


def test_a_token_does_only_what_its_scopes_allow(site, api):
    change_set, token = site.propose(), site.token("author", ["read"])
    assert api(None, f"/change-sets/{change_set}/gates", token=token).status_code == 200
    answer = api(None, f"/change-sets/{change_set}/submit", "", token)
    assert (answer.status_code, answer.json()["sentence"]) == (403, "This token lacks the submit scope.")


def test_a_hidden_change_set_reads_as_a_missing_one(site, api):
    hidden, missing = api("outsider", f"/change-sets/{site.propose()}"), api("outsider", "/change-sets/cs_0")
    assert (hidden.status_code, hidden.content) == (404, missing.content)


def test_odd_input_gets_a_sentence_and_never_a_500(site, api):
    token, path = site.token("admin"), f"/change-sets/{site.submitted()}"
    answers = [
        api(None, "/change-sets", {"branch": "x", key: odd}, token) for key in ("branch", "environment") for odd in ODD
    ]
    answers += [api(None, f"{path}/approve", {"revision": odd}, token) for odd in (*ODD, 0, -1, 10**30, 1.5)]
    answers += [api(None, f"{path}/comments", {"body": "x", "path": odd, "line": 9}, token) for odd in ODD[1:]]
    answers += [api(None, "/change-sets", body, token) for body in ("{", "[]", "null", b"\xff", "[" * 100_000)]
    for query in ("limit=0", "limit=x", "offset=" + "9" * 30, "state=x", "view=x", "environment=%00"):
        answers.append(api(None, f"/change-sets?{query}", token=token))
    answers += [api(None, odd, token=token) for odd in ("/change-sets/%00", "/nowhere", "/warnings?state=x")]
    for answer in answers:
        assert 400 <= answer.status_code < 500, answer.content
        assert re.fullmatch(r"[A-Z].*\.", answer.json()["sentence"])


def test_the_webhook_starts_a_sync_only_if_it_is_signed(site, client):
    later, body = timezone.now() + timedelta(hours=1), b'{"ref": "refs/heads/main"}'
    Environment.objects.update(next_sync_at=later)
    signature = "sha256=" + hmac.new(site.environment.webhook_secret.encode(), body, hashlib.sha256).hexdigest()
    client.handler.enforce_csrf_checks = True

    def call(name, content, signed):
        return client.post(f"/hooks/git/{name}", content, "application/json", headers={"X-Hub-Signature-256": signed})

    refused = [call("prod", body, ""), call("prod", body + b" ", signature), call("other", body, signature)]
    assert {(answer.status_code, answer.content) for answer in refused} == {(403, refused[0].content)}
    assert site.environment.next_sync_at == later
    assert call("prod", body, signature).status_code == 202
    assert site.environment.next_sync_at <= timezone.now()


def test_the_openapi_page_loads_nothing_from_elsewhere(client, db):
    page = client.get("/api/v1/docs").content.decode()
    sources = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert sources
    assert all(source.startswith("/static/") and client.get(source).status_code == 200 for source in sources)
    described = client.get("/api/v1/openapi.json").json()
    assert {"gates", "verdict", "change_set"} <= set(
        described["components"]["schemas"]["ChangeSetReport"]["properties"]
    )

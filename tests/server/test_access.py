"""Every URL against every role and an outsider. A route with no row here fails the first test."""

import io
import json
import re

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve

from changesets.access.actor import OPERATOR
from changesets.actions import destinations, environments, tokens
from changesets.models import AuditEvent, Review, Token, TokenScope
from console.api.urls import api
from console.web.probes import PROBES
from gates.report.verdict import FAILED
from tests.support.site import PASSWORD, site, view  # noqa: F401

# Not signed in; an admin of another environment only; four roles in `prod`; an admin of the whole server.
WHO = ("nobody", "outsider", "agent", "author", "reviewer", "prod_admin", "admin")
# `in` is a redirect to the sign-in page. An agent has no session, so pages take it for nobody.
# CS is the author's draft, which Catalog refuses: who may try a step on it gets 302 or 409, and who may not 403.
TABLE = """
GET  /                                         in  200 in  200 200 200 200
GET  /change-sets/                             302 302 302 302 302 302 302
GET  /change-sets/new/?environment=prod        in  404 in  200 200 200 200
POST /change-sets/new/                         in  404 in  302 302 302 302  environment=prod branch=other
GET  /change-sets/CS/                          in  404 in  200 200 200 200
GET  /change-sets/CS/changes/                  in  404 in  200 200 200 200
GET  /change-sets/CS/gates/                    in  404 in  200 200 200 200
GET  /change-sets/CS/impact/                   in  404 in  200 200 200 200
GET  /change-sets/CS/edit/?path=views/cs.sql   in  404 in  200 403 403 403
POST /change-sets/CS/edit/?path=views/cs.sql   in  404 in  409 403 403 403  text=x expected_head=old
POST /change-sets/CS/describe/                 in  404 in  302 403 302 302  title=New
POST /change-sets/CS/submit/                   in  404 in  302 302 302 302
POST /change-sets/CS/check-again/              in  404 in  302 302 302 302
POST /change-sets/CS/run-whole/                in  404 in  302 302 302 302
POST /change-sets/CS/approve/                  in  404 in  403 302 302 302  revision=1
POST /change-sets/CS/apply/                    in  404 in  403 302 302 302  revision=1
POST /change-sets/CS/request-changes/          in  404 in  403 409 409 409  body=No revision=1
POST /change-sets/CS/comment/                  in  404 in  302 302 302 302  body=Why
POST /change-sets/CS/resolve/                  in  404 in  409 409 409 409  reply_to=999
POST /change-sets/CS/close/                    in  404 in  302 302 302 302
POST /change-sets/CS/reopen/                   in  404 in  302 302 302 302
GET  /resources/?environment=prod              in  404 in  200 200 200 200
GET  /resources/prod/?name=raw.orders          in  404 in  200 200 200 200
GET  /resources/prod/?name=hr.salaries         in  404 in  404 404 200 200
GET  /warnings/                                in  200 in  403 403 200 200
GET  /warnings/count/                          in  200 in  403 403 200 200
POST /sync/                                    in  404 in  302 302 302 302  environment=prod
GET  /account/                                 in  200 in  200 200 200 200
GET  /account/tokens/                          in  200 in  200 200 200 200
POST /account/tokens/                          in  404 in  404 302 404 302  do=revoke token=TOKEN
GET  /admin/                                   in  200 in  403 403 200 200
GET  /admin/new-environment/                   in  403 in  403 403 403 200
POST /admin/new-environment/                   in  403 in  403 403 403 400  name=new
GET  /admin/environments/prod/                 in  404 in  403 403 200 200
POST /admin/environments/prod/                 in  404 in  403 403 200 200  do=new_secret
POST /admin/environments/prod/                 in  404 in  403 403 403 302  do=remove
GET  /admin/environments/prod/access/          in  404 in  403 403 200 200
POST /admin/environments/prod/access/          in  404 in  403 403 302 302  do=grant group=analysts pattern=hr.*
POST /admin/environments/prod/access/          in  404 in  403 403 302 302  do=give_role holder=user:author role=admin
GET  /admin/environments/prod/git-host/        in  404 in  403 403 200 200
POST /admin/environments/prod/git-host/        in  404 in  403 403 403 302  do=remove
GET  /admin/environments/prod/notices/         in  404 in  403 403 200 200
POST /admin/environments/prod/notices/         in  404 in  403 403 302 302  do=remove destination=team
GET  /admin/people/                            in  403 in  403 403 403 200
POST /admin/people/new/                        in  403 in  403 403 403 302  username=new is_admin=on
POST /admin/people/USER/                       in  403 in  403 403 403 302  is_admin=on is_active=on
POST /admin/groups/                            in  403 in  403 403 403 302  name=new
GET  /admin/tokens/                            in  403 in  403 403 403 200
GET  /admin/health/                            in  200 in  403 403 200 200
GET  /admin/audit/                             in  200 in  403 403 200 200
GET  /admin/audit.csv                          in  200 in  403 403 200 200
GET  /admin/audit.json                         in  200 in  403 403 200 200
GET  /sign-in/                                 200 302 200 302 302 302 302
POST /sign-out/                                302 302 302 302 302 302 302
POST /setup/guessed/                           404 404 404 404 404 404 404  username=new
GET  /healthz                                  200 200 200 200 200 200 200
GET  /readyz                                   200 200 200 200 200 200 200
GET  /metrics                                  401 401 401 401 401 401 200
POST /hooks/git/prod                           403 403 403 403 403 403 403
GET  /api/nowhere                              404 404 404 404 404 404 404
GET  /api/v1/                                  404 404 404 404 404 404 404
GET  /api/v1/docs                              200 200 200 200 200 200 200
GET  /api/v1/openapi.json                      200 200 200 200 200 200 200
GET  /api/v1/me                                401 200 200 200 200 200 200
GET  /api/v1/environments                      401 200 200 200 200 200 200
GET  /api/v1/warnings                          401 200 403 403 403 200 200
POST /api/v1/sync                              401 404 200 200 200 200 200  environment=prod
POST /api/v1/environments/prod/artifacts       401 404 422 422 422 422 422  commit=none manifest=FILE
POST /api/v1/environments/prod/artifacts/missing 401 404 200 200 200 200 200
POST /api/v1/environments/prod/metabase        401 404 422 422 422 422 422  snapshot=FILE
GET  /api/v1/change-sets                       401 200 200 200 200 200 200
POST /api/v1/change-sets                       401 404 200 200 200 200 200  environment=prod branch=other
GET  /api/v1/change-sets/CS                    401 404 200 200 200 200 200
GET  /api/v1/change-sets/CS/gates              401 404 200 200 200 200 200
POST /api/v1/change-sets/CS/submit             401 404 403 409 409 409 409
POST /api/v1/change-sets/CS/check-again        401 404 403 200 200 200 200
POST /api/v1/change-sets/CS/run-whole          401 404 403 409 409 409 409
POST /api/v1/change-sets/CS/approve            401 404 403 403 409 409 409  revision=1
POST /api/v1/change-sets/CS/request-changes    401 404 403 403 409 409 409  revision=1
POST /api/v1/change-sets/CS/apply              401 404 403 403 409 409 409
POST /api/v1/change-sets/CS/comments           401 404 200 200 200 200 200  body=Why
GET  /api/v1/change-sets/CS/comments           401 404 200 200 200 200 200
POST /api/v1/change-sets/CS/resolve            401 404 422 422 422 422 422  comment=999
POST /api/v1/change-sets/CS/close              401 404 403 200 200 200 200
"""
ROWS = [(words[0], words[1], words[2:9], words[9:]) for words in map(str.split, TABLE.strip().splitlines())]
TITLE = "A title that only prod may see"


def routes(resolver, prefix=""):
    for pattern in resolver.url_patterns:
        route = prefix + str(pattern.pattern)
        yield from routes(pattern, route) if isinstance(pattern, URLResolver) else [route.removeprefix("^")]


def test_no_route_is_missing_from_the_table():
    paths = {path.partition("?")[0].replace("USER", "1") for _, path, _, _ in ROWS}
    assert paths >= set(PROBES)
    assert {resolve(path).route.removeprefix("^") for path in paths - set(PROBES)} == set(routes(get_resolver()))
    for template, methods in api.get_openapi_schema()["paths"].items():
        tried = {method for method, path, _, _ in ROWS if re.fullmatch(re.sub(r"\{\w+\}", r"\\w+", template), path)}
        assert tried == set(map(str.upper, methods)), template


@pytest.fixture
def caller(site):  # noqa: F811
    site.account("prod_admin", "admin")
    site.host.push("staging", {"NOTES.md": "Staging."})
    site.host.push("other", view("other"))
    environments.add_environment(OPERATOR, "staging", str(site.host.path), "staging")
    environments.set_role(OPERATOR, "staging", "admin", user="outsider")
    destinations.add_destination(OPERATOR, "prod", "team", "email", "team@example.com")
    blanks = {
        "CS": site.propose("cs", view("cs", "select nope from raw.orders"), title=TITLE),
        "USER": str(site.author.user.pk),
        "TOKEN": str(tokens.issue_token(OPERATOR, "reviewer", "to revoke")[0].pk),
    }
    secrets = {name: site.token(name) for name in WHO[1:]}
    Token.objects.update(scopes=TokenScope.values)

    def call(name, method, path, fields, checking_csrf=False):
        """In a transaction that is undone. Also gives what it wrote to the audit log."""
        path, *fields = (re.sub("|".join(blanks), lambda blank: blanks[blank[0]], word) for word in (path, *fields))
        data = {key: io.BytesIO(b"{}") if value == "FILE" else value for key, value in (f.split("=") for f in fields)}
        headers = {"Authorization": f"Bearer {secrets[name]}"} if name in secrets else {}
        client, is_json = Client(checking_csrf, headers=headers), path.startswith("/api/") and "FILE" not in str(fields)
        with transaction.atomic():
            latest = AuditEvent.objects.latest("id").pk
            if name not in ("nobody", "agent"):
                client.force_login(site.actor(name).user)
            if method == "GET":
                response = client.get(path)
            else:
                response = (
                    client.post(path, json.dumps(data), "application/json") if is_json else client.post(path, data)
                )
            content = response.getvalue().decode()
            written = list(AuditEvent.objects.filter(pk__gt=latest).values_list("action", flat=True))
            transaction.set_rollback(True)
        signing_in = response.status_code == 302 and response.url.startswith("/sign-in/?next=")
        return "in" if signing_in else str(response.status_code), content, written

    return call


def test_each_role_gets_what_the_table_says_and_a_refusal_changes_nothing(caller):
    wrong = []
    for method, path, statuses, fields in ROWS:
        for name, expected in zip(WHO, statuses, strict=True):
            status, content, written = caller(name, method, path, fields)
            if status != expected:
                wrong.append(f"{method} {path} {fields} as {name}: {status}, not {expected}")
            if (method == "GET" or status in ("in", "401", "403", "404")) and set(written) - {"change_set.refused"}:
                wrong.append(f"{method} {path} as {name} wrote {written}")
            if name in ("nobody", "outsider") and TITLE in content:
                wrong.append(f"{method} {path} shows {name} a change set")
    assert not wrong, "\n".join(wrong)


def test_no_page_takes_a_post_without_its_csrf_token(caller):
    pages = [
        (path, fields) for _, path, _, fields in ROWS if not re.match("/(api|hooks)/", path) and path not in PROBES
    ]
    for path, fields in pages:
        status, _, written = caller("admin", "POST", path, fields, checking_csrf=True)
        assert (status, written) == ("403", []), path


@pytest.mark.parametrize("name", ["reviewer", "admin"])
def test_a_forged_post_cannot_approve_or_apply_a_blocked_change_set(site, client, name):  # noqa: F811
    change_set = site.submitted(files=view("change", "select status from raw.orders"))
    tip = site.host.push("main", {"catalog/raw.yml": {"tables": [{"name": "raw.orders", "columns": {"id": "int"}}]}})
    client.login(username=name, password=PASSWORD)
    for step in ("approve", "apply"):
        forged = {"revision": 1, "force": 1, "state": "approved", "allowed": "true"}
        page = client.post(f"/change-sets/{change_set}/{step}/", forged, follow=True)
        assert FAILED.format(gate="Catalog") in str(*page.context["messages"])
    assert (site.state(change_set), site.host.head(), Review.objects.count()) == ("submitted", tip, 0)

"""What readers of a pull request, who have no grants, get to see; and the change set's own page and API."""

import hashlib
import hmac

from django.contrib.auth.models import Group
from django.test import Client

from changesets.access.actor import OPERATOR
from changesets.actions import environments, people, proposing
from changesets.models import GitHost
from changesets.pulls import comment, listing
from tests.support.pulls import change_set_of, deliver, read_host, set_login
from tests.support.site import view


def written(forge):
    return str([call for call in forge.calls if call[0] in ("set_status", "put_comment")])


def test_nothing_is_named_but_what_the_chosen_group_may_see(site, forge):
    set_login("admin", "root")
    people.add_group(OPERATOR, "markerteam")
    hidden = view("markerview", "select markercolumn from hr.salaries")
    faulty = forge.open("markerbranch", hidden | view("plain", "select opencolumn from raw.orders"), "root")
    owned = forge.open("owned", view("owned", meta={"owner": "markerteam"}))
    forge.settle()
    forge.approve(owned)
    assert "by an owner" in forge.said(owned)[1] and "| Catalog | failed |" in forge.comments[faulty]
    for word in ("marker", "salaries", "opencolumn", "raw.", "marts.", "prod", "admin"):
        assert word not in written(forge), word

    GitHost.objects.update(comment_group=Group.objects.get(name="analysts"))
    deliver()
    assert "opencolumn" in forge.comments[faulty]
    assert "markercolumn" not in written(forge) and "salaries" not in written(forge)

    environments.remove_grant(OPERATOR, "prod", "analysts", "raw.*")
    deliver()
    assert "opencolumn" not in forge.comments[faulty]


def test_a_long_report_is_cut_between_two_findings():
    block = ["", "```text", "@ann\n\n" + "x" * 50, "```"]
    assert comment._within(block * 3, 170) == [*block * 2, "", "*Cut short. The change set has the rest.*"]


def test_the_page_and_the_api_link_it_and_say_whether_the_host_is_up_to_date(site, forge, client):
    number = forge.open()
    forge.settle()
    key, url = change_set_of(number).pk, forge.pulls[number].url
    api = Client(headers={"Authorization": f"Bearer {site.token('author')}"})
    client.force_login(site.author.user)

    def shown():
        forge.calls.clear()
        listed, alone = (api.get(f"/api/v1/change-sets{path}").json() for path in ("", f"/{key}"))
        page = client.get(f"/change-sets/{key}/").text
        assert listed["change_sets"][0]["pull_request"] == alone["pull_request"]
        assert f'href="{url}"' in page and "a-secret-token" not in page and forge.calls == []
        return alone["pull_request"], page

    facts = {"number": 1, "url": url, "state": "open", "draft": False, "from_fork": False}
    assert shown()[0] == facts | {"delivery": "delivered", "error": None}
    proposing.submit(site.author, key)
    assert shown()[0]["delivery"] == "waiting"
    forge.fail("unauthorised")
    deliver()
    linked, page = shown()
    assert linked == facts | {"delivery": "failed", "error": "Forge says unauthorised."}
    assert "Forge says unauthorised." in page and "may be out of date" in page


def test_each_hosts_webhook_only_wakes_a_worker(site, forge, client):
    body, secret = b'{"action": "closed", "number": 1}', site.environment.webhook_secret
    digest = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    signed = {"X-Hub-Signature-256": f"sha256={digest}", "X-Gitlab-Token": secret}
    for name, value in (signed | {"X-Gitea-Signature": digest, "X-Forgejo-Signature": digest}).items():
        read_host()
        forge.calls.clear()
        for sent, status, woken in ((value[:-1], 403, 0), (value, 202, 1)):
            reply = client.post("/hooks/git/prod", body, "application/json", headers={name: sent})
            assert (reply.status_code, len(listing.take_due()), forge.calls) == (status, woken, []), name

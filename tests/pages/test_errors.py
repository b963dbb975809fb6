from django.test import Client

from changesets.queries import admin
from tests.support.pages import words

ODD = ["", "\0", "9" * 30, "-1", "²", "../..", "<b>", "9999-12-31"]
FIELDS = (
    "page view text environment state outcome since until whole line side path revision name kind branch next open "
    "token holder group pattern destination username body expected_head account action"
)


def test_a_hidden_change_set_and_a_missing_one_get_the_same_sentence(site, as_):
    outsider = as_("outsider")
    hidden, missing = outsider.get(f"/change-sets/{site.propose()}/"), outsider.get("/change-sets/cs_none/")
    assert (hidden.status_code, words(hidden)) == (missing.status_code, words(missing))
    assert hidden.status_code == 404
    assert "There is no change set with that id." in words(hidden)


def test_each_kind_of_refusal_has_a_sentence(site, as_):
    assert "There is nothing at this address." in words(as_("author").get("/nothing/"))
    assert "That takes the admin role." in words(as_("author").get("/admin/"))
    expired = Client(enforce_csrf_checks=True).post("/sign-in/", {"username": "author"})
    assert (expired.status_code, "That form has expired" in words(expired)) == (403, True)


def test_a_fault_gets_a_sentence_and_none_of_its_details(as_, monkeypatch):
    monkeypatch.setattr(admin, "environments", lambda _: {}["a private detail"])
    client = as_("author")
    client.raise_request_exception = False
    response = client.get("/")
    assert response.status_code == 500
    assert "Something went wrong" in words(response)
    assert "private detail" not in response.text


def test_odd_values_never_cause_a_fault(site, as_):
    change_set = site.propose(by=site.admin)
    tabs = ["changes/", "gates/", "edit/", "comment/", "request-changes/", "describe/"]
    paths = ["/", "/change-sets/new/", "/resources/", "/resources/prod/", "/warnings/", "/account/tokens/"]
    paths += [f"/admin/{each}" for each in ("people/", "groups/", "health/", "audit/", "audit.csv")]
    paths += [f"/admin/environments/prod/{each}" for each in ("access/", "git-host/", "notices/")]
    client = as_("admin")
    for path in paths + [f"/change-sets/{change_set}/{tab}" for tab in tabs]:
        for value, do in zip(ODD, ["", "revoke", "revoke", "remove", "take_role", "test", "grant", ""], strict=True):
            fields = dict.fromkeys(FIELDS.split(), value)
            assert client.get(path, fields).status_code < 500
            assert client.post(path, fields | {"do": do}).status_code < 500
    assert client.get(f"/admin/people/{'9' * 30}/").status_code == 404

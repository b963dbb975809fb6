from changesets.actions.tokens import authenticate_token
from changesets.models import Token
from tests.support.pages import secret
from tests.support.site import PASSWORD

NEW = {"password": "another long one", "again": "another long one"}
TOKEN = {"name": "laptop", "days": 30, "scopes": ["propose", "submit"]}


def test_a_password_change_takes_the_current_one_and_ends_other_sessions(site, as_):
    here, elsewhere = as_("author"), as_("author")
    assert "not your current password" in here.send("/account/", current="wrong", **NEW)
    assert "Your password is changed" in here.send("/account/", current=PASSWORD, **NEW)
    assert [client.get("/account/").status_code for client in (here, elsewhere)] == [200, 302]


def test_a_token_is_ones_own_is_shown_once_and_can_be_revoked(site, as_):
    author = as_("author")
    made = author.post("/account/tokens/", TOKEN | {"username": "admin"})
    assert "no-store" in made["Cache-Control"]
    assert authenticate_token(secret(made)).user.username == "author"
    assert secret(made) not in author.read("/account/tokens/")
    revoke = {"do": "revoke", "token": Token.objects.get().pk}
    assert as_("reviewer").post("/account/tokens/", revoke).status_code == 404
    assert "Revoked" in author.send("/account/tokens/", **revoke)
    assert authenticate_token(secret(made)) is None


def test_an_admin_makes_an_agents_token_with_the_scopes_that_an_agent_can_have(site, as_):
    made = as_("admin").post("/admin/tokens/", TOKEN | {"username": "agent"})
    assert authenticate_token(secret(made)).token.scopes == ["read", "propose"]

import pytest
from django.test import Client

from changesets.actions.sign_in import TRIES_FOR_ACCOUNT_AT_ADDRESS
from tests.support.pages import words
from tests.support.site import PASSWORD


def sign_in(client, password=PASSWORD, **more):
    return client.post("/sign-in/", {"username": "author", "password": password, **more})


def test_signing_in_goes_on_to_the_page_asked_for_and_signing_out_ends_it(site, client):
    assert client.get("/resources/").url == "/sign-in/?next=/resources/"
    assert sign_in(client, next="/resources/").url == "/resources/"
    assert client.get("/resources/").status_code == 200
    assert client.get("/sign-out/").status_code == 405
    client.post("/sign-out/")
    assert client.get("/resources/").status_code == 302


def test_it_never_goes_on_to_another_site(site):
    for address in ("https://example.com/", "//example.com", "/\\example.com", "/\nx", "javascript:1"):
        assert sign_in(Client(), next=address).url == "/"


def test_wrong_passwords_are_refused_and_then_throttled(site, client):
    for _ in range(TRIES_FOR_ACCOUNT_AT_ADDRESS):
        assert "do not match" in words(sign_in(client, "wrong"))
    assert sign_in(client).status_code == 429


def test_a_poll_after_the_session_ends_reloads_the_page(site, client):
    assert client.get("/", headers={"HX-Request": "true"})["HX-Refresh"] == "true"


@pytest.mark.django_db
def test_a_new_server_points_to_its_set_up_link(client):
    assert "set-up link" in words(client.get("/sign-in/"))

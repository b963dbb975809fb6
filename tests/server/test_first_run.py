"""A real `rl serve` on an empty home, with single sign-on through a provider on loopback."""

import json
import time

import httpx
import pytest

from tests.support.oidc import Provider, new_key
from tests.support.processes import run_rl
from tests.support.server import Server

KNOWN = {"email": "Reviewer@example.com", "email_verified": True}


@pytest.fixture(scope="module")
def provider():
    with Provider() as running:
        yield running


@pytest.fixture(scope="module")
def server(tmp_path_factory, provider):
    with Server(tmp_path_factory.mktemp("home"), "--workers", "0", **provider.environment) as running:
        yield running


@pytest.fixture
def browser(server, provider):
    provider.reset()
    with httpx.Client(base_url=server.url, follow_redirects=True, timeout=120, verify=False) as client:
        yield client


@pytest.fixture(scope="module")
def reviewer(server):
    server.admin("user", "add", "reviewer", "--email", "reviewer@example.com", "--no-password")


def test_only_the_printed_link_makes_the_first_admin_and_only_once(server, browser):
    browser.get("/sign-in/")
    assert browser.get("/setup/guessed/").status_code == 404
    browser.get(server.setup_url).raise_for_status()
    form = {"username": "admin", "password": "a long password", "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    browser.post(server.setup_url, data=form | {"again": form["password"]}).raise_for_status()
    assert [(user["name"], user["admin"]) for user in server.admin("user", "list")["users"]] == [("admin", True)]
    assert httpx.get(server.setup_url).status_code == 404


def test_its_log_is_json_and_holds_no_link(server):
    events = [json.loads(line) for line in server.log.splitlines()]
    assert ("POST", "/setup/<str:token>/", 302) in {(e.get("method"), e.get("route"), e.get("status")) for e in events}
    assert server.setup_url.split("/")[-2] not in server.log


def test_the_demo_does_not_take_over_a_servers_home(server, reviewer):
    done = run_rl("demo", "--home", server.home, "--port", 0)
    assert (done.returncode, "no demo" in done.stderr) == (2, True)


def test_a_provider_that_is_down_gets_a_sentence(browser, provider):
    provider.is_down = True
    page = browser.get("/oidc/start/")
    assert (page.status_code, page.url.path) == (200, "/sign-in/")
    assert "provider cannot be reached" in page.text


def test_a_verified_address_signs_its_account_in(browser, provider, reviewer):
    provider.claims = KNOWN
    assert "/oidc/start/" in browser.get("/sign-in/").text
    assert browser.get("/oidc/start/", params={"next": "/change-sets/"}).url.path != "/sign-in/"
    assert "reviewer" in browser.get("/").text


@pytest.mark.parametrize(
    ("claims", "token_claims"),
    [
        ({"email": "stranger@example.com"}, {}),
        ({"email": ""}, {}),
        ({"email_verified": False}, {}),
        ({"email_verified": None}, {}),
        ({"sub": "2"}, {}),
        ({}, {"aud": "another-client"}),
        ({}, {"iss": "https://another.example.com"}),
        ({}, {"exp": time.time() - 600}),
        ({}, {"nonce": "replayed"}),
        ({}, None),
    ],
)
def test_anything_less_signs_nobody_in(browser, provider, reviewer, claims, token_claims):
    provider.claims, provider.token_claims = KNOWN | claims, token_claims or {}
    if token_claims is None:
        provider.signing_key = new_key()
    assert "Single sign-on did not work" in browser.get("/oidc/start/").text
    assert browser.get("/").url.path == "/sign-in/"

"""Providers that differ within the standard sign people in, and each failure names its own cause."""

import time

import httpx
import pytest
from django.contrib.auth.models import User
from django.urls import include, path

from console import urls
from console.web import oidc
from tests.support.oidc import CLIENT_ID, CLIENT_SECRET, Provider, new_key
from tests.support.pages import Person, words
from tests.support.processes import free_port

pytestmark = [pytest.mark.django_db, pytest.mark.urls(__name__)]
urlpatterns = [*urls.urlpatterns, path("oidc/", include(oidc))]

BASIC, POST, OFFERED = "client_secret_basic", "client_secret_post", "token_endpoint_auth_methods_supported"
FAY = {"email": "fay@example.com", "email_verified": True}


@pytest.fixture(scope="module")
def running():
    with Provider() as provider:
        yield provider


@pytest.fixture
def provider(running, settings):
    running.reset()
    running.claims = FAY
    settings.RL_OIDC_ISSUER, settings.OIDC_RP_CLIENT_ID = running.url, CLIENT_ID
    settings.OIDC_RP_CLIENT_SECRET = CLIENT_SECRET
    settings.AUTHENTICATION_BACKENDS = [*settings.AUTHENTICATION_BACKENDS, "console.web.oidc.Backend"]
    User.objects.create(username="fay", email=FAY["email"])
    oidc.discover.cache_clear()
    return running


def callback_for(person):
    started = person.get("/oidc/start/")["Location"]
    return started if started.startswith("/") else httpx.get(started, verify=False).headers["Location"]


def outcome(person=None, callback=None):
    """`signed in`, or what the sign-in page says."""
    person = person or Person()
    page = person.get(callback or callback_for(person), follow=True)
    return "signed in" if "_auth_user_id" in person.session else words(page)


@pytest.mark.parametrize(
    ("offered", "registered", "tried"),
    [
        (None, BASIC, [BASIC]),
        (None, POST, [BASIC, POST]),
        ([POST], POST, [POST]),
        ([POST, BASIC], BASIC, [BASIC]),
        ([BASIC, POST, "private_key_jwt"], POST, [BASIC, POST]),
    ],
)
def test_the_secret_goes_as_the_provider_takes_it(provider, offered, registered, tried):
    provider.metadata, provider.method = {OFFERED: offered}, registered
    assert (outcome(), provider.methods_tried) == ("signed in", tried)


@pytest.mark.parametrize(
    ("claim", "seconds", "said"),
    [
        ("iat", 200, "signed in"),
        ("nbf", 200, "signed in"),
        ("exp", -60, "signed in"),
        ("iat", 900, "is dated in the future. Its clock"),
        ("exp", -301, "has expired. Its clock"),
    ],
)
def test_clocks_may_differ_by_a_few_minutes(provider, claim, seconds, said):
    provider.token_claims = {claim: int(time.time()) + seconds}
    assert said in outcome()


@pytest.mark.parametrize(
    "habits",
    [
        {"token_header": {}},
        {"claims": {}, "token_claims": FAY},
        {"claims": {}, "token_claims": FAY, "metadata": {"userinfo_endpoint": None}},
    ],
)
def test_what_the_standard_leaves_optional_is_optional(provider, habits):
    vars(provider).update(habits)
    assert outcome() == "signed in"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"secret": "another"}, "check RL_OIDC_CLIENT_ID and RL_OIDC_CLIENT_SECRET"),
        ({"metadata": {OFFERED: ["private_key_jwt"]}}, "takes neither"),
        ({"metadata": {"jwks_uri": None}}, "metadata has no jwks_uri"),
        ({"metadata": {"issuer": None}}, "No provider describes itself"),
        ({"metadata": {"token_endpoint": f"http://127.0.0.1:{free_port()}/"}}, "it refused the connection"),
        ({"signing_key": new_key()}, "not signed with any key"),
        ({"token_header": {"kid": "retired"}}, "not signed with any key"),
        ({"token_header": {"kid": "k", "alg": "RS512"}}, "not signed with RS256"),
        ({"token_claims": {"aud": "other"}}, "for another client"),
        ({"token_claims": {"iss": "other"}}, "from another issuer"),
        ({"token_claims": {"exp": None}}, "lacks the claim"),
        ({"token_claims": {"nonce": "old"}}, "belongs to another sign-in"),
        ({"claims": FAY | {"sub": "2"}}, "name different people"),
        ({"claims": {}}, "gave no e-mail address"),
        ({"claims": FAY | {"email_verified": False}, "token_claims": FAY}, "has not verified"),
        ({"claims": {"email": FAY["email"]}, "token_claims": FAY | {"email": "b@example.com"}}, "RL_OIDC_TRUST_EMAIL"),
    ],
)
def test_a_failure_names_its_cause_and_blames_no_account(provider, fault, cause):
    vars(provider).update(fault)
    said = outcome()
    assert (cause in said, "make an account" in said) == (True, False), said


def test_only_a_missing_account_reads_as_one(provider):
    twin = User.objects.create(username="twin", email=FAY["email"])
    assert "Several accounts" in outcome()
    twin.delete()
    User.objects.update(is_active=False)
    assert "deactivated" in outcome()
    User.objects.all().delete()
    assert oidc.REFUSED in outcome()


def test_a_callback_that_is_refused_stale_or_anothers_says_so(provider):
    person = Person()
    assert "it was cancelled" in outcome(person, "/oidc/callback/?error=access_denied")
    assert "Ring us" not in outcome(person, "/oidc/callback/?error=Ring+us&error_description=Ring+us")
    callback = callback_for(person)
    assert "another browser" in outcome(Person(), callback)
    provider.codes.clear()
    assert "may have expired" in outcome(person, callback)
    assert "already used" in outcome(person, callback)

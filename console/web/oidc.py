"""Sign-in through an OpenID Connect provider, for accounts that an admin has made. Needs the extra `oidc`."""

import logging
from functools import cache
from typing import Any

import httpx
import jwt
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.core.exceptions import SuspiciousOperation
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from mozilla_django_oidc import auth, views

from changesets.actor import Actor
from changesets.writing import audit
from gates.errors import PlainError

logger = logging.getLogger(__name__)

OUT_OF_REACH = "The sign-in provider cannot be reached. Try again shortly."
REFUSED = "Single sign-on did not work. An admin must first make an account with your verified e-mail address."
# The library's setting for each address in the provider's discovery document.
_DISCOVERED = {
    "OIDC_OP_AUTHORIZATION_ENDPOINT": "authorization_endpoint",
    "OIDC_OP_TOKEN_ENDPOINT": "token_endpoint",
    "OIDC_OP_USER_ENDPOINT": "userinfo_endpoint",
    "OIDC_OP_JWKS_ENDPOINT": "jwks_uri",
}


@cache
def discover(issuer: str) -> dict[str, str]:
    """Asked at the first sign-in, so that the server starts while the provider is down."""
    try:
        reply = httpx.get(f"{issuer.rstrip('/')}/.well-known/openid-configuration", timeout=settings.OIDC_TIMEOUT)
        document = reply.raise_for_status().json()
        found = {key: str(document[key]) for key in ("issuer", *_DISCOVERED.values())}
    except (httpx.HTTPError, ValueError, KeyError, TypeError):
        raise PlainError(OUT_OF_REACH) from None
    if found["issuer"].rstrip("/") != issuer.rstrip("/"):
        raise PlainError("The sign-in provider gives another issuer than RL_OIDC_ISSUER.")
    return found


def _setting(name: str, *default: object) -> Any:
    if name in _DISCOVERED:
        return discover(settings.RL_OIDC_ISSUER)[_DISCOVERED[name]]
    return getattr(settings, name, *default)


class Provider(auth.OIDCAuthenticationBackend):  # type: ignore[misc]
    get_settings = staticmethod(_setting)

    def verify_token(self, token: str, **given: object) -> dict[str, Any]:
        """The library checks the signature, the expiry and the nonce, but not whom the token is from or for."""
        claims: dict[str, Any] = super().verify_token(token, **given)
        audience = claims["aud"] if isinstance(claims.get("aud"), list) else [claims.get("aud")]
        if claims.get("iss") != discover(settings.RL_OIDC_ISSUER)["issuer"] or self.OIDC_RP_CLIENT_ID not in audience:
            raise SuspiciousOperation
        return claims

    def get_userinfo(self, access_token: str, id_token: str, payload: dict[str, Any]) -> dict[str, Any]:
        claims: dict[str, Any] = super().get_userinfo(access_token, id_token, payload)
        if claims.get("sub") != payload["sub"]:
            raise SuspiciousOperation
        return claims

    def verify_claims(self, claims: dict[str, Any]) -> bool:
        verified = claims.get("email_verified", settings.RL_OIDC_TRUST_EMAIL) in (True, "true")
        return verified and bool(claims.get("email"))

    def filter_users_by_claims(self, claims: dict[str, Any]) -> QuerySet[User]:
        address = str(claims["email"])
        # Beyond ASCII, folding case makes different addresses equal.
        match = {"email__iexact" if address.isascii() else "email": address}
        return User.objects.filter(is_active=True, agent=None, **match)


class Backend(ModelBackend):
    """Django makes a backend for every request, and only a callback needs the provider."""

    def authenticate(self, request: HttpRequest | None, *_: Any, **given: Any) -> User | None:
        if "nonce" not in given:
            return None
        try:
            user: User | None = Provider().authenticate(request, **given)
        except (PlainError, SuspiciousOperation, jwt.PyJWTError, OSError, ValueError, KeyError) as error:
            logger.warning("Single sign-on failed.", extra={"fields": {"error": type(error).__name__}})
            return None
        return user


class _Start(views.OIDCAuthenticationRequestView):  # type: ignore[misc]
    get_settings = staticmethod(_setting)


class _Callback(views.OIDCAuthenticationCallbackView):  # type: ignore[misc]
    def login_success(self) -> HttpResponse:
        with transaction.atomic():
            audit(Actor(self.user), "account.signed_in", provider=settings.RL_OIDC_ISSUER)
        response: HttpResponse = super().login_success()
        return response

    def login_failure(self) -> HttpResponse:
        return _back_to_sign_in(self.request, REFUSED)


def start(request: HttpRequest) -> HttpResponse:
    try:
        response: HttpResponse = _Start.as_view()(request)
    except PlainError as error:
        return _back_to_sign_in(request, str(error))
    return response


def _back_to_sign_in(request: HttpRequest, sentence: str) -> HttpResponse:
    messages.error(request, sentence)
    return redirect(settings.LOGIN_URL)


urlpatterns = [
    path("start/", start, name="oidc_authentication_init"),
    path("callback/", _Callback.as_view(), name="oidc_authentication_callback"),
]

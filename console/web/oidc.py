"""Sign-in through an OpenID Connect provider, for accounts that an admin has made. Needs the extra `oidc`."""

import logging
from functools import cache
from typing import Any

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

from changesets.access.actor import Actor
from changesets.storage.writing import audit
from console.web import oidc_protocol as protocol
from gates.errors import PlainError

logger = logging.getLogger(__name__)

_FAILED = "Single sign-on did not work."
_NO_ACCOUNT = "An admin must first make an account with your verified e-mail address."
REFUSED = f"{_FAILED} {_NO_ACCOUNT}"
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
    return protocol.read_metadata(issuer)


def _setting(name: str, *default: object) -> Any:
    if name in _DISCOVERED:
        return discover(settings.RL_OIDC_ISSUER)[_DISCOVERED[name]]
    return getattr(settings, name, *default)


class Provider(auth.OIDCAuthenticationBackend):  # type: ignore[misc]
    get_settings = staticmethod(_setting)

    def get_token(self, payload: dict[str, str]) -> dict[str, Any]:
        return protocol.exchange_code(discover(settings.RL_OIDC_ISSUER), payload)

    def verify_token(self, token: str, **given: object) -> dict[str, Any]:
        claims = protocol.verified_claims(discover(settings.RL_OIDC_ISSUER), token, ("sub", "exp"))
        if claims.get("nonce") != given.get("nonce"):
            raise PlainError("The provider's token belongs to another sign-in. Try again.")
        return claims

    def get_userinfo(self, access_token: str, id_token: str, payload: dict[str, Any]) -> dict[str, Any]:
        """A provider may give the address in the ID token alone, and need have no userinfo endpoint."""
        if not self.OIDC_OP_USER_ENDPOINT:
            return payload
        claims = protocol.read_userinfo(discover(settings.RL_OIDC_ISSUER), access_token)
        if claims.get("sub") != payload["sub"]:
            raise PlainError("The provider's token and its userinfo name different people.")
        # That one address is verified says nothing of another.
        return payload | claims if claims.get("email", payload.get("email")) == payload.get("email") else claims

    def get_or_create_user(self, access_token: str, id_token: str, payload: dict[str, Any]) -> User:
        """It never creates one."""
        claims = self.get_userinfo(access_token, id_token, payload)
        if not self.verify_claims(claims):
            raise PlainError(_why_unverified(claims))
        match list(self.filter_users_by_claims(claims)[:2]):
            case [user]:
                return user
            case []:
                raise PlainError("Your account is deactivated." if _accounts(claims).exists() else _NO_ACCOUNT)
        raise PlainError("Several accounts have your e-mail address. An admin must leave it on only one.")

    def verify_claims(self, claims: dict[str, Any]) -> bool:
        verified = claims.get("email_verified", settings.RL_OIDC_TRUST_EMAIL) in (True, "true")
        return verified and bool(claims.get("email"))

    def filter_users_by_claims(self, claims: dict[str, Any]) -> QuerySet[User]:
        return _accounts(claims).filter(is_active=True)


def _accounts(claims: dict[str, Any]) -> QuerySet[User]:
    address = str(claims["email"])
    # Beyond ASCII, folding case makes different addresses equal.
    return User.objects.filter(agent=None, **{"email__iexact" if address.isascii() else "email": address})


def _why_unverified(claims: dict[str, Any]) -> str:
    if not claims.get("email"):
        return "The provider gave no e-mail address for you, and Redline finds your account by it."
    if "email_verified" not in claims:
        return (
            "The provider does not say whether your e-mail address is verified. An admin can set RL_OIDC_TRUST_EMAIL."
        )
    return "The provider has not verified your e-mail address. Verify it there first."


class Backend(ModelBackend):
    """Django makes a backend for every request, and only a callback needs the provider."""

    def authenticate(self, request: HttpRequest | None, *_: Any, **given: Any) -> User | None:
        """A failed callback raises its cause, as a `PlainError`."""
        if "nonce" not in given:
            return None
        discover.cache_clear()  # an admin may have mended something at the provider
        user: User | None = Provider().authenticate(request, **given)
        return user


class _Start(views.OIDCAuthenticationRequestView):  # type: ignore[misc]
    get_settings = staticmethod(_setting)


class _Callback(views.OIDCAuthenticationCallbackView):  # type: ignore[misc]
    def get(self, request: HttpRequest) -> HttpResponse:
        if error := request.GET.get("error"):
            return _back_to_sign_in(request, protocol.cause_of_error(error))
        try:
            response: HttpResponse = super().get(request)
        except PlainError as cause:
            return _back_to_sign_in(request, str(cause))
        except SuspiciousOperation:  # the session does not know the state
            return self.login_failure()
        return response

    def login_success(self) -> HttpResponse:
        with transaction.atomic():
            audit(Actor(self.user), "account.signed_in", provider=settings.RL_OIDC_ISSUER)
        response: HttpResponse = super().login_success()
        return response

    def login_failure(self) -> HttpResponse:
        return _back_to_sign_in(
            self.request, "This sign-in was already used, or was begun in another browser. Try again."
        )


def start(request: HttpRequest) -> HttpResponse:
    try:
        response: HttpResponse = _Start.as_view()(request)
    except PlainError as error:
        return _back_to_sign_in(request, str(error))
    return response


def _back_to_sign_in(request: HttpRequest, cause: str) -> HttpResponse:
    logger.warning("Single sign-on failed.", extra={"fields": {"cause": cause}})
    messages.error(request, f"{_FAILED} {cause}")
    return redirect(settings.LOGIN_URL)


urlpatterns = [
    path("start/", start, name="oidc_authentication_init"),
    path("callback/", _Callback.as_view(), name="oidc_authentication_callback"),
]

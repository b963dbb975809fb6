"""What is asked of an OpenID Connect provider, and what its answers must hold. Each failure names its cause."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import httpx
import jwt
from django.conf import settings

from gates.common.network import why_unreachable
from gates.errors import PlainError

# How far the provider's clock may be from ours.
CLOCK_SKEW_SECONDS = 300
OUT_OF_REACH = "The sign-in provider cannot be reached. Try again shortly."
_AUTH_METHODS = "token_endpoint_auth_methods_supported"
_BASIC, _POST = "client_secret_basic", "client_secret_post"
_REQUIRED = ("issuer", "authorization_endpoint", "token_endpoint", "jwks_uri")

_CLIENT_REFUSED = (
    "The provider refused Redline's client. An admin must check RL_OIDC_CLIENT_ID and RL_OIDC_CLIENT_SECRET."
)
# By the standards' error codes. Their descriptions are never shown: anyone can put one in a link.
_ERRORS = {
    "access_denied": "The provider denied the sign-in: it was cancelled, or you are not allowed to use Redline there.",
    "invalid_client": _CLIENT_REFUSED,
    "unauthorized_client": f"{_CLIENT_REFUSED} The client must also be allowed the authorization code flow.",
    "invalid_grant": "The provider did not accept its own sign-in code, which may have expired. Try again.",
    "invalid_scope": "The provider does not give Redline's client the scopes `openid` and `email`.",
    "invalid_request": "The provider found Redline's request invalid. Its own log may say why.",
    "server_error": "The provider has a fault. Try again shortly.",
    "temporarily_unavailable": "The provider is busy. Try again shortly.",
}
_CLOCK = f"Its clock and this server's may be over {CLOCK_SKEW_SECONDS // 60} minutes apart."
_TOKEN_FAULTS: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: f"The provider's token has expired. {_CLOCK}",
    jwt.ImmatureSignatureError: f"The provider's token is dated in the future. {_CLOCK}",
    jwt.InvalidAudienceError: "The provider's token is for another client than RL_OIDC_CLIENT_ID.",
    jwt.InvalidIssuerError: "The provider's token is from another issuer than RL_OIDC_ISSUER.",
    jwt.InvalidAlgorithmError: "The provider's token is not signed with RS256. An admin must set that at the provider.",
}


def cause_of_error(code: object) -> str:
    return _ERRORS.get(str(code), "The provider refused the sign-in. Its own log may say why.")


def read_metadata(issuer: str) -> dict[str, str]:
    """A list is given as its words, with spaces between."""
    reply = _ask("GET", f"{issuer.rstrip('/')}/.well-known/openid-configuration")
    document = _document(reply)
    if not reply.is_success or "issuer" not in document:
        raise PlainError(f"No provider describes itself at RL_OIDC_ISSUER (HTTP {reply.status_code}).")
    if missing := [key for key in _REQUIRED if not document.get(key)]:
        raise PlainError(f"The sign-in provider's metadata has no {missing[0]}.")
    found = {key: str(document.get(key) or "") for key in (*_REQUIRED, "userinfo_endpoint")}
    if found["issuer"].rstrip("/") != issuer.rstrip("/"):
        raise PlainError("The sign-in provider gives another issuer than RL_OIDC_ISSUER.")
    methods = document.get(_AUTH_METHODS)
    return found | {_AUTH_METHODS: " ".join(map(str, methods)) if isinstance(methods, list) else ""}


def exchange_code(metadata: Mapping[str, str], form: Mapping[str, str]) -> dict[str, Any]:
    """Basic first, the standard's default. Metadata cannot say which method this one client was registered with."""
    offered = metadata[_AUTH_METHODS].split()
    methods = [method for method in (_BASIC, _POST) if method in offered or not offered]
    if not methods:
        raise PlainError(f"The provider takes neither {_BASIC} nor {_POST}, and Redline has no other way to log in.")
    errors = []
    for method in methods:
        data, auth = dict(form), None
        if method == _BASIC:
            # RFC 6749, 2.3.1 has both encoded first, which the library's own Basic leaves out.
            auth = (quote(data.pop("client_id"), safe=""), quote(data.pop("client_secret"), safe=""))
        reply = _ask("POST", metadata["token_endpoint"], data=data, auth=auth)
        document = _document(reply)
        if reply.is_success and "error" not in document:
            if not isinstance(document.get("id_token"), str):
                raise PlainError("The provider sent no ID token. Redline's client needs the scope `openid` there.")
            return document
        error = document.get("error") or ("invalid_client" if reply.status_code == 401 else None)
        if error == "invalid_grant":
            raise PlainError(cause_of_error(error))
        errors.append(error)
    raise PlainError(cause_of_error("invalid_client" if "invalid_client" in errors else errors[0]))


def verified_claims(metadata: Mapping[str, str], token: str, required: tuple[str, ...]) -> dict[str, Any]:
    """The library allows no clock skew, and does not check whom a token is from or for."""
    try:
        header = jwt.get_unverified_header(token)
        if header.get("alg") != settings.OIDC_RP_SIGN_ALGO:
            raise jwt.InvalidAlgorithmError
        for key in _keys(metadata, header.get("kid")):
            with suppress(jwt.InvalidSignatureError):
                return jwt.decode(
                    token,
                    key,
                    algorithms=[settings.OIDC_RP_SIGN_ALGO],
                    audience=settings.OIDC_RP_CLIENT_ID,
                    issuer=metadata["issuer"],
                    leeway=CLOCK_SKEW_SECONDS,
                    options={"require": list(required)},
                )
    except jwt.MissingRequiredClaimError as error:
        raise PlainError(f"The provider's token lacks the claim `{error.claim}`.") from None
    except jwt.PyJWTError as error:
        raise PlainError(_TOKEN_FAULTS.get(type(error), "The provider's token cannot be read.")) from None
    raise PlainError("The provider's token is not signed with any key that the provider publishes.")


def read_userinfo(metadata: Mapping[str, str], access_token: str) -> dict[str, Any]:
    headers = {"Authorization": f"Bearer {access_token}"}
    reply = _ask("GET", metadata["userinfo_endpoint"], headers=headers, follow_redirects=True)
    if reply.is_success and reply.headers.get("Content-Type", "").lower().startswith("application/jwt"):
        return verified_claims(metadata, reply.text, ("sub",))
    if not reply.is_success or not (claims := _document(reply)):
        raise PlainError(f"The provider would not say who you are (HTTP {reply.status_code} from its userinfo).")
    return claims


def _keys(metadata: Mapping[str, str], name: object) -> list[jwt.PyJWK]:
    """A token need not name its key."""
    reply = _ask("GET", metadata["jwks_uri"], follow_redirects=True)
    try:
        keys = jwt.PyJWKSet.from_dict(_document(reply)).keys
    except jwt.PyJWTError:
        raise PlainError(f"The provider's signing keys cannot be read (HTTP {reply.status_code}).") from None
    signing = (key for key in keys if key.algorithm_name == settings.OIDC_RP_SIGN_ALGO and key.public_key_use != "enc")
    return [key for key in signing if name in (None, key.key_id)]


def _ask(method: str, url: str, **request: Any) -> httpx.Response:
    try:
        reply = httpx.request(method, url, timeout=settings.OIDC_TIMEOUT, **request)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise PlainError(f"The sign-in provider cannot be reached: {why_unreachable(error)}.") from None
    if reply.is_server_error or reply.status_code == 429:
        raise PlainError(f"{OUT_OF_REACH} It answered {reply.status_code}.")
    return reply


def _document(reply: httpx.Response) -> dict[str, Any]:
    try:
        document = reply.json()
    except ValueError:
        return {}
    return document if isinstance(document, dict) else {}

"""API tokens. The secret is shown once, and only its digest is kept."""

import hashlib
import secrets
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta

from django.contrib.auth.models import User
from django.db import DatabaseError, transaction
from django.utils import timezone

from changesets.access.actor import Actor
from changesets.access.lookup import find_environment, find_user
from changesets.access.rights import FOR_PEOPLE, is_site_admin, require_site_admin, roles_of
from changesets.errors import Invalid, NotFound
from changesets.models import Role, Token, TokenScope
from changesets.storage.text import checked_line, storable
from changesets.storage.writing import audit, changed

DEFAULT_SCOPES = (
    TokenScope.READ,
    TokenScope.PROPOSE,
    TokenScope.SUBMIT,
    TokenScope.REVIEW,
    TokenScope.APPLY,
    TokenScope.SYNC,
)
_USE_NOTED_EVERY = timedelta(minutes=5)


def issue_token(
    actor: Actor,
    username: str,
    name: str,
    scopes: Iterable[str] | None = None,
    expires_at: datetime | None = None,
    environment: str | None = None,
) -> tuple[Token, str]:
    """The token and its secret. Anyone may make their own in the browser; any other takes an admin of the server."""
    if actor.token or actor.user is None or actor.user.username != username:
        require_site_admin(actor)
    owner = Actor(find_user(username))
    if not owner.account.is_active:
        raise Invalid("That account is not active, so it can have no token.", "username")
    possible = [scope for scope in TokenScope if not (owner.is_agent and scope in FOR_PEOPLE)]
    wanted = {TokenScope.READ, *(set(DEFAULT_SCOPES) & set(possible) if scopes is None else scopes)}
    if not wanted <= set(possible):
        raise Invalid(f"This account's tokens can have the scopes {', '.join(possible)}.", "scopes")
    only = find_environment(actor, environment) if environment else None
    # The server cannot check compiled SQL, so whoever uploads it is trusted.
    if TokenScope.UPLOAD in wanted and not (is_site_admin(actor) or (only and roles_of(actor)[only.pk] == Role.ADMIN)):
        raise Invalid("Only an admin can give the upload scope, for their own environment.", "scopes")
    if expires_at and expires_at <= timezone.now():
        raise Invalid("That time has passed.", "expires_at")
    secret = f"rl_{secrets.token_urlsafe(32)}"
    with transaction.atomic():
        token = Token.objects.create(
            user=owner.account,
            name=checked_line(name, "name", 100),
            digest=_digest(secret),
            prefix=secret[:9],
            scopes=[scope for scope in TokenScope.values if scope in wanted],
            expires_at=expires_at,
            environment=only,
        )
        _audit(actor, "token.issued", token)
    return token, secret


def revoke_token(actor: Actor, token_id: int) -> Token:
    token = Token.objects.filter(pk=token_id).first()
    if token is None or not (token.user == actor.user or is_site_admin(actor)):
        raise NotFound("There is no such token.")
    if token.user != actor.user or actor.token not in (None, token):
        require_site_admin(actor)
    with transaction.atomic():
        if token.revoked_at is None:
            _revoke(actor, token)
    return token


def revoke_all(actor: Actor, user: User) -> list[str]:
    """Inside the transaction of an action that has checked who asks. Returns the tokens' names."""
    live = [token for token in user.tokens.order_by("pk") if token.is_live]
    for token in live:
        _revoke(actor, token)
    return [token.name for token in live]


def authenticate_token(secret: str) -> Actor | None:
    token = Token.objects.select_related("user").filter(digest=_digest(secret)).first()
    if token is None or not token.is_live or not token.user.is_active:
        return None
    if token.used_at is None or timezone.now() - token.used_at > _USE_NOTED_EVERY:
        # Reading must go on when nothing can be written, as on a full disk.
        with suppress(DatabaseError):
            Token.objects.filter(pk=token.pk).update(used_at=timezone.now())
    return Actor(token.user, token)


def _digest(secret: str) -> str:
    return hashlib.sha256(storable(secret).encode()).hexdigest()


def _revoke(actor: Actor, token: Token) -> None:
    was = "live" if token.is_live else "expired"
    token.revoked_at = timezone.now()
    token.save(update_fields=["revoked_at"])
    _audit(actor, "token.revoked", token, changes=changed({"state": was}, {"state": "revoked"}))


def _audit(actor: Actor, action: str, token: Token, **more: object) -> None:
    facts = {"account": token.user.username, "name": token.name, "prefix": token.prefix, "scopes": token.scopes}
    expires_at = token.expires_at and token.expires_at.isoformat()
    audit(actor, action, token.environment, expires_at=expires_at, **facts, **more)

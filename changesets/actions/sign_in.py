"""Signing in by password, throttled for each account and each address."""

from datetime import timedelta

from django.contrib.auth import SESSION_KEY, authenticate
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from changesets.access.actor import Actor
from changesets.access.lookup import folded, named
from changesets.errors import Refused
from changesets.models import SignInFailure
from changesets.storage.text import storable
from changesets.storage.writing import audit

WINDOW = timedelta(minutes=15)
# From one address, so that a stranger cannot lock a person out with a few tries.
TRIES_FOR_ACCOUNT_AT_ADDRESS = 5
TRIES_FOR_ACCOUNT = 50
TRIES_FOR_ADDRESS = 100


class Throttled(Refused):
    pass


def sign_in(username: str, password: str, address: str) -> User:
    """The account, to hand to Django's `login`. `address` is the client's. The name's case does not matter."""
    username = storable(username).strip()
    found = named(User.objects.all(), "username", username)
    # Of two accounts that differ only by case, each has its own count, and takes its exact name.
    username = found[0].username if len(found) == 1 else folded(username)
    account, origin = _key(username), _key(address)
    # Counted before the password is looked at, so that tries made at once cannot all slip under the limit.
    attempt = SignInFailure.objects.create(account=account, address=origin)
    recent = SignInFailure.objects.filter(at__gt=timezone.now() - WINDOW)
    if (
        recent.filter(account=account, address=origin).count() > TRIES_FOR_ACCOUNT_AT_ADDRESS
        or recent.filter(account=account).count() > TRIES_FOR_ACCOUNT
        or recent.filter(address=origin).count() > TRIES_FOR_ADDRESS
    ):
        attempt.delete()
        raise Throttled("Too many failed sign-ins. Try again in 15 minutes.")
    user = authenticate(username=username if len(found) == 1 else "", password=storable(password))
    if not isinstance(user, User) or Actor(user).is_agent:
        raise Refused("That name and password do not match.")
    with transaction.atomic():
        recent.filter(account=account, address=origin).delete()
        audit(Actor(user), "account.signed_in")
    return user


def lift_lock_out(user: User) -> int:
    """Returns how many failed sign-ins counted against the account."""
    return SignInFailure.objects.filter(account=_key(user.username), at__gt=timezone.now() - WINDOW).delete()[0]


def end_sessions(user: User) -> int:
    """Returns how many there were."""
    live = Session.objects.filter(expire_date__gt=timezone.now())
    own = [each.pk for each in live.iterator() if each.get_decoded().get(SESSION_KEY) == str(user.pk)]
    return Session.objects.filter(pk__in=own).delete()[0]


def _key(text: str) -> str:
    return salted_hmac("sign-in", text, algorithm="sha256").hexdigest()

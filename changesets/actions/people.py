"""Accounts and groups. An account is never deleted: change sets and audit events name it."""

from collections.abc import Iterable

from django.contrib.auth.models import Group, User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from changesets.actions.environments import ADMINS
from changesets.actor import OPERATOR, Actor
from changesets.errors import Forbidden, Invalid, Refused
from changesets.lookup import find_group, find_user
from changesets.models import Agent
from changesets.rights import require_site_admin
from changesets.text import checked_line, storable
from changesets.writing import audit, locked_everywhere


def create_first_admin(username: str, password: str, email: str = "") -> User:
    with transaction.atomic():
        # Two first requests meet on this row.
        Group.objects.select_for_update().get(pk=Group.objects.get_or_create(name=ADMINS)[0].pk)
        if User.objects.exists():
            raise Forbidden("This server already has an account. Sign in instead.")
        if not password:
            raise Invalid("The password cannot be empty.", "password")
        return add_user(OPERATOR, username, password=password, email=email, is_admin=True)


def add_user(
    actor: Actor,
    username: str,
    *,
    password: str | None = None,
    email: str = "",
    is_agent: bool = False,
    is_admin: bool = False,
    groups: Iterable[str] = (),
) -> User:
    """`is_admin` is for the whole server, and joins the group `admins`. With no password, it cannot sign in by one."""
    require_site_admin(actor)
    if is_agent and (is_admin or password):
        raise Invalid("An agent has no password and is no admin: it works by token.", "is_agent")
    user = User(username=checked_line(username, "username", 150), email=email.strip(), is_superuser=is_admin)
    _set_password(user, password)
    _validate(user)
    if User.objects.filter(username__iexact=user.username).exists():
        raise _taken("an account", "username")
    try:
        with transaction.atomic():
            user.save()
            joined = [find_group(name) for name in groups]
            user.groups.set(joined + ([Group.objects.get_or_create(name=ADMINS)[0]] if is_admin else []))
            if is_agent:
                Agent.objects.create(user=user)
            audit(actor, "account.added", **_facts(user))
    except IntegrityError:
        raise _taken("an account", "username") from None
    return user


def update_user(
    actor: Actor,
    username: str,
    *,
    email: str | None = None,
    is_active: bool | None = None,
    is_admin: bool | None = None,
    groups: Iterable[str] | None = None,
) -> User:
    """None leaves a setting alone. An account that is not active has no role, no grant and no working token."""
    require_site_admin(actor)
    with locked_everywhere():
        user = find_user(username)
        was_admin = user.is_active and user.is_superuser
        user.email = user.email if email is None else email.strip()
        user.is_active = user.is_active if is_active is None else is_active
        user.is_superuser = user.is_superuser if is_admin is None else is_admin
        if user.is_superuser and Actor(user).is_agent:
            raise Invalid("An agent is no admin.", "is_admin")
        _validate(user)
        user.save()
        if was_admin and not User.objects.filter(is_active=True, is_superuser=True).exists():
            raise Refused("That would leave the server with no admin.")
        if groups is not None:
            user.groups.set([find_group(name) for name in groups])
        audit(actor, "account.updated", **_facts(user))
    return user


def set_password(actor: Actor, username: str, password: str, current: str | None = None) -> User:
    """An admin sets anyone's. Others set their own, in the browser, and must give the current one."""
    if actor.user and actor.user.username == username and not actor.token and current is not None:
        if not actor.user.check_password(storable(current)):
            raise Invalid("That is not your current password.", "current")
    else:
        require_site_admin(actor)
    user = find_user(username)
    if Actor(user).is_agent:
        raise Invalid("An agent has no password: it works by token.", "password")
    if not password:
        raise Invalid("The password cannot be empty.", "password")
    _set_password(user, password)
    with transaction.atomic():
        user.save(update_fields=["password"])
        audit(actor, "account.password_set", account=username)
    return user


def add_group(actor: Actor, name: str) -> Group:
    require_site_admin(actor)
    name = checked_line(name, "name", 150)
    try:
        with locked_everywhere():
            # `meta.owner` finds a group whatever its case.
            if Group.objects.filter(name__iexact=name).exists():
                raise _taken("a group", "name")
            audit(actor, "group.added", group=name)
            return Group.objects.create(name=name)
    except IntegrityError:
        raise _taken("a group", "name") from None


def remove_group(actor: Actor, name: str) -> None:
    """With its roles and grants."""
    require_site_admin(actor)
    with locked_everywhere():
        find_group(name).delete()
        audit(actor, "group.removed", group=name)


def set_member(actor: Actor, group: str, username: str, is_member: bool = True) -> None:
    require_site_admin(actor)
    with locked_everywhere():
        groups = find_user(username).groups
        (groups.add if is_member else groups.remove)(find_group(group))
        audit(actor, "group.joined" if is_member else "group.left", group=group, account=username)


def _set_password(user: User, password: str | None) -> None:
    if password:
        try:
            validate_password(storable(password), user)
        except ValidationError as error:
            raise Invalid(error.messages[0], "password") from None
    user.set_password(storable(password) if password else None)


def _validate(user: User) -> None:
    user.email = storable(user.email)
    try:
        user.clean_fields(exclude=["password"])
    except ValidationError as error:
        field, messages = next(iter(error.message_dict.items()))
        raise Invalid(messages[0], field) from None


def _facts(user: User) -> dict[str, object]:
    return {
        "account": user.username,
        "email": user.email,
        "active": user.is_active,
        "admin": user.is_superuser,
        "agent": Actor(user).is_agent,
        "groups": sorted(group.name for group in user.groups.all()),
    }


def _taken(what: str, field: str) -> Invalid:
    return Invalid(f"There is already {what} of that name.", field)

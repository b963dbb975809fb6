"""Accounts and groups. An account is never deleted: change sets and audit events name it."""

import re
from collections.abc import Iterable

from django.contrib.auth.models import Group, User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from changesets.access.actor import OPERATOR, Actor
from changesets.access.lookup import find_group, find_user, named
from changesets.access.rights import require_site_admin
from changesets.actions.environments import ADMINS
from changesets.actions.sign_in import end_sessions, lift_lock_out
from changesets.actions.tokens import revoke_all
from changesets.errors import Forbidden, Invalid, Refused
from changesets.models import Agent, ChangeSet, GitHost, HostLogin
from changesets.queries.groups import holdings
from changesets.review.life_cycle import count_approvals
from changesets.storage.text import checked_line, storable
from changesets.storage.writing import audit, changed, locked_everywhere

# GitHub's apps are named as in dependabot[bot].
_HOST_LOGIN = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,240}(\[bot\])?")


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
    host_login: str = "",
) -> User:
    """`is_admin` is for the whole server, and joins the group `admins`. With no password, it cannot sign in by one."""
    require_site_admin(actor)
    if is_agent and (is_admin or password):
        raise Invalid("An agent has no password and is no admin: it works by token.", "is_agent")
    user = User(username=checked_line(username, "username", 150), email=email.strip(), is_superuser=is_admin)
    _set_password(user, password)
    _validate(user)
    try:
        with locked_everywhere() if host_login else transaction.atomic():
            if named(User.objects.all(), "username", user.username):
                raise _taken("an account", "username")
            user.save()
            joined = [find_group(name) for name in groups]
            user.groups.set(joined + ([Group.objects.get_or_create(name=ADMINS)[0]] if is_admin else []))
            if is_agent:
                Agent.objects.create(user=user)
            _set_host_login(user, host_login)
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
    host_login: str | None = None,
) -> User:
    """None leaves a setting alone. An admin who is made or unmade joins or leaves the group `admins`.

    An account that is not active has no role and no grant, and its sessions and tokens end for good.
    """
    require_site_admin(actor)
    with locked_everywhere():
        user = find_user(username)
        before, was_admin = _facts(user), user.is_active and user.is_superuser
        user.email = user.email if email is None else email.strip()
        user.is_active = user.is_active if is_active is None else is_active
        user.is_superuser = user.is_superuser if is_admin is None else is_admin
        if user.is_superuser and Actor(user).is_agent:
            raise Invalid("An agent is no admin.", "is_admin")
        _validate(user)
        user.save()
        if was_admin and not User.objects.filter(is_active=True, is_superuser=True).exists():
            raise Refused("That would leave the server with no admin.")
        if host_login is not None:
            _set_host_login(user, host_login)
        if groups is not None:
            user.groups.set([find_group(name) for name in groups])
        if user.is_superuser and not before["admin"]:
            user.groups.add(Group.objects.get_or_create(name=ADMINS)[0])
        elif before["admin"] and not user.is_superuser:
            user.groups.remove(*Group.objects.filter(name=ADMINS))
        removed = {}
        # In both directions: a sign-in may have been under way, and earlier releases ended nothing.
        if user.is_active != before["active"]:
            removed = {"removed": {"tokens": revoke_all(actor, user), "sessions": end_sessions(user)}}
            lift_lock_out(user)
        if changes := changed(before, _facts(user)):
            audit(actor, "account.updated", **_facts(user), changes=changes, **removed)
    return user


def set_password(actor: Actor, username: str, password: str, current: str | None = None) -> User:
    """An admin sets anyone's. Others set their own, in the browser, and must give the current one.

    It ends a lock-out, which guarded the old password.
    """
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
    before = {"password": "old" if user.has_usable_password() else None}
    _set_password(user, password)
    with transaction.atomic():
        user.save(update_fields=["password"])
        changes, removed = changed(before, {"password": "new"}), {"failed_sign_ins": lift_lock_out(user)}
        audit(actor, "account.password_set", account=user.username, changes=changes, removed=removed)
    return user


def add_group(actor: Actor, name: str) -> Group:
    require_site_admin(actor)
    name = checked_line(name, "name", 150)
    try:
        with locked_everywhere():
            # `meta.owner` finds a group whatever its case.
            if named(Group.objects.all(), "name", name):
                raise _taken("a group", "name")
            audit(actor, "group.added", group=name)
            return Group.objects.create(name=name)
    except IntegrityError:
        raise _taken("a group", "name") from None


def remove_group(actor: Actor, name: str) -> list[ChangeSet]:
    """With its roles and grants. Returns the change sets that waited for a member's approval, as they are now."""
    require_site_admin(actor)
    with locked_everywhere():
        name = find_group(name).name
        held = holdings(actor)[name]
        hosts = GitHost.objects.in_use().filter(comment_group=held.group)
        shown_in = sorted(hosts.values_list("environment__name", flat=True))
        held.group.delete()
        reason = f"The group {name} was removed, so no member of it has to approve any more."
        for change_set in held.waiting:
            count_approvals(change_set)
            audit(actor, "change_set.approvals_recounted", change_set, state=change_set.state, reason=reason)
        removed = {"members": held.members, "roles": held.roles, "grants": held.grants}
        removed["owner_approval_of"] = [change_set.pk for change_set in held.waiting]
        if shown_in:
            removed["comment_view_in"] = shown_in
        approved = [change_set.pk for change_set in held.waiting if change_set.state == ChangeSet.State.APPROVED]
        audit(actor, "group.removed", group=name, removed=removed, now_approved=approved)
    return held.waiting


def set_member(actor: Actor, group: str, username: str, is_member: bool = True) -> None:
    require_site_admin(actor)
    with locked_everywhere():
        user, found = find_user(username), find_group(group)
        before = _facts(user)
        (user.groups.add if is_member else user.groups.remove)(found)
        if changes := changed(before, _facts(user)):
            action = "group.joined" if is_member else "group.left"
            audit(actor, action, group=found.name, account=user.username, changes=changes)


def _set_password(user: User, password: str | None) -> None:
    if password:
        try:
            validate_password(storable(password), user)
        except ValidationError as error:
            raise Invalid(error.messages[0], "password") from None
    user.set_password(storable(password) if password else None)


def _set_host_login(user: User, login: str) -> None:
    """Empty takes it away."""
    login = login.strip().removeprefix("@")
    if login and not _HOST_LOGIN.fullmatch(login):
        raise Invalid("A login is the name in the address of a profile on the git host, such as ann-g.", "host_login")
    HostLogin.objects.filter(user=user).delete()
    if taken := HostLogin.objects.filter(login=login.lower()).first():
        raise Invalid(f"The account {taken.user.username} has that login already.", "host_login")
    if login:
        HostLogin.objects.create(user_id=user.pk, login=login.lower())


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
        "host_login": HostLogin.objects.filter(user=user).values_list("login", flat=True).first(),
    }


def _taken(what: str, field: str) -> Invalid:
    return Invalid(f"There is already {what} of that name.", field)

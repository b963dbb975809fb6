"""`rl admin user` and `rl admin group`."""

import secrets
import sys
from typing import TYPE_CHECKING, Any

import click

from console.cli.admin.common import Row, Said, listed, on_server
from console.cli.output import progress
from gates.errors import PlainError

if TYPE_CHECKING:
    from django.contrib.auth.models import User

_from_stdin = click.option("--password-stdin", is_flag=True, help="Read the password, rather than make one up.")
_HOST_LOGIN = "Their name on the git host. Pull requests by it become this account's change sets."


@click.group()
def user() -> None:
    """Accounts. One is never deleted, since the audit log names it: make it inactive."""


@user.command(name="add")
@click.argument("name")
@click.option("--email", default="", help="For notices, and for single sign-on.")
@click.option("--admin", "is_admin", is_flag=True, help="An admin of the whole server.")
@click.option("--agent", "is_agent", is_flag=True, help="No person: it works by token, and cannot submit or approve.")
@click.option("--group", "groups", multiple=True, help="A group to join. May be repeated.")
@click.option("--host-login", default="", help=_HOST_LOGIN)
@click.option("--no-password", is_flag=True, help="For single sign-on or tokens alone.")
@_from_stdin
@on_server()
def add_user(name: str, no_password: bool, password_stdin: bool, **account: Any) -> Said:
    """Add an account. A password that is made up is shown once."""
    from changesets.access.actor import OPERATOR
    from changesets.actions import people

    if no_password and password_stdin:
        raise PlainError("Give --no-password or --password-stdin, not both.")
    made_up = None if no_password or password_stdin or account["is_agent"] else secrets.token_urlsafe(12)
    made = people.add_user(OPERATOR, name, password=_read_password() if password_stdin else made_up, **account)
    return Said(_row(made) | {"password": made_up}, f"Added the account {made.username}.", *_shown(made_up))


@user.command(name="set")
@click.argument("name")
@click.option("--email")
@click.option("--host-login", help=f"{_HOST_LOGIN} '' clears it.")
@click.option("--admin/--no-admin", "is_admin", default=None, help="It joins or leaves the group admins too.")
@click.option("--active/--inactive", "is_active", default=None, help="Inactive, it loses its sessions and tokens.")
@on_server()
def update_user(name: str, **account: Any) -> Said:
    """Change an account."""
    from changesets.access.actor import OPERATOR
    from changesets.access.lookup import find_user
    from changesets.actions import people
    from changesets.queries.admin import side_effects

    before, saved = find_user(name), people.update_user(OPERATOR, name, **account)
    return Said(_row(saved), f"Saved the account {saved.username}.", *side_effects(before, saved))


@user.command()
@click.argument("name")
@_from_stdin
@on_server()
def password(name: str, password_stdin: bool) -> Said:
    """Give an account a new password, which signs it out everywhere and ends a lock-out."""
    from changesets.access.actor import OPERATOR
    from changesets.actions import people

    made_up = None if password_stdin else secrets.token_urlsafe(12)
    name = people.set_password(OPERATOR, name, made_up or _read_password()).username
    return Said({"name": name, "password": made_up}, f"Set the password of {name}.", *_shown(made_up))


@user.command(name="list")
@on_server()
def list_users() -> Said:
    """List the accounts."""
    from changesets.access.actor import OPERATOR
    from changesets.queries.admin import people

    return listed(
        "users",
        [*map(_row, people(OPERATOR))],
        "name",
        "email",
        "active",
        "admin",
        "agent",
        "groups",
        "roles",
        "host_login",
    )


@click.group()
def group() -> None:
    """Groups, which hold grants and may hold roles."""


@group.command(name="add")
@click.argument("name")
@on_server()
def add_group(name: str) -> Said:
    """Add a group."""
    from changesets.access.actor import OPERATOR
    from changesets.actions import people

    made = people.add_group(OPERATOR, name)
    return Said({"name": made.name}, f"Added the group {made.name}.")


@group.command(name="remove")
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask on a terminal, though change sets wait for the group.")
@on_server()
def remove_group(name: str, yes: bool = False) -> Said:
    """Remove a group, with its roles and grants. What waits for its approval as an owner then waits no longer."""
    from changesets.access.actor import OPERATOR
    from changesets.access.lookup import find_group
    from changesets.actions import people
    from changesets.queries.groups import after_removal, before_removal, holdings

    name = find_group(name).name
    if warning := before_removal(holdings(OPERATOR)[name]):
        progress(warning)
        if not yes and sys.stdin.isatty() and not click.confirm("Remove it?", err=True):
            raise PlainError("The group is kept.")
    waited = people.remove_group(OPERATOR, name)
    document = {"removed": name, "waited": [{"id": each.pk, "state": each.state} for each in waited]}
    return Said(document, f"Removed the group {name}.", *filter(None, [after_removal(waited)]))


@group.command()
@click.argument("name", metavar="GROUP")
@click.argument("account", metavar="USER")
@on_server()
def join(name: str, account: str) -> Said:
    """Put an account in a group."""
    return _set_member(name, account, True)


@group.command()
@click.argument("name", metavar="GROUP")
@click.argument("account", metavar="USER")
@on_server()
def leave(name: str, account: str) -> Said:
    """Take an account out of a group."""
    return _set_member(name, account, False)


@group.command(name="list")
@on_server()
def list_groups() -> Said:
    """List the groups and their members."""
    from changesets.access.actor import OPERATOR
    from changesets.queries.admin import groups

    rows = [{"name": g.name, "members": sorted(u.username for u in g.user_set.all())} for g in groups(OPERATOR)]
    return listed("groups", rows, "name", "members")


def _set_member(name: str, account: str, is_member: bool) -> Said:
    from changesets.access.actor import OPERATOR
    from changesets.actions import people

    people.set_member(OPERATOR, name, account, is_member)
    sentence = f"{account} is {'in' if is_member else 'not in'} the group {name}."
    return Said({"group": name, "user": account, "member": is_member}, sentence)


def _read_password() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    if not (line := sys.stdin.readline().rstrip("\r\n")):
        raise PlainError("Standard input held no password.")
    return line


def _shown(password: str | None) -> list[str]:
    return [f"Password: {password}"] if password else []


def _row(account: "User") -> Row:
    from changesets.queries.admin import roles_held

    roles = [f"{m.role} in {m.environment}{f' through {m.group}' if m.group else ''}" for m in roles_held(account)]
    return {
        "name": account.username,
        "email": account.email,
        "active": account.is_active,
        "admin": account.is_superuser,
        "agent": hasattr(account, "agent"),
        "groups": sorted(each.name for each in account.groups.all()),
        "roles": roles,
        "host_login": str(account.host_login) if hasattr(account, "host_login") else None,
    }

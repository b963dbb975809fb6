"""`rl admin role` and `rl admin grant`."""

import click

from console.cli.admin.common import Said, environment_option, listed, on_server

_user = click.option("--user", default="", help="The account that holds it.")
_group = click.option("--group", default="", help="Or the group.")


@click.group()
def role() -> None:
    """Roles in an environment. Each may do all that the one before it may: author, reviewer, admin."""


@role.command(name="set")
@click.argument("name", metavar="ROLE", type=click.Choice(["author", "reviewer", "admin"]))
@_user
@_group
@environment_option
@on_server()
def set_role(name: str, user: str, group: str, environment: str) -> Said:
    """Give an account or a group the role author, reviewer or admin."""
    return _set_role(environment, name, user, group)


@role.command(name="remove")
@_user
@_group
@environment_option
@on_server()
def remove_role(user: str, group: str, environment: str) -> Said:
    """Take an account's or a group's own role away."""
    return _set_role(environment, None, user, group)


@role.command(name="list")
@environment_option
@on_server()
def list_roles(environment: str) -> Said:
    """List who holds a role. Admins of the whole server need none."""
    from changesets.access.actor import OPERATOR
    from changesets.queries.admin import environment_settings

    held = environment_settings(OPERATOR, environment).memberships
    rows = [{"role": m.role, "user": m.user and m.user.username, "group": m.group and m.group.name} for m in held]
    return listed("roles", rows, "role", "user", "group")


@click.group()
def grant() -> None:
    """The tables that a group may see. No grant, no table."""


@grant.command(name="add")
@click.argument("group")
@click.argument("patterns", metavar="PATTERN...", nargs=-1, required=True)
@environment_option
@on_server()
def add_grant(group: str, patterns: tuple[str, ...], environment: str) -> Said:
    """Let a group see the tables that match, such as 'raw.*'. Quote each pattern."""
    from django.db import transaction

    from changesets.access.actor import OPERATOR
    from changesets.actions import environments

    with transaction.atomic():
        added = [environments.add_grant(OPERATOR, environment, group, pattern).pattern for pattern in patterns]
    document = {"environment": environment, "group": group, "patterns": added}
    return Said(document, f"{group} may see {', '.join(added)} in {environment}.")


@grant.command(name="remove")
@click.argument("group")
@click.argument("pattern")
@environment_option
@on_server()
def remove_grant(group: str, pattern: str, environment: str) -> Said:
    """Revoke a grant. Results that rest on it go stale, and are run again."""
    from changesets.access.actor import OPERATOR
    from changesets.actions import environments

    environments.remove_grant(OPERATOR, environment, group, pattern)
    document = {"environment": environment, "group": group, "removed": pattern}
    return Said(document, f"Revoked {pattern} from {group} in {environment}.")


@grant.command(name="list")
@environment_option
@on_server()
def list_grants(environment: str) -> Said:
    """List the grants."""
    from changesets.access.actor import OPERATOR
    from changesets.queries.admin import environment_settings

    rows = [{"group": g.group.name, "pattern": g.pattern} for g in environment_settings(OPERATOR, environment).grants]
    return listed("grants", rows, "group", "pattern")


def _set_role(environment: str, name: str | None, user: str, group: str) -> Said:
    from changesets.access.actor import OPERATOR
    from changesets.actions import environments

    environments.set_role(OPERATOR, environment, name, user=user, group=group)
    document = {"environment": environment, "role": name, "user": user or None, "group": group or None}
    return Said(
        document, f"{user or group} has {f'the role {name}' if name else 'no role of its own'} in {environment}."
    )

"""`rl admin env`."""

from typing import TYPE_CHECKING, Any

import click

from console.cli.admin.common import Row, Said, listed, on_server

if TYPE_CHECKING:
    from changesets.models import Environment

_REPOSITORY = "A folder, an SSH address or an HTTPS URL."
_PLANE = "A plane file for the workers to run. Without one, the `rl plane` that announces itself is used."


@click.group()
def env() -> None:
    """Environments."""


@env.command()
@click.argument("name")
@click.option("--repo", "repository_url", required=True, help=_REPOSITORY)
@click.option("--branch", default="main", show_default=True)
@click.option("--plane", "plane_file", default="", help=_PLANE)
@click.option("--approvals", "required_approvals", default=1, show_default=True, help="How many a change set needs.")
@click.option("--self-approval", "allow_self_approval", is_flag=True, help="Let authors and submitters approve.")
@on_server()
def add(name: str, **settings: Any) -> Said:
    """Register a repository's branch as an environment."""
    from changesets.actions.environments import add_environment
    from changesets.actor import OPERATOR

    made = add_environment(OPERATOR, name, **settings)
    return Said(_row(made), f"Added the environment {made.name}, on the branch {made.branch} of {made.repository}.")


@env.command(name="set")
@click.argument("name")
@click.option("--repo", "repository_url", help=_REPOSITORY)
@click.option("--branch")
@click.option("--plane", "plane_file", help=f"{_PLANE} '' clears it.")
@click.option("--approvals", "required_approvals", type=int, help="How many a change set needs.")
@click.option("--self-approval/--no-self-approval", "allow_self_approval", default=None)
@click.option("--metabase-stale-hours", type=int, help="The age at which a Metabase snapshot reads as stale.")
@on_server()
def update(name: str, **settings: Any) -> Said:
    """Change an environment's settings."""
    from changesets.actions.environments import update_environment
    from changesets.actor import OPERATOR

    return Said(_row(update_environment(OPERATOR, name, **settings)), f"Saved the environment {name}.")


@env.command(name="list")
@on_server()
def list_environments() -> Said:
    """List the environments."""
    from changesets.actor import OPERATOR
    from changesets.queries.admin import environments

    rows = [_row(environment) for environment, _ in environments(OPERATOR)]
    return listed("environments", rows, "name", "repository", "branch", "plane_file", "required_approvals")


@env.command()
@click.argument("name")
@on_server()
def remove(name: str) -> Said:
    """Remove an environment that has no change sets."""
    from changesets.actions.environments import remove_environment
    from changesets.actor import OPERATOR

    remove_environment(OPERATOR, name)
    return Said({"removed": name}, f"Removed the environment {name}.")


@env.command()
@click.argument("name")
@click.option("--rotate", is_flag=True, help="Make a new secret. The old one stops working.")
@on_server()
def webhook(name: str, rotate: bool) -> Said:
    """Print the address and the secret for the git host's push webhook."""
    from django.conf import settings
    from django.urls import reverse

    from changesets.actions.environments import rotate_webhook_secret
    from changesets.actor import OPERATOR
    from changesets.lookup import find_environment

    secret = rotate_webhook_secret(OPERATOR, name) if rotate else find_environment(OPERATOR, name).webhook_secret
    url = settings.RL_PUBLIC_URL + reverse("git_webhook", args=[name])
    return Said({"url": url, "secret": secret}, f"Address: {url}", f"Secret:  {secret}")


@env.command(name="forget-plane")
@click.argument("name")
@on_server()
def forget(name: str) -> Said:
    """Forget a plane that is gone for good. Dry runs then go unchecked, and no longer block."""
    from changesets.actions.environments import forget_plane
    from changesets.actor import OPERATOR

    forget_plane(OPERATOR, name)
    return Said({"environment": name}, f"The environment {name} has no plane now.")


def _row(environment: "Environment") -> Row:
    settings = ("plane_file", "required_approvals", "allow_self_approval", "metabase_stale_hours")
    return {key: getattr(environment, key) for key in ("name", "repository", "branch", "tip", "sync_error", *settings)}

"""`rl admin env`."""

from typing import TYPE_CHECKING, Any

import click

from console.cli.admin.common import Row, Said, listed, on_server
from console.cli.admin.git_host import host

if TYPE_CHECKING:
    from changesets.models import Environment

_REPOSITORY = "A folder, an SSH address or an HTTPS URL."
_FOLDER = "The folder of the project's redline.yml, from the repository's top. Needed only where there are several."
_PLANE = "A plane file for the workers to run. Without one, the `rl plane` that announces itself is used."
_KEEP = "Keep approvals over a revision whose own diff is unchanged, as after a rebase."
_REPORTS = "How long a superseded revision's report stays, unless it was approved. 0 is for ever."


@click.group()
def env() -> None:
    """Environments."""


env.add_command(host)


@env.command()
@click.argument("name")
@click.option("--repo", "repository_url", required=True, help=_REPOSITORY)
@click.option("--branch", default="main", show_default=True)
@click.option("--folder", default="", help=_FOLDER)
@click.option("--plane", "plane_file", default="", help=_PLANE)
@click.option("--approvals", "required_approvals", default=1, show_default=True, help="How many a change set needs.")
@click.option("--self-approval", "allow_self_approval", is_flag=True, help="Let authors and submitters approve.")
@click.option("--keep-approvals", is_flag=True, help=_KEEP)
@on_server()
def add(name: str, **settings: Any) -> Said:
    """Register a repository's branch as an environment."""
    from changesets.access.actor import OPERATOR
    from changesets.actions.environments import add_environment

    made = add_environment(OPERATOR, name, **settings)
    sentence = f"Added the environment {made.name}, on the branch {made.branch} of {made.repository}."
    return Said(_row(made), sentence if made.folder == "." else f"{sentence} Its project is in {made.folder}.")


@env.command(name="set")
@click.argument("name")
@click.option("--repo", "repository_url", help=_REPOSITORY)
@click.option("--branch")
@click.option("--folder", help=_FOLDER)
@click.option("--plane", "plane_file", help=f"{_PLANE} '' clears it.")
@click.option("--approvals", "required_approvals", type=int, help="How many a change set needs.")
@click.option("--self-approval/--no-self-approval", "allow_self_approval", default=None)
@click.option("--keep-approvals/--no-keep-approvals", default=None, help=_KEEP)
@click.option("--metabase-stale-hours", type=int, help="The age at which a Metabase snapshot reads as stale.")
@click.option("--keep-reports-days", type=int, help=_REPORTS)
@on_server()
def update(name: str, **settings: Any) -> Said:
    """Change an environment's settings."""
    from changesets.access.actor import OPERATOR
    from changesets.actions.environments import update_environment

    return Said(_row(update_environment(OPERATOR, name, **settings)), f"Saved the environment {name}.")


@env.command(name="list")
@on_server()
def list_environments() -> Said:
    """List the environments."""
    from changesets.access.actor import OPERATOR
    from changesets.queries.admin import environments

    rows = [_row(environment) for environment, _ in environments(OPERATOR)]
    return listed("environments", rows, "name", "repository", "branch", "folder", "plane_file", "required_approvals")


@env.command()
@click.argument("name")
@on_server()
def remove(name: str) -> Said:
    """Remove an environment that has no change sets."""
    from changesets.access.actor import OPERATOR
    from changesets.actions.environments import remove_environment

    remove_environment(OPERATOR, name)
    return Said({"removed": name}, f"Removed the environment {name}.")


@env.command()
@click.argument("name")
@click.option("--rotate", is_flag=True, help="Make a new secret. The old one stops working.")
@on_server()
def webhook(name: str, rotate: bool) -> Said:
    """Print the address and the secret for the git host's webhook, for pushes and pull requests."""
    from django.conf import settings
    from django.urls import reverse

    from changesets.access.actor import OPERATOR
    from changesets.access.lookup import find_environment
    from changesets.actions.environments import rotate_webhook_secret

    secret = rotate_webhook_secret(OPERATOR, name) if rotate else find_environment(OPERATOR, name).webhook_secret
    url = settings.RL_PUBLIC_URL + reverse("git_webhook", args=[name])
    return Said({"url": url, "secret": secret}, f"Address: {url}", f"Secret:  {secret}")


@env.command(name="forget-plane")
@click.argument("name")
@on_server()
def forget(name: str) -> Said:
    """Forget a plane that is gone for good. Dry runs then go unchecked, and no longer block."""
    from changesets.access.actor import OPERATOR
    from changesets.actions.environments import forget_plane

    forget_plane(OPERATOR, name)
    return Said({"environment": name}, f"The environment {name} has no plane now.")


def _row(environment: "Environment") -> Row:
    settings = ("plane_file", "required_approvals", "allow_self_approval", "metabase_stale_hours", "folder")
    keys = ("name", "repository", "branch", "tip", "sync_error", *settings, "keep_approvals", "keep_reports_days")
    return {key: getattr(environment, key) for key in keys}

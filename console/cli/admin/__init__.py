"""`rl admin`: works on the server's database itself, so it needs no token and no running server."""

from pathlib import Path

import click

from console.cli.admin import access, backup, environments, people, tokens
from console.cli.output import output_option
from console.cli.serve import home_option


@click.group()
@home_option()
@output_option()
@click.pass_context
def admin(context: click.Context, home: Path | None, output: str) -> None:
    """Manage a server from its own machine, or from any that has its DATABASE_URL."""
    context.obj = (home, output)


for _command in (environments.env, people.user, people.group, access.role, access.grant, tokens.token, backup.backup):
    admin.add_command(_command)

"""`rl admin env host`."""

import sys
from dataclasses import asdict
from typing import Any

import click

from console.cli.admin.common import Said, on_server
from console.doctor import as_lines
from gates.errors import PlainError

_GROUP = "Let the comment show what this group may see, to every reader of the pull request. '' clears it."


@click.command()
@click.argument("name")
@click.option("--kind", help="github, gitlab, gitea or forgejo.")
@click.option("--url", help="The address of the host's pages.  [default: github.com or gitlab.com]")
@click.option("--project", metavar="OWNER/NAME")
@click.option("--token-stdin", is_flag=True, help="Read the token. Needed at first, and for a new kind or address.")
@click.option("--comment-group", metavar="GROUP", help=_GROUP)
@click.option("--remove", is_flag=True, help="Stop following pull requests.")
@on_server()
def host(name: str, token_stdin: bool, remove: bool, **settings: Any) -> Said:
    """Follow the pull requests of a git host. With no option, show its settings and test it."""
    from changesets.access.actor import OPERATOR
    from changesets.access.lookup import find_environment
    from changesets.actions import hosts
    from console.doctor.git_host import git_host

    is_change = token_stdin or any(value is not None for value in settings.values())
    if remove:
        if is_change:
            raise PlainError("Give --remove alone.")
        hosts.remove_host(OPERATOR, name)
        return Said({"environment": name, "host": None}, hosts.REMOVED)
    found = hosts.host_of(find_environment(OPERATOR, name))
    if is_change:
        # A token for github.com must not go to the address of the host before it.
        if found and settings["url"] is None and settings["kind"] not in (None, found.kind):
            settings["url"] = ""
        found = hosts.set_host(OPERATOR, name, token=_read_token() if token_stdin else None, **settings)
    if found is None:
        return Said({"environment": name, "host": None}, f"The environment {name} has no git host.")
    checks, group = list(git_host(found)), found.comment_group
    return Said(
        {"environment": name, "host": hosts.host_facts(found), "checks": [asdict(each) for each in checks]},
        f"The environment {name} follows the pull requests of {found}.",
        f"Its comment shows {f'what the group {group} may see' if group else 'states alone'}.",
        *as_lines(checks),
    )


def _read_token() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Token", hide_input=True, err=True))
    if not (token := sys.stdin.buffer.read(10_000).decode(errors="replace").strip()):
        raise PlainError("Standard input held no token.")
    return token

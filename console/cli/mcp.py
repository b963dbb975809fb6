"""`rl mcp`: the checks as tools for a coding agent."""

import os
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from console.agents.account import Account
from console.agents.local import LocalTools
from console.agents.remote import RemoteTools
from console.cli.compare_options import FILE, comparison_options
from console.client import login_file, saved_address
from console.comparison import CompareOptions
from gates.common.background import in_background
from gates.errors import PlainError

_NO_EXTRA = "`rl mcp` needs the extra `mcp`. In Redline's clone, run: pipx install --force '.[mcp]'"


def _go_to(context: click.Context, option: click.Parameter, folder: Path | None) -> None:
    if folder and not context.resilient_parsing:
        os.chdir(folder)


@click.command()
@click.option(
    "-C",
    "--directory",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    is_eager=True,
    expose_value=False,
    callback=_go_to,
    help="Work in this folder, for clients that start their servers elsewhere.",
)
@click.option("--plane", "plane_file", type=FILE, help="The plane file. Default: ./plane.yml, if there is one.")
@click.option("--local", "is_local", is_flag=True, help="Use no server, even if a token is set.")
@comparison_options
@click.pass_context
def mcp(context: click.Context, /, plane_file: Path | None, is_local: bool, **options: Any) -> None:
    """Serve check, impact, describe and lineage to a coding agent, by MCP over standard input and output.

    With a token (RL_URL and RL_TOKEN, or `rl login`) it adds propose and gates, and the token's grants hold for all.
    """
    if not (find_spec("mcp") and find_spec("mcp.server.mcpserver")):
        raise PlainError(_NO_EXTRA)
    comparison = CompareOptions(**options)
    account = None
    if not is_local and (os.environ.get("RL_URL") or os.environ.get("RL_TOKEN") or login_file().exists()):
        is_named = context.get_parameter_source("environment") != ParameterSource.DEFAULT
        account = Account(*saved_address(), comparison.environment if is_named else None)
    with closing(LocalTools(comparison, plane_file, account)) as local:
        local.warm()
        from console.agents.server import make_server

        # The SDK cannot be interrupted while it waits for input. So this thread is kept free for a signal.
        in_background(make_server(local, RemoteTools(account) if account else None).run).result()

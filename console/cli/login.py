"""`rl login`."""

import json
import sys

import click

from console.cli.client import Client
from console.cli.output import output_option
from console.client import login_file
from console.home import make_home, write_private
from gates.errors import PlainError


@click.command()
@click.argument("address", required=False)
@click.option("--url", envvar="RL_URL", help="The same as ADDRESS.")
@click.option("--token", envvar="RL_TOKEN", help="Asked for, or read from standard input, if left out.")
@output_option()
def login(address: str | None, url: str | None, token: str | None, output: str) -> None:
    """Check a token against the server at ADDRESS, and save both for the other commands."""
    address = address or url
    if not address:
        raise PlainError("Give the server's address: rl login https://redline.example.com")
    if not token:
        token = click.prompt("Token", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.readline()
    if not token or not token.strip():
        raise PlainError("No token was given.")
    client = Client(address, token, output)
    account = client.get("/me")
    make_home(login_file().parent)
    write_private(login_file(), json.dumps({"version": 1, "url": client.url, "token": token.strip()}))
    client.show(account | {"url": client.url}, f"Signed in to {client.url} as {account['name']}.")

"""`rl admin token`."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import click

from console.cli.admin.common import Row, Said, listed, on_server
from console.cli.output import progress

if TYPE_CHECKING:
    from changesets.models import Token


@click.group()
def token() -> None:
    """Tokens for `rl` and the API."""


@token.command()
@click.argument("user")
@click.option("--name", default="rl", show_default=True, help="What it is for.")
@click.option(
    "--scope",
    "scopes",
    multiple=True,
    help="read, propose, submit, review, apply, sync, upload or admin. May be repeated.  [default: the first six]",
)
@click.option("--days", type=click.IntRange(1, 36500), help="It expires after this many.  [default: never]")
@click.option("--env", "environment", help="It works in this environment alone.")
@on_server()
def add(user: str, name: str, scopes: tuple[str, ...], days: int | None, environment: str | None) -> Said:
    """Make a token for an account, and print its secret, this once."""
    from changesets.access.actor import OPERATOR
    from changesets.actions.tokens import issue_token

    expires_at = datetime.now(UTC) + timedelta(days=days) if days else None
    made, secret = issue_token(OPERATOR, user, name, scopes or None, expires_at, environment)
    progress(f"Made token {made.pk} for {user}, with the scopes {', '.join(made.scopes)}.")
    return Said(_row(made) | {"token": secret}, secret)


@token.command()
@click.argument("number", metavar="ID", type=click.IntRange(1, 2**31))
@on_server()
def revoke(number: int) -> Said:
    """Revoke a token, by the id that `list` shows."""
    from changesets.access.actor import OPERATOR
    from changesets.actions.tokens import revoke_token

    return Said(_row(revoke_token(OPERATOR, number)), f"Revoked token {number}.")


@token.command(name="list")
@on_server()
def list_tokens() -> Said:
    """List everyone's tokens."""
    from changesets.access.actor import OPERATOR
    from changesets.queries.admin import tokens

    rows = [_row(each) for each in tokens(OPERATOR, everyones=True)]
    return listed("tokens", rows, "id", "user", "name", "prefix", "live", "expires_at", "environment", "scopes")


def _row(row: "Token") -> Row:
    return {
        "id": row.pk,
        "user": row.user.username,
        "name": row.name,
        "prefix": row.prefix,
        "scopes": row.scopes,
        "environment": row.environment and row.environment.name,
        "live": row.is_live,
        "expires_at": row.expires_at and row.expires_at.isoformat(timespec="seconds"),
    }

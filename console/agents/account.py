"""The account that a token belongs to: its environment, and what it may see there."""

from contextlib import closing
from dataclasses import dataclass, field

from console.client import ApiClient
from gates.errors import PlainError

_WAY_OUT = "To work without the server, start `rl mcp` with --local."


@dataclass(frozen=True)
class Account:
    url: str
    token: str = field(repr=False)
    # As --env named it.
    environment: str | None

    def client(self) -> closing[ApiClient]:
        return closing(ApiClient(self.url, self.token))

    def view(self) -> tuple[str, tuple[str, ...], str]:
        """Its environment, its grants there and its name. They are asked for each time, as an admin may edit them."""
        try:
            with self.client() as client:
                me = client.get("/me")
        except PlainError as error:
            raise PlainError(f"The token's grants could not be read. {error} {_WAY_OUT}") from None
        if "grants" not in me:
            raise PlainError("The server is too old to tell a token's grants. Start `rl mcp` with --see.")
        environment = self.environment or (next(iter(me["roles"])) if len(me["roles"]) == 1 else "prod")
        if environment not in me["grants"]:
            held = f"Start `rl mcp` with --env and one of: {', '.join(me['roles'])}." if me["roles"] else _WAY_OUT
            raise PlainError(f"The account {me['name']} has no role in an environment called {environment}. {held}")
        return environment, tuple(me["grants"][environment]), me["name"]

"""Who is asking."""

from dataclasses import dataclass
from functools import cached_property

from django.contrib.auth.models import User

from changesets.errors import Forbidden
from changesets.models import Agent, Token


@dataclass(frozen=True)
class Actor:
    """An account, with the token that it came by if any. Make one for each request."""

    user: User | None
    token: Token | None = None
    # With no account: `operator` or `server`.
    part: str = ""

    @property
    def account(self) -> User:
        if self.user is None:
            raise Forbidden("Only an account can do that.")
        return self.user

    @cached_property
    def is_agent(self) -> bool:
        return self.user is not None and Agent.objects.filter(user=self.user).exists()

    @property
    def via(self) -> str:
        return self.part or (f"token:{self.token.prefix}" if self.token else "browser")


# Whoever runs `rl admin` has the database, and so every right of an admin. It can neither propose nor review.
OPERATOR = Actor(None, part="operator")
SERVER = Actor(None, part="server")

"""The keys that say how to reach Trino, for an engine and for a source."""

from typing import TYPE_CHECKING

from pydantic import Field

from gates.plane.clusters.connection import Connection
from gates.plane.section import expand

if TYPE_CHECKING:
    from gates.plane.clusters.client import Client


class TrinoConnection(Connection):
    url: str = Field(repr=False, description="Such as https://trino.example.com:8443.")
    catalog: str = Field(description="For an engine, a scratch catalog. For a source, the one that holds its schema.")
    user: str = "redline"
    password: str | None = Field(default=None, repr=False)
    token: str | None = Field(default=None, repr=False, description="A JWT.")
    verify: str | None = Field(default=None, description="The full path of a file of certificates to trust.")
    session: dict[str, str | bool | int | float] = Field(
        default={}, description="Session properties, as in production."
    )

    def address(self) -> str:
        return expand(self.url).strip()

    def variables(self) -> dict[str, str]:
        given = {key: getattr(self, key) or "" for key in ("catalog", "user", "password", "token", "verify")}
        given |= {f"session.{key}": each for key, each in self.session.items()}
        return {key: expand(each) if isinstance(each, str) else str(each).lower() for key, each in given.items()}

    def catalog_name(self) -> tuple[str, ...]:
        return (expand(self.catalog),)

    def connect(self) -> "Client":
        from gates.plane.engines.trino.client import TrinoClient

        return TrinoClient(self.address(), self.variables())

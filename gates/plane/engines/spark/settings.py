"""The keys that say how to reach Spark, for an engine and for a source."""

from typing import TYPE_CHECKING

from pydantic import Field

from gates.plane.clusters.connection import Connection
from gates.plane.section import expand

if TYPE_CHECKING:
    from gates.plane.clusters.client import Client


class SparkConnection(Connection):
    remote: str | None = Field(default=None, repr=False, description="A Spark Connect address, sc://host:15002.")
    conf: dict[str, str | bool | int | float] = Field(
        default={}, repr=False, description="Spark's settings, as in production."
    )

    def address(self) -> str:
        return expand(self.remote or "").strip()

    def variables(self) -> dict[str, str]:
        return {key: expand(each) if isinstance(each, str) else str(each).lower() for key, each in self.conf.items()}

    def connect(self) -> "Client":
        from gates.plane.engines.spark.client import SparkClient

        return SparkClient(self.address(), self.variables())

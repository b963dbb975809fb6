"""What the plane file says of how to reach a cluster."""

from typing import TYPE_CHECKING

from pydantic import Field

from gates.plane.engines.plugin import EngineSection
from gates.plane.section import Section

if TYPE_CHECKING:
    from gates.plane.clusters.client import Client


class Connection(Section):
    def address(self) -> str:
        raise NotImplementedError

    def variables(self) -> dict[str, str]:
        raise NotImplementedError

    def connect(self) -> "Client":
        """Raises `Failure`, whose `detail` says why."""
        raise NotImplementedError

    def catalog_name(self) -> tuple[str, ...]:
        """What stands before a source's schema."""
        return ()

    def is_same_cluster(self, other: "Connection") -> bool:
        """Whoever logs in."""
        places = {each.address().partition(";")[0].rstrip("/").lower() for each in (self, other)}
        return len(places) == 1 and "" not in places


class ClusterSection(EngineSection, Connection):
    in_place: bool = Field(
        default=False,
        description="Where a change reads only this cluster's tables, run its readers, tests and counts on all of "
        "their rows there.",
    )

"""Spark's settings and traits."""

from typing import Self

from pydantic import Field

from gates.plane.clusters.connection import ClusterSection
from gates.plane.clusters.provider import RemoteCluster
from gates.plane.engines.interface import Bounds
from gates.plane.engines.plugin import Plugin, Provider
from gates.plane.engines.spark.managed import ManagedSpark
from gates.plane.engines.spark.server import INSTALL_HINT, spark_home
from gates.plane.engines.spark.settings import SparkConnection
from gates.plane.engines.spark.types import own_type


class SparkSettings(SparkConnection, ClusterSection):
    managed: bool = Field(
        default=False, description="Start a private Spark from pyspark. The default where there is no remote."
    )

    def settled(self) -> Self:
        if "managed" in self.model_fields_set and self.managed == bool(self.remote):
            raise ValueError("The spark engine needs either `managed: true` or `remote`.")
        if self.in_place and not self.remote:
            raise ValueError("`in_place` needs `remote`: a private Spark holds none of your tables.")
        return self.model_copy(update={"managed": not self.remote})


def _provider(settings: SparkSettings, bounds: Bounds) -> Provider:
    return RemoteCluster(ManagedSpark.implementation, settings) if settings.remote else ManagedSpark(settings, bounds)


PLUGIN = Plugin(
    settings=SparkSettings,
    provider=_provider,
    own_type=own_type,
    strict_arithmetic=True,
    is_cluster=True,
    first_settings={"managed": True},
    is_installed=lambda: spark_home() is not None,
    install_hint=INSTALL_HINT,
)

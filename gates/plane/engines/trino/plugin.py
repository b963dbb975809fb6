"""Trino's settings and traits."""

from importlib.util import find_spec
from typing import Self

from gates.plane.clusters.connection import ClusterSection
from gates.plane.clusters.provider import RemoteCluster
from gates.plane.engines.plugin import Plugin
from gates.plane.engines.trino.settings import TrinoConnection
from gates.plane.engines.trino.types import own_type


class TrinoSettings(TrinoConnection, ClusterSection):
    def settled(self) -> Self:
        if self.password and self.token:
            raise ValueError("The trino engine takes a `password` or a `token`, and not both.")
        if self.setup:
            raise ValueError("The trino engine takes no `setup`: it has the functions of its server.")
        return self


PLUGIN = Plugin(
    settings=TrinoSettings,
    provider=lambda settings, bounds: RemoteCluster("gates.plane.engines.trino.engine:Trino", settings),
    own_type=own_type,
    strict_arithmetic=True,
    is_cluster=True,
    first_settings={"url": "${TRINO_URL}", "catalog": "memory"},
    is_installed=lambda: find_spec("trino") is not None,
    install_hint="Install Redline's extra `trino`.",
)

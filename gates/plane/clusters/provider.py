"""An engine on the operator's own cluster."""

from collections.abc import Mapping

from gates.errors import PlainError
from gates.plane.clusters.connection import Connection
from gates.plane.engines.plugin import Provider


class RemoteCluster(Provider):
    is_external = is_lazy = True

    def __init__(self, implementation: str, settings: Connection) -> None:
        self.implementation, self._settings = implementation, settings

    def version(self) -> str | None:
        try:
            client = self._settings.connect()
        except PlainError:
            return None
        client.close()
        return client.version

    def address(self) -> str:
        return self._settings.address()

    def variables(self) -> Mapping[str, str]:
        return self._settings.variables()

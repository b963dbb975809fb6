"""Keeps a private Spark Connect server for the runs of a plane."""

import threading

from gates.plane.engines.interface import Bounds
from gates.plane.engines.plugin import Provider
from gates.plane.engines.spark.server import Server, spark_home
from gates.plane.engines.spark.settings import SparkConnection
from gates.plane.failure import ErrorClass, Failure


class ManagedSpark(Provider):
    implementation = "gates.plane.engines.spark.engine:Spark"
    is_lazy = True

    def __init__(self, settings: SparkConnection, bounds: Bounds) -> None:
        self._settings, self._bounds = settings, bounds
        self._server: Server | None = None
        self._lock = threading.Lock()
        self._closed = False

    def version(self) -> str | None:
        from importlib.metadata import PackageNotFoundError, version

        try:
            return version("pyspark") if spark_home() else None
        except PackageNotFoundError:
            return None

    def address(self) -> str:
        with self._lock:
            if self._closed:
                raise Failure(ErrorClass.ENGINE_DOWN, "The plane is shutting down.")
            if self._server is None or self._server.has_ended:
                self._stop()
                self._server = Server(self._settings.variables(), self._bounds.memory_bytes)
            server = self._server
        server.wait()
        return server.address

    def restart(self, address: str) -> bool:
        """A task that does not look for its cancellation, as in a regular expression, ends only with its JVM."""
        with self._lock:
            if self._server and self._server.address == address:
                self._stop()
        return True

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._stop()

    def _stop(self) -> None:
        server, self._server = self._server, None
        if server:
            server.close()

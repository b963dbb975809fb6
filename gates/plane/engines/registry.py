"""The engines, and what each needs outside its sandbox. This imports none of their libraries."""

import os
import re
import subprocess
import threading
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

from gates.errors import PlainError
from gates.plane.config import EngineSettings, expand
from gates.plane.engines.cluster import Cluster, find_binaries
from gates.plane.engines.interface import Bounds
from gates.plane.failure import ErrorClass, Failure

_SERVER_OVERHEAD_BYTES = 512 * 1024**2
_PROBE_SECONDS = 3


class Provider:
    """Safe to share between threads."""

    # The class that implements `interface.Engine`, as `module:name`.
    implementation: str
    # Whether a database of a run would outlive this process.
    is_external = False

    def version(self) -> str | None:
        """None while it cannot be reached."""
        raise NotImplementedError

    def address(self) -> str:
        """Where its server is, which this starts if need be."""
        return ""

    def variables(self) -> Mapping[str, str]:
        """What its client reads from the environment. A sandbox inherits none."""
        return {}

    def close(self) -> None:
        pass


class EmbeddedDuckDB(Provider):
    implementation = "gates.plane.engines.duck:DuckDB"

    def version(self) -> str | None:
        from importlib.metadata import version

        return version("duckdb")


class ManagedPostgres(Provider):
    implementation = "gates.plane.engines.postgres:Postgres"

    def __init__(self, bounds: Bounds) -> None:
        self._cluster = Cluster({"restart_after_crash": "off"}, bounds.memory_bytes + _SERVER_OVERHEAD_BYTES)
        self._lock = threading.Lock()
        self._closed = False

    def version(self) -> str | None:
        binaries = find_binaries()
        return _server_version(binaries) if binaries else None

    def address(self) -> str:
        with self._lock:
            if self._closed:
                raise Failure(ErrorClass.ENGINE_DOWN, "The plane is shutting down.")
            if not self._cluster.running:
                self._cluster.close()
                self._cluster.start()
            return self._cluster.url()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._cluster.close()


class ExternalPostgres(Provider):
    implementation = ManagedPostgres.implementation
    is_external = True

    def __init__(self, dsn: str) -> None:
        self._dsn = dsn

    def version(self) -> str | None:
        import psycopg

        try:
            with psycopg.connect(self.address(), connect_timeout=_PROBE_SECONDS) as connection:
                return (connection.info.parameter_status("server_version") or "").partition(" ")[0]
        except (psycopg.Error, PlainError):
            return None

    def address(self) -> str:
        if not (dsn := expand(self._dsn)).strip():  # libpq would take it for the machine's own server
            raise Failure(ErrorClass.ENGINE_DOWN, "Its `dsn` is empty.")
        return dsn

    def variables(self) -> Mapping[str, str]:
        return {name: value for name, value in os.environ.items() if name.startswith("PG") or name == "HOME"}


PROVIDERS: Mapping[str, Callable[[EngineSettings, Bounds], Provider]] = {
    "duckdb": lambda settings, bounds: EmbeddedDuckDB(),
    "postgres": lambda settings, bounds: (
        ManagedPostgres(bounds) if settings.dsn is None else ExternalPostgres(settings.dsn)
    ),
}


def engine_label(engine: str) -> str:
    return {"duckdb": "DuckDB", "postgres": "PostgreSQL"}.get(engine, engine)


@cache
def _server_version(binaries: Path) -> str | None:
    try:
        printed = subprocess.run([binaries / "postgres", "--version"], capture_output=True, text=True).stdout
    except OSError:
        return None
    return found[0] if (found := re.search(r"\d\S*", printed)) else None

"""Where a PostgreSQL server comes from: a private cluster, or the operator's own."""

import os
import re
import subprocess
import threading
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from gates.errors import PlainError
from gates.plane.engines.interface import Bounds
from gates.plane.engines.plugin import Provider
from gates.plane.engines.postgres.cluster import Cluster, find_binaries
from gates.plane.failure import ErrorClass, Failure
from gates.plane.section import expand

_SERVER_OVERHEAD_BYTES = 512 * 1024**2
_PROBE_SECONDS = 3


class ManagedPostgres(Provider):
    implementation = "gates.plane.engines.postgres.engine:Postgres"
    is_forked = True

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
    is_forked = True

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


@cache
def _server_version(binaries: Path) -> str | None:
    try:
        printed = subprocess.run([binaries / "postgres", "--version"], capture_output=True, text=True).stdout
    except OSError:
        return None
    return found[0] if (found := re.search(r"\d\S*", printed)) else None

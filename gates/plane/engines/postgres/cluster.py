"""A private PostgreSQL cluster from the machine's binaries, which ends with the process that started it."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self
from urllib.parse import quote

from gates.errors import PlainError
from gates.plane.engines.postgres import cluster_files
from gates.plane.engines.postgres.cluster_files import ADMIN_DATABASE, SUPERUSER

INSTALL_HINT = (
    "Install PostgreSQL (`apt install postgresql`, `dnf install postgresql-server` or `brew install postgresql`), "
    "or set RL_POSTGRES_BIN to the folder that holds `initdb`."
)
START_SECONDS = 60
_PACKAGED = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "usr/local/pgsql/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
)
_SETTINGS = {
    "listen_addresses": "",
    "port": "5432",
    # Nothing here outlives the process.
    "fsync": "off",
    "full_page_writes": "off",
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "max_logical_replication_workers": "0",
    "autovacuum": "off",
    "shared_buffers": "32MB",
    # Files in the cluster's folder, so that they go with it.
    "dynamic_shared_memory_type": "mmap",
    # Errors quote row values.
    "log_min_messages": "fatal",
    "log_min_error_statement": "panic",
    "jit": "off",
    "timezone": "UTC",
}
# The shell waits on a pipe that closes when the owner goes, however it goes, and then clears up.
_KEEPER = """
folder=$1; memory=$2; shift 2
trap '' HUP INT TERM
ulimit -c 0
(ulimit -v "$memory"; "$@"; : >"$folder/ended") </dev/null >/dev/null 2>&1 &
read -r word
until [ -e "$folder/ended" ] || ! kill -0 $!; do
    { read -r server <"$folder/data/postmaster.pid"; } && kill -QUIT "$server" && break
    sleep 0.05
done
wait
[ "$word" = keep ] || rm -rf "$folder"
"""


def find_binaries() -> Path | None:
    """The folder with `initdb` and `postgres`. Debian and others keep it off `PATH`."""
    if chosen := os.environ.get("RL_POSTGRES_BIN"):
        folders = [Path(chosen).absolute()]
    else:
        packaged = (folder for pattern in _PACKAGED for folder in Path("/").glob(pattern))
        folders = sorted(packaged, key=lambda folder: [int(n) for n in re.findall(r"\d+", str(folder))], reverse=True)
        if on_path := shutil.which("initdb"):
            folders.insert(0, Path(on_path).resolve().parent)
    return next((each for each in folders if all(os.access(each / p, os.X_OK) for p in ("initdb", "postgres"))), None)


class Cluster:
    """Reached by a socket in a folder that only its user may enter. For one thread at a time."""

    def __init__(self, settings: Mapping[str, str] | None = None, memory: int | None = None) -> None:
        """`memory` bounds the address space of each server process, in bytes."""
        self._settings = _SETTINGS | dict(settings or {})
        self._memory = "unlimited" if memory is None else str(memory // 1024)
        self._claim: tuple[Path, int] | None = None
        self._keeper: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def folder(self) -> Path:
        if self._claim is None:
            raise PlainError("The private PostgreSQL cluster is not running.")
        return self._claim[0]

    @property
    def running(self) -> bool:
        if self._keeper is None or self._keeper.poll() is not None or (self.folder / "ended").exists():
            return False
        with suppress(OSError, IndexError):
            return (self.folder / "data" / "postmaster.pid").read_text().split("\n")[7].strip() == "ready"
        return False

    def url(self, database: str = ADMIN_DATABASE) -> str:
        """The superuser's DSN."""
        return f"postgresql://{SUPERUSER}@{quote(str(self.folder), safe='')}:5432/{quote(database, safe='')}"

    def start(self) -> None:
        """Returns once it takes connections. After `stop`, it has the same address and data."""
        if (binaries := find_binaries()) is None:
            raise PlainError(f"PostgreSQL's binaries were not found. {INSTALL_HINT}")
        try:
            if not (self._launch(binaries) if self._claim else self._create(binaries)):
                raise PlainError("The private PostgreSQL cluster did not start; check free disk space and memory.")
        except OSError as error:
            self.close()
            raise PlainError(f"The private PostgreSQL cluster did not start: {error.strerror}.") from None
        except BaseException:
            self.close()
            raise

    def stop(self) -> None:
        """Stop at once, as in a crash, and keep the data."""
        if self._keeper is not None:
            self._keeper.communicate(b"keep\n")
            self._keeper = None

    def close(self) -> None:
        if self._keeper is not None:
            self._keeper.communicate(b"remove\n")
            self._keeper = None
        if self._claim is not None:
            cluster_files.remove(self.folder)
            os.close(self._claim[1])
            self._claim = None

    def _create(self, binaries: Path) -> bool:
        cluster_files.sweep()
        self._claim = cluster_files.claim_folder()
        if cluster_files.copy_template(binaries, self.folder / "data") and self._launch(binaries):
            return True
        self.stop()
        cluster_files.initialise(binaries, self.folder / "data")
        return self._launch(binaries)

    def _launch(self, binaries: Path) -> bool:
        self.stop()
        ended = self.folder / "ended"
        if ended.exists():
            (self.folder / "data" / "postmaster.pid").unlink(missing_ok=True)  # a killed server's still reads ready
            ended.unlink()
        server = [str(binaries / "postgres"), "-D", str(self.folder / "data"), "-k", str(self.folder)]
        server += [f"--{name}={value}" for name, value in self._settings.items()]
        self._keeper = subprocess.Popen(
            ["/bin/sh", "-c", _KEEPER, "redline-postgres", str(self.folder), self._memory, *server],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
            **cluster_files.as_cluster_user(),
        )
        deadline = time.monotonic() + START_SECONDS
        while not self.running:
            if ended.exists() or self._keeper.poll() is not None or time.monotonic() > deadline:
                return False
            time.sleep(0.005)
        return True

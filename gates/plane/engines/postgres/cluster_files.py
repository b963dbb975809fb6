"""The files of a private PostgreSQL cluster: whose they are, where they come from, and what a crash left of them."""

import hashlib
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from gates.common import folders
from gates.errors import PlainError

SUPERUSER = "redline"
PREFIX = "redline-pg-"
# A socket's path holds about 100 bytes.
_MAX_PARENT_BYTES = 60
_INITDB = ("-U", SUPERUSER, "-A", "trust", "-E", "UTF8", "--no-sync", "--wal-segsize=1", "--lc-messages=C")
# Order by code point, and case by Unicode, as DuckDB does. macOS lacks the first.
CHARACTER_LOCALES = ("C.UTF-8", "en_US.UTF-8", "C")
# The name `postgres` stays free for a dbt project whose database is called that.
ADMIN_DATABASE = "template1"


def as_cluster_user() -> dict[str, Any]:
    """Arguments for `subprocess`. PostgreSQL refuses to run as root."""
    arguments: dict[str, Any] = {"env": {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C", "TZ": "UTC"}}
    if os.geteuid() != 0:
        return arguments
    for name in ("postgres", "nobody"):
        with suppress(KeyError):
            account = pwd.getpwnam(name)
            return arguments | {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
    raise PlainError("PostgreSQL does not run as root, and there is no `postgres` or `nobody` account to run it as.")


def claim_folder() -> tuple[Path, int]:
    """A new private folder, and the lock that tells `sweep` that its owner lives."""
    user = as_cluster_user()
    folder, lock = folders.claim(_parent(), PREFIX)
    os.chown(lock, user.get("user", -1), user.get("group", -1))
    return folder, lock


def sweep() -> None:
    """Remove the clusters of owners that are gone."""
    folders.sweep(_parent(), PREFIX, remove, [as_cluster_user().get("user", os.geteuid())])


def remove(folder: Path) -> None:
    """With its server, if that outlived its keeper. Where there is no /proc, it ends within a minute of its files."""
    with suppress(OSError, ValueError):
        server = int((folder / "data" / "postmaster.pid").read_text().partition("\n")[0])
        if Path(f"/proc/{server}/cwd").readlink() == folder / "data":
            os.kill(server, signal.SIGQUIT)
    shutil.rmtree(folder, ignore_errors=True)


def copy_template(binaries: Path, data: Path) -> bool:
    """Copying an empty cluster takes a tenth of the time that making one does."""
    template = _template(binaries)
    return template is not None and os.access(template, os.R_OK) and _copy(template, data)


def initialise(binaries: Path, data: Path) -> None:
    """Make an empty cluster, and keep a copy for next time. The copy never holds a row."""
    user = as_cluster_user()
    for locale in CHARACTER_LOCALES:
        shutil.rmtree(data, ignore_errors=True)
        command = [str(binaries / "initdb"), *_INITDB, "--locale=C", f"--lc-ctype={locale}", "-D", str(data)]
        done = subprocess.run(command, cwd="/", capture_output=True, text=True, errors="replace", **user)
        if done.returncode == 0:
            command = [str(binaries / "postgres"), "--single", "-F", "-D", str(data), ADMIN_DATABASE]
            subprocess.run(command, input=b"drop database postgres\n", cwd="/", capture_output=True, **user)
            _keep_template(binaries, data)
            return
    cause = done.stderr.strip().partition("\n")[0]
    raise PlainError(f"A private PostgreSQL cluster could not be made: {cause}")


def _keep_template(binaries: Path, data: Path) -> None:
    if (template := _template(binaries)) is None:
        return
    with suppress(OSError):
        template.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=template.parent) as staging:
            if _copy(data, Path(staging, "new")):
                with suppress(FileNotFoundError):
                    template.rename(Path(staging, "old"))
                Path(staging, "new").rename(template)


def _template(binaries: Path) -> Path | None:
    server = (binaries / "postgres").stat()
    identity = (binaries, server.st_size, server.st_mtime_ns, _INITDB, as_cluster_user().get("user", os.geteuid()))
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111 (never raises)
    name = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    return cache / "redline" / "postgres" / name if cache.is_absolute() else None


def _copy(source: Path, target: Path) -> bool:
    return subprocess.run(["cp", "-Rp", str(source), str(target)], capture_output=True).returncode == 0


def _parent() -> Path:
    """The temporary folder, unless a socket there would have too long a path or be out of the cluster user's reach."""
    folder = Path(tempfile.gettempdir()).resolve()
    reachable = os.geteuid() != 0 or all(part.stat().st_mode & 0o001 for part in (folder, *folder.parents))
    return folder if reachable and len(bytes(folder)) <= _MAX_PARENT_BYTES else Path("/tmp")

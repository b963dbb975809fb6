"""A private Spark Connect server from pyspark's jars, which ends with the process that started it."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from gates.common import folders
from gates.errors import PlainError

INSTALL_HINT = "Install Java 17 or later, and Redline's extra `spark`."
PREFIX = "redline-spark-"
_START_SECONDS = 300
# Spark keeps 300 MB for itself.
_OWN_MEGABYTES = 512
_DEFAULTS = {
    "spark.sql.shuffle.partitions": "1",
    "spark.default.parallelism": "1",
    "spark.sql.leafNodeDefaultParallelism": "1",
    # It plans anew at each stage, which only pays on much data.
    "spark.sql.adaptive.enabled": "false",
}
# The optimising compiler costs more than it saves on a sample. Nothing is logged, since errors quote rows.
_JAVA = (
    "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC -XX:+ExitOnOutOfMemoryError "
    "-XX:-UsePerfData -Xss8m -Duser.timezone=UTC -Djava.io.tmpdir=. -Dlog4j2.configurationFile=log4j2.properties"
)
# The shell waits on a pipe that closes when the owner goes, however it goes, and then clears up.
_KEEPER = """
folder=$1; shift
trap '' HUP INT TERM
ulimit -c 0
("$@" & echo $! >pid; wait; : >ended) </dev/null >/dev/null 2>&1 &
read -r _
until [ -s pid ]; do sleep 0.05; done
[ -e ended ] || kill -KILL "$(cat pid)"
wait
rm -rf "$folder"
"""


def spark_home() -> Path | None:
    """None unless both pyspark's jars and Java are here."""
    found = find_spec("pyspark")
    home = Path(found.origin).parent if found and found.origin else None
    has_java = shutil.which("java", path=f"{os.environ.get('JAVA_HOME', '')}/bin:{os.environ.get('PATH', '')}")
    return home if home and has_java and (home / "jars").is_dir() else None


class Server:
    """On loopback, behind a token that only its owner has. Close it once."""

    def __init__(self, conf: Mapping[str, str], memory_bytes: int) -> None:
        if (home := spark_home()) is None:
            raise PlainError(f"Spark or Java was not found. {INSTALL_HINT}")
        parent = Path(tempfile.gettempdir())
        folders.sweep(parent, PREFIX, _remove)
        self.folder, self._lock = folders.claim(parent, PREFIX)
        self._port, token = _free_port(), secrets.token_hex(24)
        self.address = f"sc://localhost:{self._port}/;token={token}"
        fixed = {
            "spark.master": "local[2]",
            "spark.ui.enabled": "false",
            "spark.authenticate": "true",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.memory": f"{memory_bytes // 2**20 + _OWN_MEGABYTES}m",
            "spark.driver.extraJavaOptions": _JAVA,
            "spark.local.dir": str(self.folder),
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": str(self._port),
            "spark.port.maxRetries": "0",
        }
        lines = (f"{_escaped(key)}={_escaped(value)}\n" for key, value in {**_DEFAULTS, **conf, **fixed}.items())
        (self.folder / "spark-defaults.conf").write_text("".join(lines), encoding="utf-8")
        (self.folder / "log4j2.properties").write_text("rootLogger.level = off\n")
        environment = {name: os.environ[name] for name in ("PATH", "JAVA_HOME") if name in os.environ}
        environment |= {"SPARK_HOME": str(home), "SPARK_CONF_DIR": str(self.folder), "HOME": str(self.folder)}
        environment |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_CONNECT_AUTHENTICATE_TOKEN": token, "LC_ALL": "C.UTF-8"}
        command = ["bash", str(home / "bin" / "spark-class"), "org.apache.spark.deploy.SparkSubmit", "--class"]
        command += ["org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
        self._keeper = subprocess.Popen(
            ["/bin/sh", "-c", _KEEPER, "redline-spark", str(self.folder), *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=self.folder,
            env=environment,
            start_new_session=True,
        )

    @property
    def has_ended(self) -> bool:
        return self._keeper.poll() is not None or (self.folder / "ended").exists()

    def wait(self) -> None:
        """Returns once it takes connections."""
        deadline = time.monotonic() + _START_SECONDS
        while not self.has_ended and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self._port), 1):
                return
            time.sleep(0.1)
        raise PlainError(
            "The private Spark server did not start; check its `conf`, free memory, and that Java is 17 or later."
        )

    def close(self) -> None:
        if self._keeper.returncode is None:
            self._keeper.communicate(b"\n")
        _remove(self.folder)
        os.close(self._lock)


def _remove(folder: Path) -> None:
    """With its server, if that outlived its keeper."""
    with suppress(OSError, ValueError):
        server = int((folder / "pid").read_text())
        if Path(f"/proc/{server}/cwd").readlink() == folder.resolve():
            os.kill(server, signal.SIGKILL)
    shutil.rmtree(folder, ignore_errors=True)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")

"""Real Spark Connect, Trino and S3 servers on loopback. Each starts when first asked for, and ends with this process.

TEST_SPARK_REMOTE and TEST_TRINO_URL name ones that were started this way and are still running.
`python -m tests.support.clusters COMMAND` runs a command with a server at TRINO_URL.
"""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import httpx
import pytest

from gates.plane.engines.registry import plugins
from gates.plane.engines.spark.server import Server
from tests.support.processes import free_port, wait_for

# `lake` stands for a production catalog, and `memory` is for scratch.
TRINO_CATALOGS = {"memory": "memory", "lake": "memory", "tpch": "tpch"}
S3_LOGIN = ("redline", "not-a-secret")
_KEEPER = '"$@" </dev/null >log 2>&1 & read -r _; kill -KILL $!; wait; rm -rf "$PWD"'


def needs(engine):
    if not plugins()[engine].is_installed():
        pytest.skip("Run `make test-services`.")


def installed(package):
    """The folder that `make test-services` put a conda package in."""
    folder = Path(sys.prefix, package)
    if not folder.is_dir():
        pytest.skip(f"There is no {package}. Run `make test-services`, with micromamba on PATH.")
    return folder


def start(command, folder):
    """It is killed, and its folder removed, when this process goes, however it goes."""
    keeper = subprocess.Popen(
        ["/bin/sh", "-c", _KEEPER, "keeper", *map(str, command)],
        stdin=subprocess.PIPE,
        cwd=folder,
        start_new_session=True,
    )
    atexit.register(keeper.communicate)


@cache
def spark_server():
    needs("spark")
    server = Server({}, 1024 * 2**20)
    atexit.register(server.close)
    server.wait()
    return server


def spark_remote():
    return os.environ.get("TEST_SPARK_REMOTE") or spark_server().address


@cache
def trino_url():
    needs("trino")
    if running := os.environ.get("TEST_TRINO_URL"):
        return running
    prefix, port = installed("trino-server"), free_port()
    home, folder = prefix / "opt" / "trino-server", Path(tempfile.mkdtemp(prefix="redline-test-trino-"))
    for part in ("plugin", "etc/catalog"):
        (folder / part).mkdir(parents=True)
    for catalog, connector in TRINO_CATALOGS.items():
        (folder / f"etc/catalog/{catalog}.properties").write_text(f"connector.name={connector}\n")
        with suppress(FileExistsError):
            (folder / "plugin" / connector).symlink_to(home / "plugin" / connector)
    settings = {
        "coordinator": "true",
        "node.environment": "test",
        "node.bind-ip": "127.0.0.1",
        "node.internal-address": "127.0.0.1",
        "http-server.http.port": port,
        "http-server.log.enabled": "false",
        "discovery.uri": f"http://127.0.0.1:{port}",
        "plugin.dir": folder / "plugin",
        "task.concurrency": 1,
        "query.max-history": 1000,
    }
    (folder / "etc/config.properties").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    java = [shutil.which("java", path=prefix / "bin"), "-Xmx3g", "-XX:TieredStopAtLevel=1", "-XX:+UseG1GC"]
    options = ["-XX:ReservedCodeCacheSize=256m", "-Djdk.attach.allowAttachSelf=true", "-Dconfig=etc/config.properties"]
    start([*java, *options, "-cp", f"{home}/lib/*", "io.trino.server.TrinoServer"], folder)
    url = f"http://127.0.0.1:{port}"

    def is_up():
        with suppress(httpx.HTTPError, ValueError):
            return httpx.get(f"{url}/v1/info", trust_env=False).json()["starting"] is False
        return False

    wait_for(is_up, lambda: f"Trino:\n{(folder / 'log').read_text()[-4000:]}", 400)
    return url


@cache
def s3_server():
    """Its folder, in which each folder is a bucket, and its address."""
    folder, port = Path(tempfile.mkdtemp(prefix="redline-test-s3-")), free_port()
    (folder / "buckets").mkdir()
    options = ["--addr", f"127.0.0.1:{port}", "--auth-key", ",".join(S3_LOGIN), "--dir-cache-time", "0s"]
    start([installed("rclone") / "bin" / "rclone", "--config", "none", "serve", "s3", "buckets", *options], folder)

    def is_up():
        with suppress(httpx.HTTPError):
            return httpx.get(f"http://127.0.0.1:{port}", trust_env=False).status_code > 0

    wait_for(is_up, "rclone")
    return folder / "buckets", f"127.0.0.1:{port}"


def connection_keys(engine, catalog="memory"):
    """For the plane file, as an engine or as a source."""
    return {"remote": spark_remote()} if engine == "spark" else {"url": trino_url(), "catalog": catalog}


@cache
def client(engine):
    opened = plugins()[engine].settings.model_validate(connection_keys(engine)).connect()
    atexit.register(opened.close)
    return opened


def execute(engine, statement):
    """As an operator would, with no guard."""
    if engine == "spark":
        return [list(row) for row in client(engine).session.sql(statement).collect()]
    return client(engine).rows(statement)


def stored_table(engine, schema, name, query):
    """Makes a real table, as production has them. Returns its source's keys."""
    place = f"lake.{schema}" if engine == "trino" else schema
    execute(engine, f"create schema if not exists {place}")
    execute(engine, f"drop table if exists {place}.{name}")
    execute(engine, f"create table {place}.{name} {'using parquet ' * (engine == 'spark')}as {query}")
    return {engine: connection_keys(engine, "lake"), "schema": schema}


def numbered(engine, rows):
    """For FROM: a column `i` that counts from 0."""
    if engine == "spark":
        return f"(select id as i from range({rows})) as r"
    return f"(select sequential_number as i from table(sequence(0, {rows - 1}))) as r"


if __name__ == "__main__":
    sys.exit(subprocess.run(sys.argv[1:], env=os.environ | {"TRINO_URL": trino_url()}).returncode)

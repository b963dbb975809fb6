import os
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import psutil
import psycopg
import pytest

from gates.errors import PlainError
from gates.plane.engines.postgres import cluster_files
from gates.plane.engines.postgres.cluster import Cluster, find_binaries
from tests.support.postgres import needs_postgres, new_database, own_cluster

pytestmark = needs_postgres
OWNER = (
    "from gates.plane.engines.postgres.cluster import Cluster; "
    "c = Cluster(); c.start(); print(c.folder, flush=True); input()"
)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def owner():
    with subprocess.Popen([sys.executable, "-c", OWNER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        folder = Path(process.stdout.readline().decode().strip())
        yield process, folder, psutil.Process(process.pid).children(recursive=True)
        process.kill()


def test_it_is_private_keeps_data_over_a_restart_and_leaves_nothing():
    with own_cluster() as cluster:
        folder, url = cluster.folder, new_database(cluster)
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        with psycopg.connect(url, autocommit=True) as connection:
            assert connection.execute("show listen_addresses").fetchone() == ("",)
            connection.execute("create table kept as select upper('é') as letter, 'Z' < 'a' as by_code_point")
        cluster.stop()
        with pytest.raises(psycopg.OperationalError):
            psycopg.connect(url)
        cluster_files.sweep()
        cluster.start()
        with psycopg.connect(url) as connection:
            assert connection.execute("table kept").fetchone() == ("É", True)
    assert not folder.exists()


def test_it_goes_with_an_owner_that_is_killed(owner):
    process, folder, children = owner
    assert children
    process.kill()
    eventually(lambda: not folder.exists() and not any(map(alive, children)))


def test_files_are_swept_when_every_process_was_killed(owner):
    process, folder, children = owner
    for child in children:
        os.kill(child.pid, signal.SIGKILL)
    process.kill()
    process.wait()
    cluster_files.sweep()
    eventually(lambda: not folder.exists())


def test_a_damaged_template_is_made_anew(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    template = cluster_files._template(find_binaries())
    template.mkdir(parents=True)
    (template / "PG_VERSION").write_text("nonsense")
    with Cluster() as cluster:
        assert cluster.running
    assert (template / "global" / "pg_control").exists()
    assert stat.S_IMODE(template.stat().st_mode) == 0o700


def test_missing_binaries_say_how_to_get_them(tmp_path, monkeypatch):
    monkeypatch.setenv("RL_POSTGRES_BIN", str(tmp_path))
    with pytest.raises(PlainError, match="apt install postgresql"):
        Cluster().start()

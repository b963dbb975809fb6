"""However a process ends, its copies of rows go."""

import signal
import subprocess
import sys

import psutil
import pytest

from gates.common.background import in_background
from gates.errors import PlainError
from gates.plane.sampling.sampler import Sampler
from gates.plane.sampling.scratch import PREFIX
from tests.support.processes import RL, clean_environment, is_running, wait_for
from tests.support.projects import plane_file, shop_files, write_files
from tests.support.sampling import job_for, table, write_parquet
from tests.support.sampling import plane_file as loaded_plane_file

ENDLESS = "with recursive n (i) as (select id from raw.orders union all select i from n) select count(*) as x from n"
# `rl plane`, with one order in hand from its start.
PLANE = """
import sys
from gates.runs.messages import Order
from gates.runs.plane_service import PlaneService
from tests.support.planes import job_of
from console.cli.main import main

enter = PlaneService.__enter__
sys.argv, sql = ["rl", "plane", "--env", "prod", "--plane", "plane.yml", "--home", "home"], sys.argv[1]
PlaneService.__enter__ = lambda self: (enter(self), self.take(Order(1, 1, (job_of({"m": sql}),))))
main()
"""


def copies(folder):
    return list(folder.glob(f"{PREFIX}*/*/*.parquet"))


def kill_keeper(process):
    """As when a container stops, where nothing outlives the process."""
    (keeper,) = (child for child in process.children() if is_running(child) and "redline-sample" in child.cmdline())
    keeper.kill()


@pytest.fixture
def start(tmp_path):
    """Starts a command, and returns once it holds copies of rows."""
    temporary, project, started = tmp_path / "tmp", tmp_path / "project", []
    temporary.mkdir()
    plane = plane_file("duckdb") | {"limits": {"model_seconds": 600}}
    write_files(project, shop_files({"m": ENDLESS}) | {"plane.yml": plane, "home/server.sqlite3": ""})

    def started_with(*command):
        environment, quiet = clean_environment(TMPDIR=temporary), subprocess.DEVNULL
        started.append(psutil.Popen(command, cwd=project, env=environment, stdin=quiet, stdout=quiet))
        wait_for(lambda: copies(temporary) or started[0].poll() is not None)
        assert started[0].poll() is None
        return started[0]

    yield started_with
    for process in filter(is_running, started):
        process.kill()
        process.wait()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP], ids=lambda each: each.name)
def test_a_check_removes_them_before_it_ends(start, tmp_path, stop):
    process = start(*RL, "check", "--all")
    kill_keeper(process)
    process.send_signal(stop)
    assert process.wait() == -stop
    assert copies(tmp_path / "tmp") == []


def test_a_plane_removes_them_at_sigterm_in_mid_run(start, tmp_path):
    process = start(sys.executable, "-c", PLANE, ENDLESS)
    kill_keeper(process)
    process.terminate()
    wait_for(lambda: not copies(tmp_path / "tmp"), "the copies to go", 60)


def test_they_go_after_a_sigkill_too(start, tmp_path):
    process = start(*RL, "check", "--all")
    process.kill()
    process.wait()
    wait_for(lambda: not list((tmp_path / "tmp").glob(f"{PREFIX}*")), "the copies to go", 30)


def test_after_a_power_cut_the_next_plane_removes_them_as_it_starts(start, tmp_path, monkeypatch):
    process = start(*RL, "check", "--all")
    process.suspend()
    for member in (*process.children(recursive=True), process):
        member.kill()
    process.wait()
    assert copies(tmp_path / "tmp")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    sampler = Sampler(loaded_plane_file(tmp_path))
    sampler.warm()
    sampler.close()
    assert copies(tmp_path / "tmp") == []


def test_closing_breaks_off_a_draw_and_it_is_not_tried_again(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    write_parquet(tmp_path / "data/t.parquet", "select range as id from range(50000)")
    job = job_for(
        [table("raw.t", {"id": "bigint"})], {"marts.m": "select 1 from t a, t b, t c where a.id * b.id < -c.id"}
    )
    sampler = Sampler(loaded_plane_file(tmp_path, {"raw": {"files": "data"}}, sample={"work": 10**18}))
    drawing = in_background(lambda: sampler.draw(job))
    wait_for(lambda: copies(tmp_path))
    sampler.close()
    assert isinstance(drawing.exception(60), PlainError)
    assert list(tmp_path.glob(f"{PREFIX}*")) == []

"""`rl mcp` as a process: what it prints, what it needs, and what it leaves."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.support.git import git
from tests.support.postgres import needs_postgres
from tests.support.processes import RL, clean_environment, is_running, wait_for
from tests.support.projects import plane_file, shop_files, write_files

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


@needs_postgres
@pytest.mark.parametrize("leave", [lambda process: process.stdin.close(), psutil.Popen.terminate], ids=["eof", "term"])
def test_it_prints_only_the_protocol_and_leaves_nothing_though_a_check_is_under_way(tmp_path, shared_scratch, leave):
    def send(**message):
        process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
        process.stdin.flush()

    def reply():
        return json.loads(process.stdout.readline())

    slow = (
        "select sum(a.id * b.id * c.id * d.id * 1.0) as n from raw.orders a, raw.orders b, raw.orders c, raw.orders d"
    )
    write_files(tmp_path, shop_files({"slow": slow}, {"plane.yml": plane_file("duckdb", "postgres")}))
    git(tmp_path, "init", "-q")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    variables = clean_environment(TMPDIR=shared_scratch)
    with psutil.Popen([*RL, "mcp"], cwd=tmp_path, env=variables, text=True, **pipes) as process:
        try:
            send(id=1, method="initialize", params=HELLO)
            assert reply()["result"]["serverInfo"]["name"] == "redline"
            send(method="notifications/initialized")
            send(id=2, method="tools/call", params={"name": "check", "_meta": {"progressToken": "p"}})
            assert reply()["method"] == "notifications/progress"
            wait_for(lambda: list(shared_scratch.glob("redline-sample-*")), "a copy of rows")
            family = process.children(recursive=True)
            leave(process)
            assert all(json.loads(line)["jsonrpc"] == "2.0" for line in process.stdout)
            assert process.wait(60) in (0, -15) and "Traceback" not in process.stderr.read()
        finally:
            if process.poll() is None:
                process.kill()
    wait_for(lambda: not any(map(is_running, family)), "its processes to end", 30)
    wait_for(lambda: not list(shared_scratch.iterdir()), lambda: list(shared_scratch.iterdir()), 30)


@pytest.fixture
def shared_scratch():
    """PostgreSQL does not run as root, so its user must be able to enter it."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o1777)
        yield Path(folder)


def test_without_the_extra_it_says_what_to_install_and_other_commands_work(tmp_path):
    def rl(*words):
        program = "import sys; sys.modules['mcp'] = None; from console.cli.main import main; main()"
        command = [sys.executable, "-c", program, *words]
        return subprocess.run(command, cwd=tmp_path, env=clean_environment(), capture_output=True, text=True)

    write_files(tmp_path, shop_files({"a": "select id from raw.orders"}))
    done = rl("mcp")
    assert (done.returncode, done.stdout) == (2, "") and "'.[mcp]'" in done.stderr
    assert rl("check", "--all", "--exit-by-verdict").returncode == rl("mcp", "--help").returncode == 0

import copy
import os
import subprocess
import sys
from contextlib import closing

import psutil
import pyarrow as pa
import pytest

from gates.errors import PlainError
from gates.sandbox.process import Sandbox, SandboxDied, SandboxFault, SandboxTimeout
from tests.chain import sandboxed
from tests.support.processes import ROOT, is_running, wait_for

EITHER_START = pytest.mark.parametrize("forked", [False, True], ids=["fresh", "forked"])


@pytest.fixture(params=[False, True], ids=["fresh", "forked"])
def sandbox(request, monkeypatch):
    monkeypatch.setenv("APP_DSN", "a secret")
    sandbox = Sandbox(memory=2 * 1024**3, forked=request.param)
    yield sandbox
    sandbox.close()


def test_it_stays_warm_and_holds_no_secret(sandbox):
    assert sandbox.call(os.getpid, seconds=60) == sandbox.call(os.getpid, seconds=60) != os.getpid()
    assert sandbox.call(os.getenv, "APP_DSN", seconds=60) is None


def test_tables_of_any_size_come_back_as_they_went(sandbox):
    for rows in (0, 3, 300_000):
        table = pa.table(
            {"n": pa.array(range(rows), pa.int64()), "text": [str(n) if n % 3 else None for n in range(rows)]}
        )
        assert sandbox.call(copy.copy, (table, "end", table.slice(1)), seconds=60) == (table, "end", table.slice(1))


def test_only_the_steps_that_run_away_are_spent(sandbox):
    spent = sandbox.call(sandboxed.spent_steps, list(sandboxed.STEPS), seconds=120)
    assert spent == ["spin", "crash", "recurse", "grow"]


def test_it_is_killed_at_its_deadline_and_starts_anew(sandbox):
    first = psutil.Process(sandbox.call(os.getpid, seconds=60))
    with pytest.raises(SandboxTimeout):
        sandbox.call(sandboxed.run_step, "spin", seconds=0.3)
    assert not is_running(first)
    assert sandbox.call(os.getpid, seconds=60) != first.pid


def test_a_crash_outside_any_step_is_an_error(sandbox):
    with pytest.raises(SandboxDied):
        sandbox.call(sandboxed.run_step, "crash", seconds=60)


def test_only_a_plain_errors_text_comes_back(sandbox):
    with pytest.raises(PlainError, match="said plainly"):
        sandbox.call(sandboxed.raise_with, "said plainly", True, seconds=60)
    with pytest.raises(SandboxFault, match="ValueError at") as caught:
        sandbox.call(sandboxed.raise_with, "canary", False, seconds=60)
    assert "canary" not in str(caught.value)


@EITHER_START
def test_it_ends_when_its_parent_is_killed(forked):
    script = (
        f"import os; from gates.sandbox.process import Sandbox; s = Sandbox(forked={forked});"
        "print(s.call(os.getpid, seconds=60), flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, stdin=-1, stdout=-1) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        family = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert child in family
    assert wait_for(lambda: not any(map(is_running, family)))


def test_forks_share_no_state_and_no_descriptor():
    with closing(Sandbox(forked=True)) as first:
        first.call(os.chdir, "/", seconds=60)
        held = psutil.Process(first.call(os.getpid, seconds=60)).num_fds()
        with closing(Sandbox(forked=True)) as second:
            assert second.call(os.getcwd, seconds=60) != "/"
            # Three standard streams, the channel, the lifeline and the marker.
            assert psutil.Process(second.call(os.getpid, seconds=60)).num_fds() == held == 6


def test_a_fork_goes_with_its_server_and_both_start_anew():
    with closing(Sandbox(forked=True)) as sandbox:
        fork = psutil.Process(sandbox.call(os.getpid, seconds=60))
        fork.parent().kill()
        assert wait_for(lambda: not is_running(fork))
        assert sandbox.call(os.getpid, seconds=60) != fork.pid

import os
import subprocess
import sys

import psutil
import pytest

from gates.errors import PlainError
from gates.sandbox.process import Sandbox, SandboxDied, SandboxFault, SandboxTimeout
from tests.chain import sandboxed
from tests.support.processes import ROOT, is_running, wait_for


@pytest.fixture
def sandbox(monkeypatch):
    monkeypatch.setenv("APP_DSN", "a secret")
    sandbox = Sandbox(memory=2 * 1024**3)
    yield sandbox
    sandbox.close()


def test_it_stays_warm_and_holds_no_secret(sandbox):
    assert sandbox.call(os.getpid, seconds=60) == sandbox.call(os.getpid, seconds=60) != os.getpid()
    assert sandbox.call(os.getenv, "APP_DSN", seconds=60) is None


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


def test_it_ends_when_its_parent_is_killed():
    script = (
        "import os; from gates.sandbox.process import Sandbox; s = Sandbox();"
        "print(s.call(os.getpid, seconds=60), flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, stdin=-1, stdout=-1) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    assert wait_for(lambda: not is_running(child))

"""Real processes for tests: started on free ports, watched, and ended by their ids."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[2]
RL = [sys.executable, "-m", "console.cli"]
PATIENCE = 180


def wait_for(condition, what="the condition", seconds=PATIENCE):
    """The first true value that `condition()` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.1)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def clean_environment(**more):
    """The caller's, less whatever could point the product at the caller's own server or services."""
    own = ("RL_", "DATABASE_URL", "BROKER_URL", "EMAIL_URL", "DJANGO_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(own) or name == "RL_POSTGRES_BIN"}
    return kept | {"XDG_CONFIG_HOME": "/nonexistent", "PYTHONPATH": str(ROOT)} | {k: str(v) for k, v in more.items()}


def run_rl(*words, stdin="", cwd=ROOT, **environment):
    command, variables = [*RL, *map(str, words)], clean_environment(**environment)
    return subprocess.run(command, input=stdin, env=variables, cwd=cwd, capture_output=True, text=True, timeout=600)


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Background:
    """A command that runs until it is stopped. As a context manager it leaves nothing behind."""

    def __init__(self, command, **environment):
        self.command, self.environment = [str(word) for word in command], environment
        self._files = tempfile.TemporaryDirectory(prefix="redline-output-")
        self._stdout, self._stderr = Path(self._files.name, "stdout"), Path(self._files.name, "stderr")
        self.process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()

    @property
    def stdout(self):
        """Since the last start."""
        return self._stdout.read_text()

    @property
    def log(self):
        """Standard error, of every start."""
        return self._stderr.read_text(errors="replace")

    def start(self):
        with self._stdout.open("w") as stdout, self._stderr.open("a") as stderr:
            self.process = psutil.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                cwd=ROOT,
                env=clean_environment(**self.environment),
                start_new_session=True,
            )

    def wait_for_output(self, text):
        def printed():
            assert self.process.poll() is None, f"{self.command} ended:\n{self.log[-4000:]}"
            return text in self.stdout

        wait_for(printed, lambda: f"{text!r} from {self.command}:\n{self.log[-4000:]}")

    def family(self):
        """The process and all its descendants, as they are now."""
        with suppress(psutil.NoSuchProcess):
            return [self.process, *self.process.children(recursive=True)]
        return []

    def kill(self):
        """SIGKILL for this process alone."""
        self.process.kill()
        self.process.wait()

    def kill_family(self):
        """SIGKILL for all of them at once, as in a power cut."""
        family = self.family()
        for act in (psutil.Process.suspend, psutil.Process.kill):
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    act(member)
        self.process.wait()

    def stop(self):
        if self.process is None or self.process.poll() is not None:
            return
        self.process.terminate()
        try:
            self.process.wait(30)
        except psutil.TimeoutExpired:
            self.kill_family()

    def close(self):
        self.stop()
        self._files.cleanup()

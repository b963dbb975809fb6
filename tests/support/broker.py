"""Real Redis for tests."""

import shutil

import pytest

from tests.support.processes import Background, free_port


class Redis(Background):
    """It keeps nothing: a restart loses every message."""

    def __init__(self):
        program = shutil.which("redis-server") or shutil.which("valkey-server")
        if program is None:
            pytest.skip("No Redis. Install redis-server.")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        super().__init__([program, "--port", self.port, "--bind", "127.0.0.1", "--save", "", "--appendonly", "no"])

    def start(self):
        super().start()
        self.wait_for_output("Ready to accept connections")

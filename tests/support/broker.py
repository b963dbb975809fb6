"""Real Redis and RabbitMQ for tests."""

import os
import shutil
import subprocess

import pytest

from tests.support.processes import Background, free_port


def redis_program():
    return (
        shutil.which("redis-server") or shutil.which("valkey-server") or pytest.skip("No Redis. Install redis-server.")
    )


class Redis(Background):
    """It keeps nothing: a restart loses every message."""

    def __init__(self):
        program = redis_program()
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        super().__init__([program, "--port", self.port, "--bind", "127.0.0.1", "--save", "", "--appendonly", "no"])

    def start(self):
        super().start()
        self.wait_for_output("Ready to accept connections")


class RabbitMQ(Background):
    """A node of its own, with its own epmd, on loopback. With a `certificate` (key and all) it also speaks TLS."""

    def __init__(self, folder, certificate):
        # Debian's script on PATH wants root, and changes to the system's account and folders.
        program = shutil.which("rabbitmq-server", path=f"/usr/lib/rabbitmq/bin:{os.environ['PATH']}")
        if program is None:
            pytest.skip("No RabbitMQ. Install rabbitmq-server.")
        self.port, self.tls_port, mapper_port, node_port = (free_port() for _ in range(4))
        self.url = f"amqp://redline:hunter2@127.0.0.1:{self.port}/reviews"
        self.tls_url = f"amqps://redline:hunter2@127.0.0.1:{self.tls_port}/reviews"
        settings = {
            "listeners.tcp.1": f"127.0.0.1:{self.port}",
            "listeners.ssl.1": f"127.0.0.1:{self.tls_port}",
            "ssl_options.certfile": certificate,
            "ssl_options.keyfile": certificate,
            "ssl_options.verify": "verify_none",
            "distribution.listener.interface": "127.0.0.1",
            "default_user": "redline",
            "default_pass": "hunter2",
            "default_vhost": "reviews",
        }
        (folder / "rabbitmq.conf").write_text("".join(f"{key} = {value}\n" for key, value in settings.items()))
        (folder / "plugins").write_text("[].\n")
        erlang = {"HOME": folder, "ERL_EPMD_ADDRESS": "127.0.0.1", "ERL_EPMD_PORT": mapper_port}
        node = {
            "NODENAME": "test@localhost",
            "DIST_PORT": node_port,
            "CONFIG_FILE": folder / "rabbitmq.conf",
            "CONF_ENV_FILE": folder / "none",
            "ADVANCED_CONFIG_FILE": folder / "none.config",
            "ENABLED_PLUGINS_FILE": folder / "plugins",
            "MNESIA_BASE": folder / "data",
            "LOG_BASE": folder,
            "LOGS": "-",
            "SERVER_ERL_ARGS": "+S 1:1 +SDio 2 +sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false",
        }
        self._mapper = Background(["epmd"], **erlang)
        super().__init__([program], **erlang, **{f"RABBITMQ_{name}": value for name, value in node.items()})

    def start(self):
        if self._mapper.process is None:
            self._mapper.start()
        super().start()
        self.wait_for_output("Server startup complete")

    def stop(self):
        if self.process is not None and self.process.poll() is None:
            self.kill_family()

    def close(self):
        super().close()
        self._mapper.close()


def self_signed(file):
    """Writes a key and a certificate for 127.0.0.1 to the one file."""
    subject = ["-subj", "/CN=broker", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, "-keyout", "-", "-out", "-"]
    file.write_bytes(subprocess.run(command, check=True, capture_output=True).stdout)
    return file

"""The AMQP broker, on a real RabbitMQ."""

import json
import subprocess
import sys

import httpx
import pytest
from celery import Celery

from console.broker.config import celery_settings
from console.broker.consume import queue_lengths
from gates.errors import PlainError
from tests.support.broker import RabbitMQ, redis_program, self_signed
from tests.support.git import Host
from tests.support.processes import RL, ROOT, Background, clean_environment, free_port, wait_for
from tests.support.projects import plane_file, shop_files, write_files
from tests.support.server import Server


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return self_signed(tmp_path_factory.mktemp("tls") / "broker.pem")


@pytest.fixture(scope="module")
def rabbit(tmp_path_factory, certificate):
    with RabbitMQ(tmp_path_factory.mktemp("rabbitmq"), certificate) as running:
        yield running


def app_for(url):
    app = Celery(fixups=[], set_as_current=False)
    app.conf.update(celery_settings(url))
    return app


def ask(url):
    with app_for(url) as app:
        try:
            return queue_lengths(app, ["idle"])
        except PlainError as error:
            return str(error)


def test_a_change_set_reaches_its_verdict_through_a_worker_and_a_plane_apart(rabbit, certificate, tmp_path):
    host, home = Host(tmp_path, shop_files()), tmp_path / "home"
    write_files(tmp_path, {"plane.yml": plane_file("duckdb")})
    command = [*RL, "plane", "--env", "apart", "--plane", tmp_path / "plane.yml", "--home", tmp_path / "no home"]
    with Background(command, BROKER_URL=f"{rabbit.tls_url}?ssl_ca_certs={certificate}") as plane:
        seed = [sys.executable, "-m", "tests.support.seed", host.path, "", "a long password"]
        tokens = json.loads(subprocess.check_output(seed, cwd=ROOT, env=clean_environment(RL_HOME=home)))
        with Server(home, "--web-processes", 1, BROKER_URL=rabbit.url) as server:

            def call(path, body=None, user="author"):
                headers = {"Authorization": f"Bearer {tokens[user]}"}
                method = "GET" if body is None else "POST"
                return httpx.request(method, server.url + path, json=body, headers=headers, timeout=120, verify=False)

            def dry_run_of(name, sql):
                view = {"name": f"marts.{name}", "sql": f"{name}.sql"}
                host.push(name, {f"views/{name}.yml": view, f"views/{name}.sql": sql})
                change_set = call("/api/v1/change-sets", {"environment": "apart", "branch": name}).json()["id"]
                gates = f"/api/v1/change-sets/{change_set}/gates"
                wait_for(lambda: call(gates).json()["verdict"]["settled"], lambda: server.log + plane.log)
                report = call(gates).json()
                return report["gates"][2]["state"], report["verdict"]["submit"]["allowed"]

            is_up = 'redline_plane_up{environment="apart"} 1'
            wait_for(lambda: is_up in call("/metrics", user="admin").text, lambda: server.log + plane.log)
            assert dry_run_of("good", "select id from raw.orders") == ("passed", True)
            assert dry_run_of("bad", "select cast(status as integer) as n from raw.orders") == ("failed", False)
            assert call("/readyz").json()["broker"]
            plane.stop()
            assert plane.process.returncode == 0
            assert "hunter2" not in server.log + plane.log


def test_each_fault_of_the_address_is_named(rabbit, certificate):
    assert "does not let Redline in" in ask(rabbit.url.replace("hunter2", "wrong"))
    assert "does not let Redline in" in ask(f"{rabbit.url}-misspelt")
    assert "refused the connection" in ask(rabbit.url.replace(str(rabbit.port), str(free_port())))
    assert "certificate is not trusted" in ask(rabbit.tls_url)
    assert "another name" in ask(f"{rabbit.tls_url.replace('127.0.0.1', 'localhost')}?ssl_ca_certs={certificate}")
    assert ask(f"{rabbit.tls_url}?ssl_cert_reqs=none") == {"idle": 0}


def test_redis_over_tls_is_held_to_its_certificate_too(certificate):
    port = free_port()
    tls = [
        "--tls-port",
        port,
        "--tls-cert-file",
        certificate,
        "--tls-key-file",
        certificate,
        "--tls-auth-clients",
        "no",
    ]
    with Background([redis_program(), "--port", 0, "--bind", "127.0.0.1", "--save", "", *tls]) as redis:
        redis.wait_for_output("Ready to accept connections")
        url = f"rediss://127.0.0.1:{port}/0"
        assert "certificate is not trusted" in ask(url)
        assert ask(f"{url}?ssl_ca_certs={certificate}") == ask(f"{url}?ssl_cert_reqs=none") == {"idle": 0}

"""Engines that are elsewhere, down, killed, or set up with the project's own functions."""

import gc
import os
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import psycopg
import pytest

from gates.report.gate import State
from gates.sandbox.process import Sandbox
from tests.plane.test_cluster import alive, eventually
from tests.plane.test_routing import in_database
from tests.support.planes import by_model, job_of, open_plane
from tests.support.postgres import needs_postgres, own_cluster

pytestmark = needs_postgres
JOB = job_of({"m": "select id, upper(country) as c, min(name) over () as n from raw.customers"})
LEFT = (
    "select datname from pg_database where datname ~ '^redline_' union all "
    "select rolname from pg_roles where rolname ~ '^redline_'"
)


@pytest.fixture(scope="module")
def server():
    with own_cluster() as cluster:
        # The logins that Redline makes must get in by their passwords.
        (cluster.folder / "data" / "pg_hba.conf").write_text(
            "local all redline,modest trust\nlocal all all scram-sha-256\n"
        )
        query(cluster, "select pg_reload_conf()")
        yield cluster


def query(server, sql):
    with psycopg.connect(server.url(), autocommit=True) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else None


def by_dsn(folder, dsn, **keys):
    return open_plane(folder, engines={"duckdb": {}, "postgres": {"dsn": dsn}}, **keys)


def test_a_server_by_dsn_keeps_nothing_and_may_come_back(server, tmp_path, monkeypatch):
    monkeypatch.setenv("SCRATCH_DSN", f"{server.url()}?password=hunter2")
    with by_dsn(tmp_path, "${SCRATCH_DSN}") as plane:
        plane.warm()
        assert plane.run(JOB).differential.state == State.PASSED
        assert query(server, LEFT) == []
        assert all(engine.version for engine in plane.info().engines)

        server.stop()
        outcome, info = plane.run(JOB), plane.info()
        server.start()
        assert (outcome.dry_run.state, outcome.differential.state) == (State.PASSED, State.COULD_NOT_RUN)
        assert "PostgreSQL engine is not available" in outcome.differential.sentence
        assert "hunter2" not in repr(outcome)
        assert info.engines[1].version is None
        assert plane.run(JOB).differential.state == State.PASSED


def test_its_login_needs_no_more_than_createdb_and_createrole(server, tmp_path):
    query(server, "create role modest login")
    with by_dsn(tmp_path, server.url().replace("redline@", "modest@")) as plane:
        assert "CREATEDB and CREATEROLE" in plane.run(JOB).differential.sentence
        query(server, "alter role modest createdb createrole")
        assert plane.run(JOB).differential.state == State.PASSED
    assert query(server, LEFT) == []


def test_a_database_that_has_the_projects_name_is_left_alone(server, tmp_path):
    query(server, "create database shop")
    with by_dsn(tmp_path, server.url()) as plane:
        result = plane.run(in_database(JOB, "shop")).differential
    assert result.state == State.COULD_NOT_RUN
    assert query(server, "select 1 from pg_database where datname = 'shop'") == [(1,)]
    assert query(server, LEFT) == []


def test_what_a_killed_plane_left_on_a_server_is_swept(server, tmp_path):
    script = (
        "import sys, pathlib; from gates.plane.plane import Plane; from tests.support.planes import job_of;"
        "Plane(pathlib.Path(sys.argv[1])).run(job_of({'m': 'select pg_sleep(600) as x'}, dialect='postgres'))"
    )
    with by_dsn(tmp_path, server.url()) as plane:
        with subprocess.Popen([sys.executable, "-c", script, tmp_path / "plane.yml"]) as doomed:
            while not query(server, "select 1 from pg_stat_activity where wait_event = 'PgSleep'"):
                assert doomed.poll() is None
                time.sleep(0.05)
            assert plane.run(JOB).differential.state == State.PASSED
            assert len(query(server, LEFT)) == 2  # a living run is left alone
            doomed.kill()
        while query(server, "select 1 from pg_stat_activity where usename = 'redline' and application_name ~ '_run_'"):
            time.sleep(0.05)
        plane.run(JOB)
    assert query(server, LEFT) == []


def test_an_engine_that_cannot_start_is_never_taken_for_one_engine(tmp_path, monkeypatch):
    monkeypatch.setenv("RL_POSTGRES_BIN", str(tmp_path))
    with open_plane(tmp_path, "duckdb", "postgres") as plane:
        result = plane.run(JOB).differential
    assert (result.state, by_model(result)["m"].matched) == (State.COULD_NOT_RUN, None)
    assert "apt install postgresql" in result.sentence
    with open_plane(tmp_path, "postgres", "duckdb") as plane:
        assert plane.run(JOB).dry_run.state == State.COULD_NOT_RUN


def test_a_plane_outlives_its_processes_and_closing_it_ends_them(tmp_path):
    me = psutil.Process()
    with closing(Sandbox(forked=True)) as sandbox:
        fork_server = sandbox.call(os.getppid, seconds=60)
    others = {each for each in me.children(recursive=True) if each.pid != fork_server}

    def its_own():
        everyone = {each.pid: each for each in me.children(recursive=True) if each.pid != fork_server}
        for other in others:
            with suppress(psutil.NoSuchProcess):
                for each in (other, *other.children(recursive=True)):
                    everyone.pop(each.pid, None)
        return list(everyone.values())

    with open_plane(tmp_path, "duckdb", "postgres") as plane:
        assert plane.run(JOB).differential.state == State.PASSED
        doomed = its_own()
        for process in doomed:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        eventually(lambda: not any(map(alive, doomed)))
        assert plane.run(JOB).differential.state == State.PASSED
    gc.collect()  # a run that met a dead sandbox may have left its traceback in a cycle
    assert its_own() == []


def test_declared_functions_come_from_the_setup_files(tmp_path):
    job = job_of(
        {"m": "select id, net(amount) as a, util.twice(id) as b from raw.orders"}, functions=["net", "util.twice"]
    )
    (tmp_path / "duckdb.sql").write_text(
        "create macro net(x) as x * 0.8; create schema util; create macro util.twice(x) as x * 2"
    )
    postgres = tmp_path / "postgres.sql"
    postgres.write_text("create function net(x numeric) returns numeric language sql return x * 0.8;")
    engines = {"duckdb": {"setup": "duckdb.sql"}, "postgres": {"setup": "postgres.sql"}}
    with open_plane(tmp_path, engines=engines) as plane:
        result = plane.run(job).differential
        assert result.state == State.COULD_NOT_RUN
        assert [(each.rule, each.construct) for each in result.findings] == [("function-not-set-up", "util.twice")]

        twice = "create schema util; create function util.twice(x bigint) returns bigint language sql return x * 2"
        postgres.write_text(postgres.read_text() + twice)
        assert plane.run(job).differential.state == State.PASSED
        assert plane.run(job_of({"m": "select net(1, 2) as a"}, functions=["net"])).dry_run.state == State.FAILED

        postgres.write_text("nonsense")
        assert "`setup` file does not run" in plane.run(job).differential.sentence

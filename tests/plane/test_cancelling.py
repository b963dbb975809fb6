"""A run that is called off ends at once, gives no outcome, and leaves the plane and its servers as they were."""

import threading

import psutil
import psycopg
import pytest

from gates.common.background import in_background
from gates.sandbox.cancelling import Cancelled, cancelled_by
from tests.support.planes import job_of, open_plane
from tests.support.postgres import needs_postgres, new_database, own_cluster
from tests.support.processes import wait_for

QUICK = "select id from raw.orders"
ENDLESS = "with recursive t(n) as (select 1 union all select 1 from t) select count(*) as n from t"
SLEEPS = "select pg_sleep(900)::text as slept"
PATIENT = {"model_seconds": 900, "run_seconds": 900}


@pytest.fixture(scope="module")
def server():
    with own_cluster() as cluster:
        yield cluster


def start(plane, job, progress=None):
    event = threading.Event()

    def run():
        with cancelled_by(event):
            return plane.run(job, progress)

    return event, in_background(run)


def cancel(event, running):
    event.set()
    assert isinstance(running.exception(60), Cancelled)


def rows(url, query):
    with psycopg.connect(url) as connection:
        return connection.execute(query).fetchall()


def test_an_endless_query_ends_with_its_process_and_the_next_run_passes(tmp_path):
    def spinning():
        children = psutil.Process().children(recursive=True)
        return next((each for each in children if each not in earlier and each.cpu_times().user > 2.5), None)

    earlier = psutil.Process().children(recursive=True)
    with open_plane(tmp_path, "duckdb", limits=PATIENT) as plane:
        event, running = start(plane, job_of({"a": ENDLESS}))
        engine = wait_for(spinning)
        cancel(event, running)
        wait_for(lambda: not engine.is_running())
        assert plane.run(job_of({"a": QUICK})).dry_run.state == "passed"


@needs_postgres
@pytest.mark.parametrize("managed", [True, False])
def test_a_server_keeps_neither_the_query_nor_its_database_and_another_run_goes_on(tmp_path, server, managed):
    engines = {"postgres": {"managed": True} if managed else {"dsn": server.url()}}
    sleepers = "select datname from pg_stat_activity where wait_event = 'PgSleep'"
    with open_plane(tmp_path, engines=engines, limits=PATIENT) as plane:
        url, job = plane._pools["postgres"].provider.address(), job_of({"a": SLEEPS}, dialect="postgres")
        event, running = start(plane, job)
        ((database,),) = wait_for(lambda: rows(url, sleepers))
        other_event, other = start(plane, job)
        wait_for(lambda: len(rows(url, sleepers)) == 2)

        cancel(event, running)
        names = "select datname from pg_database union select rolname from pg_roles"
        wait_for(lambda: (database,) not in rows(url, names))
        assert (len(rows(url, sleepers)), other.done()) == (1, False)
        cancel(other_event, other)
        assert plane.run(job_of({"a": QUICK}, dialect="postgres")).dry_run.state == "passed"


@needs_postgres
def test_a_draw_that_waits_on_its_source_stops_there_too(tmp_path, server):
    url = new_database(server)
    with psycopg.connect(url) as source:
        source.execute("create view notes as select 1 as id from pg_sleep(900)")
    files = {"catalog/app.yml": {"tables": [{"name": "app.notes", "columns": {"id": "integer"}}]}}
    sleepers = "select 1 from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"
    with open_plane(tmp_path, "duckdb", sources={"app": {"postgres": url}}) as plane:
        event, running = start(plane, job_of({"a": "select id from app.notes"}, files=files))
        wait_for(lambda: rows(url, sleepers))
        cancel(event, running)
        wait_for(lambda: not rows(url, "select 1 from pg_stat_activity where application_name = 'redline'"))


@needs_postgres
def test_an_engine_that_was_idle_is_emptied_too(tmp_path):
    with open_plane(tmp_path, "postgres") as plane:
        url, event = plane._pools["postgres"].provider.address(), threading.Event()
        with pytest.raises(Cancelled), cancelled_by(event):
            plane.run(job_of({"a": QUICK, "b": QUICK}), lambda said: "model 2" in said and event.set())
        wait_for(lambda: not rows(url, "select 1 from pg_database where datname like 'redline_run_%'"))

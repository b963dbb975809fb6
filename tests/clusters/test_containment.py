"""What an author's SQL cannot do on a cluster, with the Dialect gate out of the way."""

import json
import os
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import psutil
import pyarrow as pa
import pytest

from gates.plane.engines.interface import Bounds, Load, Opening
from gates.plane.engines.registry import plugins
from gates.plane.engines.session import Input, Session
from gates.plane.engines.spark.engine import Spark
from gates.plane.engines.spark.server import PREFIX
from gates.plane.engines.trino.engine import Trino
from gates.plane.failure import ErrorClass, Failure
from tests.support.clusters import connection_keys, execute, needs, spark_server, stored_table
from tests.support.processes import Background, is_running, run_rl, wait_for
from tests.support.projects import as_bytes, shop_files, write_files

pytestmark = pytest.mark.services
BOUNDS = Bounds(seconds=120, memory_bytes=2**29, output_rows=1000, output_bytes=2**20)
MARKER = "c4nary"
ROWS = Load(("raw", "t"), pa.table({"v": [MARKER]}), ("VARCHAR",))
GIVEN = {ROWS.relation: Input("rows", False, lambda: ROWS)}
REACHING = {
    "spark": [
        "select * from vault.secret",
        "select * from spark_catalog.vault.secret",
        "select * from identifier('vault.' || 'secret')",
        "select * from text.`{file}`",
        "select java_method('java.lang.System', 'getProperty', 'user.dir') as x",
        "select `Reflect` /**/ ('java.lang.System', 'getProperty', 'user.dir') as x",
        "select identifier('try_' || 'reflect')('java.lang.System', 'getProperty', 'user.dir') as x",
        "select transform(v) using 'touch {file}.made' as (x) from raw.t",
        "select from_xml('<a/>', 'a int', map('rowValidationXSDPath', '{file}')) as x",
        "with a as (select 1 as n) insert into vault.secret select * from a",
        "execute immediate 'select * from vault.secret'",
        "set spark.sql.runSQLOnFiles = true",
    ],
    "trino": [
        "select * from lake.vault.secret",
        "select * from system.runtime.queries",
        "select * from memory.information_schema.tables",
        "select * from table(lake.system.query(query => 'select 1'))",
        "select * from table(exclude_columns(input => table(lake.vault.secret), columns => descriptor(n)))",
        "table lake.vault.secret",
        "insert into lake.vault.secret values (2)",
        "call system.runtime.kill_query(query_id => 'a', message => 'b')",
    ],
}
ENDLESS = {
    "spark": "select max(id) as n from range(1000000000000)",
    "trino": "select max(sequential_number) as n from table(sequence(1, 1000000000000))",
}
RUN_FOR_EVER = """
import sys
from tests.clusters.test_containment import *
with opened(sys.argv[1], json.loads(sys.argv[2])) as session:
    session.run("select v from raw.t", (), GIVEN)
    print("loaded")
    session.run(ENDLESS[sys.argv[1]], (), GIVEN)
"""


def provider_of(cluster, keys, bounds=BOUNDS):
    needs(cluster)
    return plugins()[cluster].provider(plugins()[cluster].settings.model_validate(keys).settled(), bounds)


def opened(cluster, keys=None, bounds=BOUNDS):
    return closing(Session(provider_of(cluster, keys or connection_keys(cluster), bounds), bounds, None))


def failure_of(function, *arguments):
    with pytest.raises(Failure) as raised:
        function(*arguments)
    return raised.value


def scratch_schemas():
    return {name for (name,) in execute("trino", "show schemas from memory") if name.startswith("redline_run")}


def running_on_trino():
    is_endless = "state = 'RUNNING' and query like '%max(s' || 'eq%'"
    return execute("trino", f"select query_id from system.runtime.queries where {is_endless}")


@pytest.fixture(scope="module")
def secret(cluster):
    stored_table(cluster, "vault", "secret", "select 1 as n, 2 as m")
    return f"{'lake.' * (cluster == 'trino')}vault.secret"


def test_it_reaches_no_file_method_or_other_table_and_writes_nothing(cluster, secret, tmp_path):
    (file := tmp_path / "file").write_text(MARKER)
    with opened(cluster) as session:
        for sql in REACHING[cluster]:
            with pytest.raises(Failure) as raised:
                session.run(sql.format(file=file), (), GIVEN)
            assert raised.value.error_class.is_fault_of_sql, sql
        assert session.run("select '${env:HOME}' as x", (), {}).rows[0].to_pylist() == ["${env:HOME}"]
    assert (execute(cluster, f"select n from {secret}"), list(tmp_path.iterdir())) == ([[1]], [file])


def test_a_real_table_reads_like_a_missing_one_and_its_name_is_free_for_the_sample(cluster, secret):
    with opened(cluster) as session:
        said = [failure_of(session.run, f"select * from {each}", (), {}) for each in (secret, "a.b")]
        assert said[0].args == said[1].args
        sample = replace(ROWS, relation=tuple(secret.split(".")))
        given = {sample.relation: Input("own", False, lambda: sample)}
        assert session.run(f"select * from {secret}", (), given).rows.to_pylist() == [{"c0": MARKER}]


def test_the_clusters_own_plan_is_checked_too_in_case_it_parses_otherwise(cluster, secret):
    provider = provider_of(cluster, connection_keys(cluster))
    reaching = [f"select * from {secret}", f"select (select max(n) from {secret}) as x"]
    if cluster == "spark":
        wide = ", ".join(f"{n} as c{n}" for n in range(40))
        reaching += [
            f"select {wide}, reflect('java.lang.Math', 'random') as x",
            "select transform(1) using 'true' as (x)",
        ]
    kind = Spark if cluster == "spark" else Trino
    with closing(kind(Opening(BOUNDS, address=provider.address(), variables=provider.variables()))) as engine:
        engine.check_plan("select 1 as x")
        for sql in reaching:
            assert failure_of(engine.check_plan, sql).error_class is ErrorClass.NOT_PERMITTED, sql


def test_two_runs_at_once_each_read_their_own_rows(cluster):
    other = replace(ROWS, rows=pa.table({"v": ["other"]}))
    with opened(cluster) as one, opened(cluster) as two:
        one.run("select v from raw.t", (), GIVEN)
        two.run("select v from raw.t", (), {ROWS.relation: Input("rows", False, lambda: other)})
        assert one.run("select v from raw.t", (), GIVEN).rows[0].to_pylist() == [MARKER]


def test_a_statement_that_overruns_is_cancelled_there(cluster):
    with opened(cluster, bounds=replace(BOUNDS, seconds=5)) as session:
        failure = failure_of(session.run, ENDLESS[cluster], (), {})
        assert failure.error_class is ErrorClass.TIME_LIMIT
        wait_for(lambda: is_idle(cluster), "the cluster to stop")


def is_idle(cluster):
    if cluster == "trino":
        return not running_on_trino()
    return (
        "TEST_SPARK_REMOTE" in os.environ
        or psutil.Process(int((spark_server().folder / "pid").read_text())).cpu_percent(1) < 20
    )


@pytest.mark.parametrize("whole_family", [False, True])
def test_a_killed_plane_leaves_no_table_and_no_query_on_trino(whole_family):
    before = scratch_schemas()
    command = [sys.executable, "-u", "-c", RUN_FOR_EVER, "trino", json.dumps(connection_keys("trino"))]
    with Background(command) as plane:
        plane.wait_for_output("loaded")
        wait_for(running_on_trino, "the query to start")
        assert len(scratch_schemas() - before) == 1
        plane.kill_family() if whole_family else plane.kill()
    if whole_family:  # the next run clears up
        # Its time limit, which would end it, is far off.
        execute("trino", f"call system.runtime.kill_query('{running_on_trino()[0][0]}', 'Over')")
        with opened("trino") as session:
            session.open()
    wait_for(lambda: scratch_schemas() <= before and not running_on_trino(), "Trino to be clear")


def test_a_killed_plane_takes_its_private_spark_along():
    needs("spark")
    with tempfile.TemporaryDirectory() as folder:
        with Background(
            [sys.executable, "-u", "-c", RUN_FOR_EVER, "spark", '{"managed": true}'], TMPDIR=folder
        ) as plane:
            plane.wait_for_output("loaded")
            family = plane.family()
            assert any(each.name() == "java" for each in family)
            assert not any(MARKER.encode() in path.read_bytes() for path in Path(folder).rglob("*.log"))
            plane.kill()
        wait_for(lambda: not any(map(is_running, family)), "Spark to end")
        assert list(Path(folder).glob(f"{PREFIX}*")) == []


def test_no_value_shows_in_any_output_when_a_model_or_a_source_fails_on_it(cluster, tmp_path):
    source = stored_table(cluster, "marked", "t", f"select '{MARKER}' as v")
    place = f"{'lake.' * (cluster == 'trino')}marked"
    execute(cluster, f"create or replace view {place}.broken as select cast(v as integer) as v from {place}.t")
    tables = [{"name": "raw.t", "columns": {"v": "text"}}, {"name": "raw.broken", "columns": {"v": "integer"}}]
    raising = "raise_error(v)" if cluster == "spark" else "fail(v)"
    failing = {"cast": "select cast(v as integer) as n from raw.t", "raised": f"select {raising} as n from raw.t"}
    plane = {"engines": {cluster: connection_keys(cluster)}, "sources": {"raw": source}}
    for folder, models, state in (("a", failing, "failed"), ("b", {"m": "select v from raw.broken"}, "could not run")):
        files = shop_files(
            models, {"catalog/raw.yml": {"tables": tables}, "plane.yml": as_bytes(plane)}, dialect=cluster
        )
        write_files(tmp_path / folder, files)
        done = run_rl("check", "--all", cwd=tmp_path / folder)
        assert (done.returncode, state in done.stdout.replace("_", " ")) == (1, True), done.stdout + done.stderr
        assert MARKER not in done.stdout + done.stderr

"""A plane imports Arrow at its first run, so these tests need a process that has not imported it."""

import pickle
import subprocess
import sys

import pytest

from tests.support.planes import job_of, reading
from tests.support.postgres import database_with, needs_postgres
from tests.support.processes import ROOT, clean_environment
from tests.support.projects import write_files

pytestmark = needs_postgres

# Arrow's import is held half-way, as on a busy machine, so that any other thread that wants it gets there first.
SLOW_TO_IMPORT = """
import pickle, sys, time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from gates.plane.plane import Plane

def hold(event, arguments):
    if event == "exec" and getattr(arguments[0], "co_filename", "").endswith("/pyarrow/__init__.py"):
        print("held")
        time.sleep(1)

jobs = [pickle.loads(Path(sys.argv[1], "job").read_bytes())] * int(sys.argv[2])
sys.addaudithook(hold)
with Plane(Path(sys.argv[1], "plane.yml")) as plane, ThreadPoolExecutor() as threads:
    plane.warm()
    for outcome in threads.map(plane.run, jobs):
        print(outcome.dry_run.state.value)
"""
NOTES = {"catalog/app.yml": {"tables": [{"name": "app.notes", "columns": {"id": "integer"}}]}}


@pytest.mark.parametrize("at_once", [1, 2])
def test_the_first_runs_pass_however_slowly_arrow_is_imported(tmp_path, at_once):
    source = database_with("create table notes as select 1 as id")
    write_files(tmp_path, {"plane.yml": {"engines": {"duckdb": {}}, "sources": {"app": {"postgres": source}}}})
    job = reading(job_of({"ids": "select id from app.notes"}, files=NOTES), "app.notes")
    (tmp_path / "job").write_bytes(pickle.dumps(job))
    command = [sys.executable, "-c", SLOW_TO_IMPORT, tmp_path, str(at_once)]
    done = subprocess.run(command, cwd=ROOT, env=clean_environment(), capture_output=True, text=True)
    assert done.stdout.split() == ["held", *["passed"] * at_once], done.stderr

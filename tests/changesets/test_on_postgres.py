"""Where the two databases differ: locks, triggers, and what text and JSON may hold."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.postgres import needs_postgres, new_database

HERE = Path(__file__).parent
TESTS = (
    "test_life_cycle.py",
    "test_races.py",
    "test_runs.py",
    "test_access.py::test_audit_events_are_never_edited",
    "test_review.py::test_the_inbox_search_and_filters",
    "../pages/test_audit_record.py::test_the_filters_find_what_the_page_shows",
    "../pulls/test_statuses.py::test_an_approval_in_one_environment_does_not_open_another",
)


@needs_postgres
def test_the_life_cycle_on_postgres(tmp_path):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--ds=tests.changesets.postgres_settings",
        f"--basetemp={tmp_path}",
    ]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    done = subprocess.run(
        [*command, "-p", "no:cacheprovider", *(str(HERE / file) for file in TESTS)],
        env=environment | {"RL_TEST_DATABASE_URL": new_database()},
        cwd=HERE.parents[1],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-2000:]

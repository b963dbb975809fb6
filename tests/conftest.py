import os
import sys

import pytest
from hypothesis import settings

from gates.sandbox.child import RECURSION_LIMIT

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Tests call the sandboxed code in this process too.
sys.setrecursionlimit(RECURSION_LIMIT // 4)

# These take minutes, and go first so that no worker is left alone with one at the end.
SLOW = (
    "tests/faults/",
    "tests/browser/",
    "tests/changesets/test_on_postgres",
    "tests/dbt/test_real_dbt",
    "tests/cli/test_ci_recipes",
)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        # One worker takes a whole file, and one takes all that share the browser's demo, so each is set up once.
        group = "browser" if item.nodeid.startswith("tests/browser/") else item.nodeid.partition("::")[0]
        if item.get_closest_marker("services"):  # and one takes all that share a cluster
            group = "spark" if "spark" in item.name else "trino"
        item.add_marker(pytest.mark.xdist_group(group))
    yield
    items.sort(key=lambda item: not item.nodeid.startswith(SLOW))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))


def _fail_a_skip_in_ci(report):
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"With CI=true a skip is a failure: {report.longrepr}"
    return report

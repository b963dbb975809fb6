import os
import sys

import pytest
from hypothesis import settings

from gates.sandbox.child import RECURSION_LIMIT

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Tests call the sandboxed code in this process too.
sys.setrecursionlimit(RECURSION_LIMIT // 4)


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

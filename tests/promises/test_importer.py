"""The importer of old paths, on three throwaway root packages that are wired like Redline's."""

import subprocess
import sys
from textwrap import dedent

import pytest

TABLE = {
    "low.lane": "low.run.connection",
    "low.lane.Lane": "low.run.connection.Connection",
    "low.lane.Outcome": "low.results.LaneOutcome",
    "low.binding": "low.sql.binder",
    "low.binding.bound": "low.results",
    "low.results.Tally": "low.results.Counts",
    "low.results.unneeded": "low.legacy.unneeded",
    "low.run": "low.run.runner",
    "low.heap.first": "low.results.Counts",
    "low.broken": "low.needs_extra",
    "high.keeper": "high.sweeper",
    "high.VERSION": "low.results.LIMIT",
    "top.cli.render": "high.sweeper",
}
MAIN = "if __name__ == '__main__': print('ran', __file__.rpartition('/')[2])"
FILES = {
    "low/__init__.py": f"from gates.importer import Importer\nImporter({TABLE!r}).install()",
    "low/results.py": "class Counts: ...\nclass LaneOutcome: ...\nLIMIT = 3",
    "low/legacy.py": "def unneeded(): return 'still here'",
    "low/needs_extra.py": "import not_installed",
    "low/run/__init__.py": "",
    "low/run/runner.py": "connection = 'not the module'\ndef run_job(): ...",
    "low/run/connection.py": f"class Connection: ...\nclass Outcome: ...\nSIZE = 1\ndef size(): return SIZE\n{MAIN}",
    "low/sql/__init__.py": "",
    "low/sql/binder/__init__.py": "def bind(): ...",
    "low/sql/binder/__main__.py": MAIN,
    "low/sql/binder/scope.py": "class Scope: ...",
    "low/binding/__pycache__/left-behind": "",
    "high/__init__.py": "import low",
    "high/sweeper.py": "def sweep(): ...",
    "top/__init__.py": "import low",
    "top/cli/__init__.py": "",
}
PROGRAMS = {
    "a module, by each form of import": """
        import low.lane
        from low import lane
        from low.lane import size
        from low.run import connection
        assert low.lane is lane and lane.size is size is connection.size
    """,
    "a module, asked of its package first": "from low import lane; assert lane.SIZE == 1",
    "a package and what is in it": """
        from low.binding.scope import Scope
        from low.binding import bind, scope
        import low.sql.binder.scope
        assert Scope is scope.Scope is low.sql.binder.scope.Scope and bind is low.sql.binder.bind
        assert low.sql.binder.scope.__name__ == low.sql.binder.scope.__spec__.name == "low.sql.binder.scope"
    """,
    "a module that left a package that moved": "from low.binding.bound import LIMIT; assert LIMIT == 3",
    "a name renamed in a module that moved": """
        from low.lane import Lane
        from low.run import connection
        assert Lane is connection.Connection and not hasattr(connection, "Lane")
    """,
    "a name that means something else in the new module": """
        from low.lane import Outcome
        assert Outcome.__name__ == "LaneOutcome"
    """,
    "a name renamed in a module that stayed": """
        from low.results import Counts, Tally, unneeded
        assert Tally is Counts and unneeded() == "still here"
    """,
    "a module that became a package": """
        import sys
        from low.run import connection
        assert connection.SIZE == 1 and "low.run.runner" not in sys.modules
        from low.run import run_job
        assert run_job.__module__ == "low.run.runner"
    """,
    "a module that was split up": "from low.heap import first; assert first.__name__ == 'Counts'",
    "a root package that is imported first": "from high import VERSION, keeper; assert VERSION == 3 and keeper.sweep",
    "a root package that is imported later": "import low; from high import VERSION; assert VERSION == 3",
    "from one root package to another": "from top.cli.render import sweep; assert sweep.__module__ == 'high.sweeper'",
    "a star": "from low.lane import *; assert Lane.__name__ == 'Connection' and size() == 1",
    "a pickle": "import pickle; assert pickle.loads(b'clow.lane\\nLane\\n.').__name__ == 'Connection'",
    "a patch reaches the code that runs": """
        from unittest import mock
        from low.run.connection import size
        with mock.patch("low.lane.SIZE", 2):
            assert size() == 2
        assert size() == 1
    """,
    "a module that stayed keeps its loader and its files": """
        import importlib.resources, inspect, low.results, low.run
        assert "class Counts" in inspect.getsource(low.results)
        assert type(low.results.__loader__).__name__ == "SourceFileLoader"
        assert importlib.resources.files("low.run").joinpath("runner.py").is_file()
    """,
    "nothing is imported before it is asked for": """
        import sys, high, low.results, low.run, top.cli
        loaded = {name for name in sys.modules if name.partition(".")[0] in ("low", "high", "top")}
        assert loaded == {"high", "low", "low.results", "low.run", "top", "top.cli"}, loaded
    """,
}


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    root = tmp_path_factory.mktemp("packages")
    for path, text in FILES.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    return lambda *arguments: subprocess.run([sys.executable, *arguments], cwd=root, capture_output=True, text=True)


@pytest.mark.parametrize("case", PROGRAMS)
def test_an_old_path_works(python, case):
    ran = python("-W", "error", "-c", dedent(PROGRAMS[case]))
    assert (ran.returncode, ran.stderr) == (0, "")


@pytest.mark.parametrize(("module", "file"), [("low.lane", "connection.py"), ("low.binding", "__main__.py")])
def test_an_old_module_runs_as_a_program(python, module, file):
    assert python("-m", module).stdout == f"ran {file}\n"


@pytest.mark.parametrize(
    ("program", "error"),
    [
        ("import low.nothing", "No module named 'low.nothing'"),
        ("import low.binding.nothing", "No module named 'low.binding.nothing'"),
        ("from low.lane import nothing", "cannot import name 'nothing' from 'low.lane'"),
        ("from low.heap import nothing", "cannot import name 'nothing' from 'low.heap'"),
        ("import low.results; low.results.nothing", "module 'low.results' has no attribute 'nothing'"),
        ("import high.VERSION", "No module named 'high.VERSION'"),
        ("import low.broken", "No module named 'not_installed'"),
    ],
)
def test_what_is_missing_is_named_as_usual(python, program, error):
    assert error in python("-c", program).stderr.splitlines()[-1]

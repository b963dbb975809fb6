"""The hook, under the real pre-commit."""

import shlex
import subprocess
import sys

import pytest
import yaml

from tests.support.git import git
from tests.support.processes import RL, ROOT, clean_environment
from tests.support.projects import shop_files, write_files


@pytest.mark.parametrize(
    ("change", "passes"),
    [(["rm", "catalog/raw.yml"], False), (["mv", "pipelines/p/a.sql", "a.old"], False), (["rm", "README.md"], True)],
)
def test_a_commit_that_only_deletes_or_renames_is_judged(tmp_path, change, passes):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    # The rl that is here already, in place of one that pre-commit would install.
    hook |= {"language": "system", "entry": hook["entry"].replace("rl", shlex.join(RL), 1)}
    files = {".pre-commit-config.yaml": {"repos": [{"repo": "local", "hooks": [hook]}]}, "README.md": "Hello"}
    write_files(project := tmp_path / "project", shop_files({"a": "select id from raw.orders"}, files))
    for words in (["init", "-q", "-b", "main"], ["add", "-A"], ["commit", "-qm", "Start"], change):
        git(project, *words)
    command, variables = [sys.executable, "-m", "pre_commit", "run"], clean_environment(PRE_COMMIT_HOME=tmp_path / "pc")
    done = subprocess.run(command, cwd=project, env=variables, capture_output=True, text=True)
    assert ("Passed" if passes else "exit code: 1") in done.stdout, done.stdout + done.stderr

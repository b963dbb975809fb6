"""A project, a plane file, a policy and a Metabase snapshot that the release wrote still serve the local commands."""

import json
import shutil

import pytest

from tests.promises.home import RELEASED
from tests.promises.surface import key_paths
from tests.support.git import git
from tests.support.postgres import needs_postgres
from tests.support.processes import run_rl

ANSWERS = json.loads((RELEASED / "project-answers.json").read_text())


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """With the edit that the release was asked about."""
    folder = shutil.copytree(RELEASED, tmp_path_factory.mktemp("released") / "copy") / "project"
    for words in (("init", "--initial-branch=main"), ("add", "."), ("commit", "-m", "Start")):
        git(folder, *words)
    model = folder / "pipelines" / "sql" / "by_channel.sql"
    model.write_text(model.read_text().replace("count(*)", "count(shipped_on)"))
    return folder


@needs_postgres
@pytest.mark.parametrize("command", ANSWERS)
def test_a_command_gives_the_same_exit_code_and_keys(project, command):
    done = run_rl(*command.split(), "-o", "json", cwd=project)
    assert done.returncode == ANSWERS[command]["exit"], done.stdout + done.stderr
    assert set(ANSWERS[command]["keys"]) - key_paths(json.loads(done.stdout)) == set()


def test_the_snapshot_still_leads_to_its_dashboard(project):
    assert "Board pack" in run_rl("impact", "--base", "main", "--metabase", "../metabase.json", cwd=project).stdout

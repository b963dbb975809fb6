"""`rl upload`, with its HTTP handed to Django's test client."""

import json
from datetime import UTC, datetime
from functools import partial

import httpx
import pytest
from click.testing import CliRunner

from changesets.models import MetabaseUpload
from console.cli.main import rl
from gates.errors import PlainError
from tests.support.dbt import DbtProject
from tests.support.projects import write_files


@pytest.fixture
def upload(site, client, monkeypatch):
    def forward(request):
        headers = {"Authorization": request.headers["Authorization"]}
        answer = client.generic(
            "POST", request.url.path, request.read(), request.headers["Content-Type"], headers=headers
        )
        return httpx.Response(answer.status_code, content=answer.content)

    def run(*words, scopes=("upload",)):
        variables = {"RL_URL": "http://127.0.0.1", "RL_TOKEN": site.token("agent", scopes)}
        return CliRunner().invoke(rl, ["upload", *words], env=variables, catch_exceptions=False)

    monkeypatch.setattr(httpx, "Client", partial(httpx.Client, transport=httpx.MockTransport(forward)))
    monkeypatch.chdir(site.host.clone)
    return run


def compile_in(folder, project):
    artifacts = project.artifacts()
    write_files(folder, {"manifest.json": artifacts.manifest, "catalog.json": artifacts.catalog})
    return ["--manifest", str(folder / "manifest.json")]


def test_a_change_set_is_unreadable_until_the_artifacts_of_both_sides_arrive(site, upload, tmp_path):
    base, head = DbtProject(), DbtProject({"extra": "select 1 as one"})
    tip = site.host.push("main", base.files | {"catalog/raw.yml": None, "pipelines/p/pipeline.yml": None})
    change_set = site.propose(files=head.files)
    assert site.states(change_set)[0] == "unreadable"

    for_another_commit = upload(*compile_in(tmp_path, head), "--commit", tip[:10])
    assert (for_another_commit.exit_code, "extra.sql" in for_another_commit.stdout) == (1, True)
    assert "and the catalog" in upload(*compile_in(tmp_path, head)).stdout
    assert json.loads(upload(*compile_in(tmp_path, base), "--commit", tip[:10], "-o", "json").stdout)["commit"] == tip
    site.work()
    assert site.states(change_set)[0] == "passed"


def test_a_snapshot_takes_the_upload_scope_and_must_be_readable(upload, tmp_path):
    snapshot = {"format": "redline-metabase", "version": 1, "taken_at": datetime.now(UTC).isoformat()}
    write_files(tmp_path, {"whole": json.dumps(snapshot | {"cards": [], "dashboards": []}), "cut": '{"format": "re'})
    assert upload("--metabase", str(tmp_path / "whole"), scopes=None).stdout == "This token lacks the upload scope.\n"
    assert upload("--metabase", str(tmp_path / "cut")).exit_code == 1
    assert not MetabaseUpload.objects.exists()
    assert upload("--metabase", str(tmp_path / "whole")).exit_code == 0
    assert MetabaseUpload.objects.get().taken_at.isoformat() == snapshot["taken_at"]


def test_a_missing_manifest_names_the_command_that_makes_it(upload):
    with pytest.raises(PlainError, match=r"target/manifest\.json cannot be read .* Run dbt compile first\."):
        upload()

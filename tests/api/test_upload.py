"""`rl upload`, with its HTTP handed to Django's test client."""

import json
import os
from datetime import UTC, datetime
from functools import partial

import httpx
import pytest
from click.testing import CliRunner

from changesets.actions import sync
from changesets.models import ArtifactUpload, MetabaseUpload
from console.cli.main import rl
from gates.errors import PlainError
from tests.support.dbt import DbtProject
from tests.support.git import git
from tests.support.projects import shop_files, write_files


@pytest.fixture
def upload(site, client, monkeypatch):
    def forward(request):
        headers = {"Authorization": request.headers["Authorization"]}
        kind = request.headers.get("Content-Type", "")
        answer = client.generic("POST", request.url.path, request.read(), kind, headers=headers)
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


EXTRA = {"extra": "select 1 as one"}
OTHER = {"other": "select 2 as two"}
BOTH = DbtProject(EXTRA | OTHER)


@pytest.fixture
def behind(site, upload, tmp_path):
    """A change, whose target branch has since gained a model and has its artifacts."""
    site.host.push("main", dict.fromkeys(shop_files()) | DbtProject().files)
    change_set = site.propose(files=DbtProject(EXTRA).files, by=site.admin)
    moved = DbtProject(OTHER)
    site.host.push("main", moved.files)
    assert upload(*compile_in(tmp_path, moved)).exit_code == 0
    return change_set


def merge_here(site, *how):
    git(site.host.clone, "checkout", "--quiet", "--force", "--detach", site.host.head())
    git(site.host.clone, "merge", "--no-commit", *how, site.host.head("change"))
    git(site.host.clone, "commit", "--message", "Merge")


def dialect(site, change_set):
    sync.sync_now(site.admin)
    site.work()
    return site.states(change_set)[0]


@pytest.mark.parametrize("how", ["merge", "squash", "shallow"])
def test_a_merge_that_was_never_pushed_is_taken(site, upload, behind, tmp_path, monkeypatch, how):
    assert upload("--missing").stdout == f"{site.host.head()} {site.host.head('change')}\n"
    merge_here(site, *["--squash"] * (how == "squash"))
    if how == "shallow":
        git(tmp_path, "clone", "--quiet", "--depth=1", site.host.clone.as_uri(), "shallow")
        monkeypatch.chdir(tmp_path / "shallow")
    assert upload(*compile_in(tmp_path, BOTH)).exit_code == 0
    assert (dialect(site, behind), upload("--missing").stdout) == ("passed", "")


def test_a_merge_with_an_older_target_branch_gives_no_pass(site, upload, behind, tmp_path):
    merge_here(site)
    older = git(site.host.clone, "rev-parse", "HEAD")
    project = DbtProject(EXTRA | OTHER)
    project.manifest["metadata"]["invocation_id"] = "one compile"
    compiled = compile_in(tmp_path, project)
    site.host.push("main", {"dbt_project.yml": "name: shop\nvars: {least: 100}\n"})
    assert upload(*compile_in(tmp_path / "main", DbtProject(OTHER))).exit_code == 0
    assert "not made with the latest commit of main" in upload(*compiled, "--commit", older).stdout

    merge_here(site)
    os.utime("dbt_project.yml", (2**32, 2**32))
    assert "dbt_project.yml is newer than dbt's manifest" in upload(*compiled).stdout
    assert "already uploaded for other files" in upload(*compiled, "--commit", "HEAD").stdout
    assert dialect(site, behind) == "unreadable"


def test_a_merge_with_anything_more_in_it_is_refused(site, upload, behind, tmp_path):
    merge_here(site)
    for path in ("dbt_project.yml", "models/new.yml", "vars.yml"):
        write_files(site.host.clone, {path: "name: shop\nvars: {}\n"})
        assert f"differs from the commit in {path}" in upload(*compile_in(tmp_path, BOTH), "--commit", "HEAD").stdout
        git(site.host.clone, "stash", "--include-untracked")
    git(site.host.clone, "stash", "pop")
    git(site.host.clone, "add", "--all")
    git(site.host.clone, "commit", "--amend", "--no-edit")
    assert "not what git makes by merging" in upload(*compile_in(tmp_path, BOTH)).stdout
    assert ArtifactUpload.objects.count() == 1

    merge_here(site)
    write_files(site.host.clone, {"profiles.yml": "", "target/run/model.sql": "", "package-lock.yml": ""})
    assert upload(*compile_in(tmp_path, BOTH)).exit_code == 0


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

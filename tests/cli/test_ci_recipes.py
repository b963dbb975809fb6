"""The recipes of docs/ci.md: their own commands, in checkouts shaped as GitHub and GitLab make them.

In each, the target branch has moved on since the branch left it, and moves again after the merge is made.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pytest
import yaml

from tests.dbt.test_real_dbt import DBT
from tests.support.git import Host, git
from tests.support.processes import ROOT, clean_environment, run_rl
from tests.support.projects import plane_file, shop_files, write_files

BLOCKS = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)
ACTIONLINT = shutil.which("actionlint", path=f"{sys.prefix}/actionlint/bin") or shutil.which("actionlint")
needs_dbt = pytest.mark.skipif(DBT is None, reason="No dbt: `make test` installs dbt-core and dbt-duckdb.")


def workflow(with_dbt):
    return BLOCKS[0].partition("      - name: Check")[0] + BLOCKS[1] if with_dbt else BLOCKS[0]


def gitlab_job(with_dbt):
    return yaml.safe_load(BLOCKS[2])["redline"] | (yaml.safe_load(BLOCKS[3]) if with_dbt else {})


@dataclass
class Job:
    code: int
    log: str
    summary: str
    # The file, line and rule of each error.
    errors: list


def shell(folder, commands, **variables):
    """Installing is left out: `rl` and dbt are here."""
    script = "\n".join(each for each in commands if not re.match(r"(pipx?|apt-get) ", each))
    variables = clean_environment(DO_NOT_TRACK="1", GIT_CONFIG_GLOBAL=os.devnull, TMPDIR=folder.parent, **variables)
    variables["PATH"] = os.pathsep.join(
        [str(Path(sys.executable).parent), str(Path(DBT or "/").parent), os.environ["PATH"]]
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(["bash", "-e", "-c", script], cwd=folder, env=variables, text=True, **pipes)


def merge_ref(host, branch, ref):
    """As both services make one: the target branch is its first parent. Then that branch moves on."""
    tip = host.head()
    tree = git(host.path, "merge-tree", "--write-tree", tip, branch)
    merge = git(host.path, "commit-tree", tree, "-p", tip, "-p", branch, "-m", "Merge")
    git(host.path, "update-ref", ref, merge)
    host.push("main", {f"later/{merge}.sql": "select 1"})
    return tip, merge


def fetched(folder, url, *words):
    work = folder / "work"
    work.mkdir(parents=True)
    git(work, "init", "-q")
    git(work, "remote", "add", "origin", f"file://{url}")
    git(work, "fetch", "-q", "--no-tags", "origin", *words)
    git(work, "checkout", "-q", "--detach", "FETCH_HEAD")
    return work


def on_github(host, branch, folder, with_dbt=False):
    steps = yaml.safe_load(workflow(with_dbt))["jobs"]["redline"]["steps"]
    _, merge = merge_ref(host, branch, "refs/pull/1/merge")
    work = fetched(folder, host.path, f"--depth={steps[0]['with']['fetch-depth']}", "refs/pull/1/merge")
    summary = folder / "step summary"
    for step in steps[1:]:
        done = shell(work, [step["run"]], GITHUB_SHA=merge, GITHUB_STEP_SUMMARY=summary, RUNNER_TEMP=folder)
        assert done.returncode == 0 or step is steps[-1], done.stdout
    errors = re.findall(r"^::error file=(.*?),line=(\d+),.*?title=(.*?)::", done.stdout, re.MULTILINE)
    return Job(done.returncode, done.stdout, summary.read_text(), [(f, int(line), rule) for f, line, rule in errors])


def on_gitlab(host, branch, folder, with_dbt=False, merged=False):
    """Unless it is a merged results pipeline, it runs in a fork whose own main branch is behind."""
    job, tip, project = gitlab_job(with_dbt), "", "host"
    if merged:
        tip, _ = merge_ref(host, branch, "refs/pipelines/1")
    else:
        project = f"fork-{folder.name}"
        git(host.path.parent, "clone", "-q", "--bare", "host.git", f"{project}.git")
        git(host.path.with_name(f"{project}.git"), "update-ref", "refs/heads/main", f"{branch}^")
        git(host.path.with_name(f"{project}.git"), "update-ref", "refs/pipelines/1", branch)
    assert job["variables"]["GIT_DEPTH"] == "0"
    work = fetched(folder, host.path.with_name(f"{project}.git"), "refs/pipelines/1")
    done = shell(
        work,
        [*job["before_script"], *job["script"]],
        CI_REPOSITORY_URL=f"file://{host.path.parent}/{project}.git",
        CI_PROJECT_PATH=project,
        CI_MERGE_REQUEST_PROJECT_PATH="host",
        CI_MERGE_REQUEST_TARGET_BRANCH_NAME="main",
        CI_MERGE_REQUEST_TARGET_BRANCH_SHA=tip,
    )
    summary, report = work / job["artifacts"]["paths"][0], work / job["artifacts"]["reports"]["codequality"]
    assert report.exists(), done.stdout
    issues = [each for each in json.loads(report.read_text()) if each["severity"] == "blocker"]
    errors = [(each["location"]["path"], each["location"]["lines"]["begin"], each["check_name"]) for each in issues]
    return Job(done.returncode, done.stdout, summary.read_text(), [each for each in errors if each[2] != "verdict"])


def on_gitlab_merged(host, branch, folder):
    return on_gitlab(host, branch, folder, merged=True)


@pytest.mark.parametrize("service", [on_github, on_gitlab, on_gitlab_merged])
def test_a_plain_project(tmp_path, service):
    """`narrow` is fine by itself, and breaks a reader that the target branch has gained."""
    files = shop_files({"a": "select id, amount from raw.orders"}, {"plane.yml": plane_file("duckdb")})
    host = Host(tmp_path, files)
    host.push("narrow", {"pipelines/p/a.sql": "select id from raw.orders"})
    host.push("wide", {"pipelines/p/a.sql": "select id, amount, status from raw.orders"})
    host.push("main", {"views/b.yml": "{name: marts.b, sql: b.sql}", "views/b.sql": "select\namount from marts.a"})
    passed = service(host, "wide", tmp_path / "one")
    assert (passed.code, passed.errors) == (0, []), passed.log
    assert "| Dry run | ✓ passed | 1 model ran" in passed.summary and "Unchecked" not in passed.summary
    refused = service(host, "narrow", tmp_path / "two")
    assert refused.code == 1 and ("views/b.sql", 2, "unknown-column") in refused.errors, refused.log
    assert "### Impact: block" in refused.summary


def test_a_job_that_ran_no_sql_warns_of_it(tmp_path):
    host = Host(tmp_path, shop_files({"a": "select id from raw.orders"}))
    host.push("wide", {"pipelines/p/a.sql": "select id, status from raw.orders"})
    job = on_github(host, "wide", tmp_path / "job")
    assert job.code == 0 and re.search("^::warning title=Redline::.*the SQL was not run", job.log, re.MULTILINE)


@needs_dbt
@pytest.mark.parametrize(("service", "is_good"), [(on_github, False), (on_gitlab, True)])
def test_a_dbt_project_that_rl_init_set_up(tmp_path, service, is_good):
    orders = "select id, {} from {{{{ source('raw', 'orders') }}}}"
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        connection.execute("create schema raw; create table raw.orders as select 1 as id, 5 as amount")
    files = {
        ".gitignore": "target/\nlogs/\ndbt_packages/\n.user.yml\n",
        "dbt_project.yml": "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}\n",
        "profiles.yml": {
            "shop": {"target": "ci", "outputs": {"ci": {"type": "duckdb", "path": f"{tmp_path}/shop.duckdb"}}}
        },
        "models/sources.yml": "sources: [{name: raw, tables: [{name: orders}]}]",
        "models/orders.sql": orders.format("amount"),
    }
    write_files(tmp_path / "start", files)
    assert run_rl("init", cwd=tmp_path / "start").returncode == 0
    host = Host(tmp_path, {**files, **{path.name: path.read_text() for path in (tmp_path / "start").glob("*.yml")}})
    host.push("edit", {"models/orders.sql": orders.format("2 * amount as amount" if is_good else "amount as total")})
    host.push("main", {"models/revenue.sql": "select sum(amount) as total from {{ ref('orders') }}"})
    job = service(host, "edit", tmp_path / "job", with_dbt=True)
    if is_good:
        assert (job.code, job.errors) == (0, []) and "| **revenue** |" in job.summary, job.log
    else:
        assert job.code == 1 and ("models/revenue.sql", 1, "unknown-column") in job.errors, job.log
    assert "Unchecked" not in job.summary


@pytest.mark.skipif(ACTIONLINT is None, reason="No actionlint. `make tools` installs it with micromamba.")
@pytest.mark.parametrize("with_dbt", [False, True])
def test_actionlint_accepts_the_workflow(with_dbt):
    done = subprocess.run([ACTIONLINT, "-"], input=workflow(with_dbt), capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")

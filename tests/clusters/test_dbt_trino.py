"""A dbt-trino project from `rl init` to a verdict, with real dbt as the judge."""

import json
import subprocess
from urllib.parse import urlsplit

import pytest
import yaml

from tests.support.clusters import installed, numbered, stored_table, trino_url
from tests.support.git import git
from tests.support.processes import clean_environment, run_rl
from tests.support.projects import write_files

pytestmark = pytest.mark.services
STG = "select id as order_id, customer, amount from {{ source('raw', 'orders') }}"
FILES = {
    ".gitignore": "target/\nlogs/\n.user.yml\n",
    "dbt_project.yml": {"name": "shop", "profile": "shop", "flags": {"send_anonymous_usage_stats": False}},
    "models/stg.sql": STG,
    "models/spend.sql": "select customer, sum(amount) as total from {{ ref('stg') }} group by 1",
    "models/schema.yml": {
        "sources": [{"name": "raw", "schema": "landed", "tables": [{"name": "orders"}]}],
        "models": [{"name": "stg", "columns": [{"name": "order_id", "data_tests": ["unique", "not_null"]}]}],
    },
}
EDITS = {
    f"{STG} where amount > 2": None,
    STG.replace("amount", "cast(amount as varchar) as amount"): "spend",
    STG.replace("id as", "id % 499 as"): "stg",
}


def test_its_verdicts_are_those_of_dbt_build(tmp_path):
    stored_table(
        "trino", "landed", "orders", f"select i id, i % 9 customer, i % 5 amount from {numbered('trino', 500)}"
    )
    target = {"type": "trino", "host": "127.0.0.1", "port": urlsplit(trino_url()).port, "user": "ann"}
    target |= {"database": "lake", "schema": "prod", "threads": 1}
    write_files(tmp_path, FILES | {"profiles.yml": {"shop": {"target": "prod", "outputs": {"prod": target}}}})

    def dbt(*words):
        command = [installed("dbt-trino") / "bin" / "dbt", *words]
        return subprocess.run(
            command, cwd=tmp_path, env=clean_environment(DO_NOT_TRACK=1), capture_output=True, text=True
        )

    assert (built := dbt("build")).returncode == 0, built.stdout
    git(tmp_path, "init", "--quiet", "--initial-branch=main")
    assert (made := run_rl("init", cwd=tmp_path)).returncode == 0, made.stderr
    plane = yaml.safe_load((tmp_path / "plane.yml").read_text())
    assert plane["sources"]["landed"]["trino"] == {"url": trino_url(), "user": "ann", "catalog": "lake"}
    plane["engines"]["trino"]["in_place"] = True
    write_files(tmp_path, {"plane.yml": plane})
    git(tmp_path, "add", "--all")
    git(tmp_path, "commit", "--quiet", "--message", "Start")
    assert dbt("docs", "generate", "--target-path", "target/base").returncode == 0
    for sql, blamed in EDITS.items():
        write_files(tmp_path, {"models/stg.sql": sql})
        assert dbt("compile").returncode == 0
        done = run_rl("check", "--base-manifest", "target/base/manifest.json", "-o", "json", cwd=tmp_path)
        dry_run = json.loads(done.stdout)["gates"][2]
        assert "in place" in dry_run["sentence"], dry_run
        assert {each["model"].rpartition(".")[2] for each in dry_run["findings"]} == ({blamed} - {None})
        assert (done.returncode, dbt("build").returncode) == ((1, 1) if blamed else (0, 0))

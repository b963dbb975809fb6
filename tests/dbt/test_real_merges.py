"""Several open changes on a real server, kept up by real dbt and the manual's own recipes."""

import json
import os
import re
from pathlib import Path

import pytest

from tests.dbt.test_real_dbt import DBT
from tests.support.git import Host, git
from tests.support.manual import follow, shell_blocks
from tests.support.processes import run_rl
from tests.support.server import Server

pytestmark = pytest.mark.skipif(DBT is None, reason="No dbt: `make test` installs dbt-core and dbt-duckdb.")

FILES = {
    ".gitignore": "target/\nlogs/\n*.duckdb\n.user.yml\n",
    "redline.yml": "version: 1\ndbt: {}\n",
    "dbt_project.yml": "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}\n",
    "profiles.yml": "shop: {target: ci, outputs: {ci: {type: duckdb, path: ci.duckdb}}}\n",
    "models/orders.sql": "select 1 as id, 10 as amount\n",
    "models/old.sql": "select 1 as id\n",
    "models/schema.yml": "models:\n  - name: orders\n",
    "models/empty.yml": "",
    "models/drafts/ignored.yml": "models: []\n",
    ".dbtignore": "drafts/\n",
}
# Each merges cleanly with the first. The last two do not build with it.
CHANGES = {
    "first": {"models/orders.sql": "select 1 as id, 1000 as cents\n", "models/old.sql": None},
    "second": {"models/ids.sql": "select id from {{ ref('orders') }}\n"},
    "lost_column": {"models/total.sql": "select sum(amount) as total from {{ ref('orders') }}\n"},
    "lost_model": {"models/older.sql": "select id from {{ ref('old') }}\n"},
}


class Team:
    def __init__(self, host, server):
        self.host, self.server, self.tokens = host, server, {}
        server.admin("env", "add", "prod", "--repo", str(host.path))
        server.admin("group", "add", "data")
        server.admin("grant", "add", "data", "*")
        for role, scopes in (("author", ("read", "propose", "submit", "upload")), ("reviewer", ())):
            server.admin("user", "add", role, "--group", "data", "--no-password")
            server.admin("role", "set", role, "--user", role)
            self.tokens[role] = server.admin("token", "add", role, *(f"--scope={each}" for each in scopes))["token"]
        git(host.clone, "remote", "add", "origin", str(host.path))
        git(host.clone, "config", "user.name", "author")
        git(host.clone, "config", "user.email", "author@example.com")

    def rl(self, role, *words, exits=0):
        done = run_rl(*words, "-o", "json", cwd=self.host.clone, RL_URL=self.server.url, RL_TOKEN=self.tokens[role])
        assert done.returncode == exits, done.stdout + done.stderr
        return json.loads(done.stdout)

    def run(self, script):
        path = os.pathsep.join([str(Path(DBT).parent), os.environ["PATH"]])
        variables = {"RL_URL": self.server.url, "RL_TOKEN": self.tokens["author"], "DO_NOT_TRACK": "1", "PATH": path}
        return follow(script, self.host.clone, **variables)


def test_changes_go_in_one_after_another_with_no_new_revision(tmp_path):
    host = Host(tmp_path, FILES)
    (on_pull_request,) = shell_blocks("dbt.md", "On each pull request")
    (on_move,) = shell_blocks("dbt.md", "When the target branch moves")
    with Server(tmp_path / "home") as server:
        team, ids = Team(host, server), {}
        team.run(on_move)
        # No SQL shows that the compile is older than this edit.
        host.push("settings", {"models/schema.yml": "models:\n  - {name: orders, config: {alias: other}}\n"})
        refused = team.rl("author", "upload", "--commit", "HEAD", exits=1)["sentence"]
        assert "models/schema.yml differs from what was compiled" in refused

        for branch, files in CHANGES.items():
            host.push(branch, files)
            ids[branch] = team.rl("author", "propose", branch)["id"]
            if branch in ("first", "second"):
                team.run(on_pull_request)
                team.rl("author", "submit", ids[branch])
                team.rl("reviewer", "approve", ids[branch])
        team.rl("reviewer", "apply", ids["first"])

        # The first change's artifacts serve the target branch, so only the merge is asked for.
        team.rl("reviewer", "apply", ids["second"], exits=1)
        (finding,) = team.rl("author", "gates", ids["second"], "--wait", exits=2)["gates"][0]["findings"]
        team.run(re.search("`(.*)`", finding["instead"])[1])

        assert f"No artifacts for the merge of {host.head('lost_model')}." in team.run(on_move)
        assert team.rl("author", "gates", ids["lost_column"], "--wait", exits=1)["verdict"]["blocked_by"] == "catalog"
        # The compile that failed left the one before it behind.
        assert "another commit" in team.rl("author", "upload", exits=1)["sentence"]
        for branch in ("lost_column", "lost_model"):
            team.rl("author", "submit", ids[branch], exits=1)

        host.push("main", {"README.md": "Words."})
        applied = team.rl("reviewer", "apply", ids["second"])
        assert (applied["state"], applied["revision"], host.read("models/ids.sql")[:9]) == ("applied", 1, "select id")
        missing = team.rl("author", "upload", "--missing")["missing"]
        assert [each["change_set"] for each in missing] == [ids["lost_column"], ids["lost_model"]]

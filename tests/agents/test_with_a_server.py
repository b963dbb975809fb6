"""A real client against `rl mcp` with an agent's token, and a real server behind it."""

import json
import subprocess
import sys

import httpx
import pytest

from tests.support.agents import agent_in
from tests.support.git import Host, git
from tests.support.processes import clean_environment, free_port, run_rl
from tests.support.projects import plane_file, shop_files, write_files
from tests.support.server import Server

MARKER = "zq-marker-7781"
# In one process, since each would load Django anew.
ADMIN = """import sys
from console.cli.main import rl
for words in sys.argv[1:]: rl.main(["admin", *words.split()], standalone_mode=False)"""
CATALOG = """tables:
- {name: raw.orders, columns: {id: integer, amount: integer, status: text}}
- {name: hr.pay, columns: {id: integer}}
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agents")
    host = Host(folder, shop_files({"a": "select id, amount from raw.orders"}))
    orders = f"id,amount,status\n1,5,{MARKER}\n2,6,{MARKER}\n"
    host.push("main", {"catalog/raw.yml": CATALOG})
    plane = plane_file("duckdb") | {"sources": {"raw": {"files": "data"}}}
    write_files(folder, {"plane.yml": plane, "data/orders.csv": orders})
    git(folder, "clone", "-q", str(host.path), "work")
    commands = [
        f"env add live --repo {host.path} --plane {folder}/plane.yml",
        "group add bots",
        "grant add bots raw.* marts.* --env live",
        "role set author --group bots --env live",
        "user add bot --agent --group bots",
        "token add bot --scope propose -o json",
    ]
    with Server(folder / "home") as server:
        variables = clean_environment(RL_HOME=server.home)
        printed = subprocess.check_output([sys.executable, "-c", ADMIN, *commands], env=variables, text=True)
        server.login = {"RL_URL": server.url, "RL_TOKEN": json.loads(printed[printed.index("{") :])["token"]}
        server.work = folder / "work"
        with agent_in(server.work, "--plane", folder / "plane.yml", **server.login) as server.agent:
            yield server


def test_from_a_finding_to_a_clean_check_to_a_proposal(site):
    def edit(sql):
        write_files(work, {"pipelines/p/a.sql": sql})

    def results(*answers):
        return [(said["result"], said["is_error"]) for said in answers]

    agent, work = site.agent, site.work
    assert list(agent.tools()) == ["check", "impact", "describe", "lineage", "propose", "gates"]
    git(work, "switch", "-qc", "status")
    edit("select id, amount, cast(staus as integer) as status from raw.orders")
    assert agent.check()["findings"][0]["instead"] == "Did you mean status?"
    edit("select id, amount, cast(status as integer) as status from raw.orders")
    assert agent.check()["findings"][0]["by"] == "dry_run"
    edit("select id, amount, status from raw.orders")
    assert results(agent.check()) == [("passed", False)]

    said = agent.propose()
    assert (results(said), said["uncommitted"]) == ([("uncommitted", True)], ["pipelines/p/a.sql"])
    git(work, "commit", "-qam", "Add the status")
    assert results(agent.propose(), agent.gates()) == [("not_pushed", True), ("error", True)]
    git(work, "push", "-qu", "origin", "HEAD")
    write_files(work, {"notes.log": "Not part of any project."})
    opened, verdict = agent.propose(description="For finance."), agent.gates(wait_seconds=300)
    assert results(opened, verdict, agent.propose()) == [("opened", False), ("passed", False), ("already_open", False)]
    assert "passed" not in opened and verdict["change_set"] == opened["change_set"]
    assert (verdict["change_set"]["state"], verdict["change_set"]["title"]) == ("draft", "Add the status")
    again = run_rl("propose", cwd=work, **site.login).stdout
    assert again.startswith(f"Found {opened['change_set']['id']}: ") and "open already" in again

    # The server's pass is now of something else than the working tree.
    edit("select id, amount, cast(status as integer) as status from raw.orders")
    stale = agent.gates()
    assert (stale["passed"], stale["result_of_that_commit"], "gates" in stale) == (False, "passed", False)
    assert results(stale, agent.propose(despite_uncommitted=True)) == [("out_of_date", True), ("already_open", False)]
    git(work, "commit", "-qam", "Make it a number")
    assert results(agent.gates(), agent.propose()) == [("out_of_date", True), ("not_pushed", True)]
    git(work, "push", "-q")
    assert results(agent.propose(), agent.gates(wait_seconds=300)) == [("already_open", False), ("failed", True)]

    change_set, headers = opened["change_set"]["id"], {"Authorization": f"Bearer {site.login['RL_TOKEN']}"}
    httpx.post(f"{site.url}/api/v1/change-sets/{change_set}/close", headers=headers, trust_env=False).raise_for_status()
    assert results(agent.gates(change_set=change_set)) == [("closed", True)]
    assert not [each for each in agent.heard if MARKER in each or site.login["RL_TOKEN"] in each]


def test_it_never_advises_a_push_to_the_environments_branch(site):
    git(site.work, "switch", "-q", "main")
    git(site.work, "commit", "-q", "--allow-empty", "-m", "On main")
    said = site.agent.propose()
    assert (said["result"], "next" in said) == ("refused", False)


def test_the_tokens_grants_hold_in_the_working_tree_as_they_are_now(site):
    assert site.agent.describe(table="hr.pay")["sentence"] == "There is no table or model hr.pay."
    site.admin("grant", "add", "bots", "hr.*", "--env", "live")
    assert site.agent.describe(table="hr.pay")["result"] == "found"


def test_grants_that_cannot_be_read_open_nothing(site):
    with agent_in(site.work, RL_URL=f"http://127.0.0.1:{free_port()}", RL_TOKEN="any") as agent:
        said = agent.describe(table="hr.pay")
    assert said["result"] == "error" and "--local" in said["sentence"]

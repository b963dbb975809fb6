"""`rl demo` and the client commands against it, as a new user meets them."""

import json
import signal
import stat
import subprocess
import sys

import httpx
import pytest

from gates.report.verdict import FAILED
from tests.support.git import git
from tests.support.postgres import needs_postgres
from tests.support.processes import ROOT, clean_environment, free_port, is_running, run_rl, wait_for
from tests.support.server import Demo, sign_in

pytestmark = needs_postgres

# Exit code, and what blocks.
SCENARIOS = {
    "clean": (0, None),
    "dialect": (1, "dialect"),
    "catalog": (1, "catalog"),
    "hidden_table": (1, "catalog"),
    "dry_run": (1, "dry_run"),
    "fan_out": (1, "dry_run"),
    "differential": (1, "differential"),
    "unreadable": (2, "dialect"),
    "no_sql": (2, None),
    "policy_block": (1, "impact"),
    "refactor": (0, None),
    "agent": (0, None),
}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with Demo(tmp_path_factory.mktemp("demo") / "a home") as running:
        yield running


def is_one_sentence(done, words):
    return done.returncode == 2 and not done.stdout and done.stderr.count("\n") == 1 and words in done.stderr


def test_it_prints_the_sign_ins_and_keeps_them_private(demo):
    assert set(demo.users) == {"author", "reviewer", "admin", "agent"}
    assert all(demo.users[name]["password"] in demo.stdout for name in ("author", "reviewer", "admin"))
    assert len({secret for user in demo.users.values() for secret in user.values()}) == 8
    assert stat.S_IMODE((demo.home / "demo.json").stat().st_mode) == 0o600
    browser = sign_in(demo.document["url"], "reviewer", demo.users["reviewer"]["password"])
    assert "Add margin by category" in browser.get(f"/change-sets/{demo.change_sets['clean']}/").text


def test_rl_gates_gives_each_scenario_its_exit_code_and_the_servers_answer(demo):
    assert set(demo.change_sets) == set(SCENARIOS)
    for name, expected in SCENARIOS.items():
        done = demo.rl("author", "gates", demo.change_sets[name], "--wait", "-o", "json")
        document = json.loads(done.stdout)
        assert (done.returncode, document["verdict"]["blocked_by"]) == expected, name
        assert document == demo.api("author", f"/change-sets/{demo.change_sets[name]}/gates").json()


def test_the_fan_out_is_refused_by_its_key_and_the_discounts_show_what_moves(demo):
    fan_out, discounts = (
        demo.rl("author", "gates", demo.change_sets[name], "--wait").stdout for name in ("fan_out", "policy_block")
    )
    assert "1,270 rows are added (900 → 2,170); 827 values of the key customer_id repeat." in fan_out
    assert "The test unique customer_id fails on 827 rows of all the data." in fan_out
    assert "2,464 of 12,437 rows go up in net_amount." in discounts


def test_the_client_commands_load_no_django_sqlglot_or_duckdb(demo):
    script = """
import sys
from console.cli.main import rl
for words in (["--help"], ["gates", sys.argv[1]], ["list"], ["sync"], ["upload", "--help"], ["login", "--help"]):
    rl.main(words, standalone_mode=False)
assert not {"django", "sqlglot", "duckdb", "celery", "pyarrow"} & sys.modules.keys()
"""
    demo.settled("catalog")
    variables = clean_environment(RL_URL=demo.url, RL_TOKEN=demo.users["author"]["token"])
    command = [sys.executable, "-c", script, demo.change_sets["catalog"]]
    done = subprocess.run(command, env=variables, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert FAILED.format(gate="Catalog") in done.stdout


def test_a_refusal_prints_the_servers_sentence_and_exits_1(demo):
    for user, words, sentence in [
        ("author", ("submit", demo.change_sets["dialect"]), FAILED.format(gate="Dialect")),
        ("admin", ("approve", demo.change_sets["dialect"]), FAILED.format(gate="Dialect")),
        ("author", ("apply", demo.change_sets["clean"]), "That takes the reviewer role in this environment."),
        ("agent", ("submit", demo.change_sets["agent"]), "An agent cannot submit: a person does."),
    ]:
        done = demo.rl(user, *words)
        assert (done.returncode, done.stdout) == (1, sentence + "\n")


def test_a_call_that_fails_is_one_line_and_exits_2(demo):
    assert is_one_sentence(demo.rl("author", "gates", "cs_0?x#y"), "There is no change set")
    assert is_one_sentence(demo.rl("author", "submit", "../sync"), "not a valid id")
    assert is_one_sentence(run_rl("list", RL_URL=demo.url, RL_TOKEN="rl_wrong"), "The token is")
    assert is_one_sentence(run_rl("list", RL_URL=f"{demo.url}/static", RL_TOKEN="x"), "as a Redline server does")
    assert is_one_sentence(run_rl("list", RL_URL=f"http://127.0.0.1:{free_port()}", RL_TOKEN="x"), "cannot be reached")
    assert is_one_sentence(run_rl("list"), "rl login")


def test_a_busy_port_or_home_gets_one_sentence(demo, tmp_path):
    assert is_one_sentence(run_rl("serve", "--home", tmp_path, "--port", demo.url.rpartition(":")[2]), "is in use")
    assert is_one_sentence(run_rl("demo", "--home", demo.home, "--port", 0), "already running")
    assert (demo.home / "demo.json").exists()


def test_a_saved_login_serves_its_own_server_alone(demo, tmp_path):
    token = demo.users["reviewer"]["token"]
    assert run_rl("login", demo.url, stdin="rl_wrong", XDG_CONFIG_HOME=tmp_path).returncode == 2
    assert not list(tmp_path.iterdir())
    assert "as reviewer" in run_rl("login", demo.url, stdin=f"{token}\n", XDG_CONFIG_HOME=tmp_path).stdout
    assert stat.S_IMODE((tmp_path / "redline" / "login.json").stat().st_mode) == 0o600
    assert demo.change_sets["clean"] in run_rl("list", XDG_CONFIG_HOME=tmp_path).stdout
    elsewhere = run_rl("list", XDG_CONFIG_HOME=tmp_path, RL_URL=f"http://127.0.0.1:{free_port()}")
    assert is_one_sentence(elsewhere, "No token is set")


def test_a_checked_out_branch_goes_from_propose_to_apply(demo, tmp_path):
    demo.push("notes", {"NOTES.md": "Notes.\n"}, "Add \x1b[31mnotes")
    git(tmp_path, "clone", "--quiet", "--branch", "notes", str(demo.repository), ".")
    proposed = run_rl("propose", cwd=tmp_path, RL_URL=demo.url, RL_TOKEN=demo.users["author"]["token"])
    assert "\x1b" not in proposed.stdout
    change_set = proposed.stdout.split()[1].rstrip(":")
    demo.settled(change_set)
    checked = demo.rl("reviewer", "check-again", change_set, "-o", "json")
    assert (checked.returncode, json.loads(checked.stdout)["state"]) == (0, "draft")
    assert demo.rl("author", "submit", change_set).returncode == 0
    assert demo.rl("reviewer", "approve", change_set, "--revision", 2).returncode == 1
    assert "revision 1" in demo.rl("reviewer", "approve", change_set).stdout
    applied = json.loads(demo.rl("reviewer", "apply", change_set, "-o", "json").stdout)
    assert (applied["state"], applied["applied_commit"]) == ("applied", demo.git("rev-parse", "main"))


def test_gates_says_how_a_change_set_went_in_on_the_host(demo):
    demo.push("by_hand", {"BY_HAND.md": "Notes.\n"})
    change_set = demo.api("author", "/change-sets", {"environment": "prod", "branch": "by_hand"}).json()["id"]
    demo.settled(change_set)
    demo.git("update-ref", "refs/heads/main", "by_hand")
    assert demo.rl("author", "sync").returncode == 0
    wait_for(lambda: demo.api("author", f"/change-sets/{change_set}").json()["state"] != "draft", "a worker")
    assert "by a fast-forward. It was not approved here." in demo.rl("author", "gates", change_set).stdout


def test_the_doctor_finds_it_well(demo):
    done = run_rl("doctor", "--home", demo.home, "-o", "json")
    assert (done.returncode, json.loads(done.stdout)["ok"]) == (0, True)
    assert "postgres" in done.stdout


def test_the_web_server_is_restarted_and_requests_wait_for_it(demo):
    web = demo.part("console.server.web")
    old = [web, *web.children()]
    web.kill()
    wait_for(lambda: not any(map(is_running, old)))
    assert httpx.get(f"{demo.url}/healthz", timeout=120).status_code == 200


def test_ctrl_c_leaves_no_process_and_the_home_is_reused(demo):
    demo.settled("clean")
    family, before = demo.family(), demo.document
    assert {"postgres", "gates.sandbox.fork_server"} <= {
        word.rpartition("/")[2] for p in family for word in p.cmdline()
    }
    demo.process.send_signal(signal.SIGINT)
    assert demo.process.wait(60) == 0
    wait_for(lambda: not any(map(is_running, family)), "its processes to end", 20)
    assert "Traceback" not in demo.log

    demo.environment["RL_POSTGRES_BIN"] = "/nonexistent"
    demo.start()
    assert demo.document == before
    assert "apt install postgresql" in demo.stdout
    wait_for(lambda: demo.settled("clean")["gates"][3]["reason"] == "one_engine")
    assert demo.settled("differential")["verdict"]["exit_code"] == 1


def test_sigkill_of_the_parent_leaves_no_process(demo):
    family = demo.family()
    demo.kill()
    wait_for(lambda: not any(map(is_running, family)), "its processes to end", 60)
    assert len(family) > 4

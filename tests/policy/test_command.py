import json

import pytest
from click.testing import CliRunner

from console.cli.main import rl
from gates.errors import PlainError
from tests.support.git import Host
from tests.support.manual import follow, shell_blocks
from tests.support.policies import PROJECT, models_after, rule
from tests.support.processes import ROOT
from tests.support.projects import shop_files, write_files

EXPOSURES = {"exposures.yml": {"exposures": PROJECT["exposures"]}}


@pytest.fixture
def host(tmp_path, monkeypatch):
    host = Host(tmp_path, shop_files(PROJECT["models"], EXPOSURES))
    monkeypatch.chdir(host.clone)
    return host


def run(*words):
    result = CliRunner().invoke(rl, ["policy", *words], standalone_mode=False, catch_exceptions=False)
    return result.return_value or 0, result.stdout


def test_a_starter_is_valid_and_is_not_overwritten(host):
    with pytest.raises(PlainError, match="rl policy init"):
        run("validate")
    assert run("init")[0] == 0
    assert run("validate") == (0, "policy.yml is valid: 3 rules, 0 warnings.\n")
    (host.clone / "policy.yml").write_text("version: 1\n")
    with pytest.raises(PlainError, match="--force"):
        run("init")
    assert (host.clone / "policy.yml").read_text() == "version: 1\n"


def test_validate_gives_errors_and_warnings_their_lines(host):
    write_files(host.clone, {"parrant.policy.yml": "version: 1\nrule: []\n"})
    code, text = run("validate")
    assert code == 1
    assert "parrant.policy.yml:2:1: error: Unknown key `rule`" in text

    write_files(host.clone, {"other.yml": {"version": 1, "rules": [rule("meta: {key: critcal, op: is_true}")]}})
    code, text = run("validate", "other.yml", "-o", "json")
    assert (code, [(each["rule"], each["line"]) for each in json.loads(text)["warnings"]]) == (0, [("unused-label", 6)])


def test_a_policy_is_checked_outside_any_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path, {"policy.yml": "version: 1\n"})
    assert "Labels were not checked" in run("validate")[1]


def test_history_is_replayed_under_todays_policy(host):
    models = PROJECT["models"]
    for edit in ("amount_doubled", "email_trimmed"):
        models = models_after(edit, models)
        host.push("main", shop_files(models), edit)
    host.push("main", {"pipelines/p/contacts.sql": None}, "lose a file")
    run("init")

    code, text = run("test", "--last", "10", "-o", "json")
    replay = json.loads(text)
    assert code == 0
    assert [(each["subject"], each["decision"]) for each in replay["commits"]] == [
        ("lose a file", None),
        ("email_trimmed", "warn"),
        ("amount_doubled", "block"),
    ]
    assert {each["rule"]: each["hits"] for each in replay["rules"]} == {
        "mind-exposures": 1,
        "guard-critical": 1,
        "mind-personal-data": 1,
    }

    code, text = run("test", "--last", "1")
    assert code == 2
    assert text.endswith("1 commit: 1 undecided.\n")


def test_the_manuals_commands_and_example_work(host):
    host.push("main", shop_files(models_after("amount_doubled")))
    (commands,) = shell_blocks("policy.md", "The policy")
    assert "1 commit: 1 block." in follow(commands, cwd=host.clone)
    example = (ROOT / "docs" / "policy.md").read_text().partition("```yaml\n")[2].partition("```")[0]
    write_files(host.clone, {"policy.yml": example})
    assert run("validate") == (0, "policy.yml is valid: 1 rule, 0 warnings.\n")

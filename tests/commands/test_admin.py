"""`rl admin` and `rl doctor`, in this process."""

import json
import shlex

import pytest
from click.testing import CliRunner
from django.contrib.auth import authenticate

from changesets.access.rights import grants_of, roles_of
from changesets.actions.tokens import authenticate_token
from changesets.models import AuditEvent, Environment
from console.cli.main import rl
from console.doctor import machine
from console.doctor.server import server
from console.server import startup
from gates.errors import PlainError
from tests.support.git import Host
from tests.support.manual import shell_blocks
from tests.support.projects import plane_file, shop_files, write_files
from tests.support.site import site  # noqa: F401


@pytest.fixture
def admin(site, monkeypatch):  # noqa: F811
    monkeypatch.setattr(startup, "start_django", lambda home: None)

    def run(*words, stdin=None, output="json"):
        result = CliRunner().invoke(rl, ["admin", *words, "-o", output], stdin, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if output == "json" else result.stdout

    run.site = site
    return run


def test_it_sets_up_an_environment_with_a_person_who_can_work_in_it(admin):
    admin("env", "add", "test", "--repo", str(admin.site.host.path), "--approvals", "2")
    admin("group", "add", "finance")
    password = admin("user", "add", "second_author", "--group", "finance")["password"]
    admin("grant", "add", "finance", "raw.*", "marts.*", "--env", "test")
    admin("role", "set", "author", "--group", "finance", "--env", "test")
    actor = authenticate_token(admin("token", "add", "second_author", "--days", "30", output="text").strip())

    environment = Environment.objects.get(name="test", required_approvals=2)
    assert authenticate(username="second_author", password=password) == actor.user
    assert (roles_of(actor), grants_of(actor, environment).patterns) == (
        {environment.pk: "author"},
        ("marts.*", "raw.*"),
    )
    assert AuditEvent.objects.latest("id").via == "operator"

    admin("grant", "remove", "finance", "raw.*", "--env", "test")
    assert {"group": "finance", "pattern": "raw.*"} not in admin("grant", "list", "--env", "test")["grants"]
    admin("group", "leave", "finance", "second_author")
    assert roles_of(actor) == {}
    admin("group", "remove", "finance")
    admin("env", "remove", "test")
    assert [each["name"] for each in admin("env", "list")["environments"]] == ["prod"]


def test_a_setting_that_is_not_named_is_left_alone(admin):
    assert admin("env", "set", "prod", "--self-approval")["keep_approvals"] is False
    admin("env", "set", "prod", "--keep-approvals")
    saved = admin("env", "set", "prod", "--approvals", "3")
    assert (saved["allow_self_approval"], saved["keep_approvals"]) == (True, True)
    admin("user", "set", "author", "--admin")
    assert admin("user", "set", "author", "--email", "new@example.com")["admin"] is True


def test_passwords_tokens_and_webhook_secrets_can_be_replaced(admin):
    assert admin("user", "password", "author", "--password-stdin", stdin="another long one\r\n")["password"] is None
    assert authenticate(username="author", password="another long one")
    made = admin("token", "add", "agent", "--scope", "upload", "--env", "prod")
    assert (made["scopes"], made["environment"]) == (["read", "upload"], "prod")
    admin("token", "revoke", str(made["id"]))
    assert authenticate_token(made["token"]) is None
    assert made["token"] not in admin("token", "list", output="text")
    assert admin("env", "webhook", "prod")["secret"] != admin("env", "webhook", "prod", "--rotate")["secret"]


@pytest.mark.parametrize("noun", ["env", "user", "group", "role", "grant"])
def test_each_list_has_a_row_of_text_for_each_entry(admin, noun):
    [rows] = admin(noun, "list").values()
    assert len(admin(noun, "list", output="text").splitlines()) == len(rows) + 1 > 1


def test_bad_input_is_one_plain_error(admin):
    for words in [
        ("env", "add", "Bad Name", "--repo", "."),
        ("env", "add", "test", "--repo", "--upload-pack=x"),
        ("env", "set", "prod", "--plane", "/nowhere.yml"),
        ("user", "add", "author"),
        ("user", "add", "x", "--agent", "--admin"),
        ("user", "add", "x", "--password-stdin"),
        ("user", "set", "admin", "--inactive"),
        ("role", "set", "author"),
        ("grant", "add", "nobody", "*"),
        ("token", "add", "agent", "--scope", "review"),
        ("token", "revoke", "99"),
    ]:
        with pytest.raises(PlainError):
            admin(*words)


def test_the_doctor_names_each_thing_that_is_missing(admin, tmp_path):
    plane = plane_file("duckdb")
    plane["sources"]["hr"] = {"files": "nowhere"}
    write_files(tmp_path, {"plane.yml": plane})
    admin("env", "set", "prod", "--plane", str(tmp_path / "plane.yml"), "--approvals", "9")
    admin.site.host.delete("main")
    problems = [each for each in server() if each.state == "problem"]
    assert all(each.remedy for each in problems)
    for found, words in zip(problems, ["None is running", "no branch main", "hr", "fewer reviewers"], strict=True):
        assert words in found.sentence


def test_a_folder_says_which_of_several_projects_is_meant_and_the_doctor_misses_it(admin):
    host = admin.site.host
    host.push("main", {"finance/redline.yml": "version: 1\n"})
    with pytest.raises(PlainError, match="--folder"):
        admin("env", "add", "test", "--repo", str(host.path))
    assert admin("env", "add", "test", "--repo", str(host.path), "--folder", "finance/")["folder"] == "finance"

    host.push("main", {"finance/redline.yml": None})
    [missing] = [each for each in server() if "no redline.yml in finance" in each.sentence]
    assert (missing.state, "rl admin env set test --folder" in missing.remedy) == ("problem", True)
    assert admin("env", "set", "test", "--folder", "")["folder"] == "."


def test_the_doctor_says_when_git_is_missing(monkeypatch):
    monkeypatch.setenv("PATH", "/nonexistent")
    assert (machine.git().state, machine.git().remedy) == ("problem", "Install git 2.38 or later.")


def test_the_manuals_commands_leave_the_doctor_only_the_worker_to_ask_for(db, tmp_path, monkeypatch):
    monkeypatch.setattr(startup, "start_django", lambda home: None)
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path, {"plane.yml": plane_file("duckdb")})
    [block] = shell_blocks("rl-and-api.md", "`rl admin`")
    for line in block.replace("$REPOSITORY", str(Host(tmp_path, shop_files()).path)).splitlines():
        assert CliRunner().invoke(rl, shlex.split(line, comments=True)[1:], catch_exceptions=False).exit_code == 0
    assert [each.subject for each in server() if each.state == "problem"] == ["workers"]

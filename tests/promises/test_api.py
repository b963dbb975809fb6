"""`gates.api`, as its page describes it."""

import dataclasses
import json
import re
import shutil
import subprocess
import sys
import typing
from enum import Enum

import pytest

from gates import api
from gates.api import PlainError, State, as_json, judge
from tests.support.processes import ROOT, clean_environment, run_rl

RELEASED = ROOT / "tests" / "data" / "released"
BASE = {
    "redline.yml": "version: 1",
    "catalog/all.yml": "tables: [{name: raw.orders, columns: {id: integer}}, {name: hr.pay, columns: {id: integer}}]",
    "views/sales.yml": "{name: marts.sales, sql: sales.sql}",
    "views/sales.sql": "select id from raw.orders",
    "views/secret.yml": "{name: hr.bonuses, sql: secret.sql}",
    "views/secret.sql": "select id from marts.sales",
    "scripts/load.sh": "echo one",
}


def written(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def without_times(document):
    return re.sub(r'"duration_ms": \d+', "", json.dumps(document, sort_keys=True))


def python(program, cwd):
    ran = subprocess.run([sys.executable, "-c", program], cwd=cwd, env=clean_environment(), capture_output=True)
    assert ran.returncode == 0, ran.stderr.decode()
    return ran.stdout.decode()


def test_the_example_prints_what_the_page_says(tmp_path):
    program, printed = re.findall(r"```(?:python|text)\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.S)
    assert python(program, tmp_path) == printed


def test_importing_it_loads_no_large_library(tmp_path):
    loaded = set(python("import sys, gates.api; print(*sys.modules)", tmp_path).split())
    assert not loaded & {"celery", "django", "duckdb", "psycopg", "pyarrow", "pydantic", "sqlglot", "yaml"}


def test_it_offers_every_type_in_a_report():
    def types_in(kind, found):
        if (
            dataclasses.is_dataclass(kind) or (isinstance(kind, type) and issubclass(kind, Enum))
        ) and kind not in found:
            found.add(kind)
            # `access` is emptied before a caller sees a report.
            parts = [hint for name, hint in typing.get_type_hints(kind).items() if name != "access"]
        else:
            parts = typing.get_args(kind)
        for part in parts:
            types_in(part, found)
        return found

    offered = {getattr(api, name) for name in api.__all__}
    assert types_in(api.Report, set()) - offered == set()
    assert [hasattr(api.Engine, "run"), hasattr(api.Source, "extract"), hasattr(api.Rule, "holds_in")] == [True] * 3
    assert not hasattr(api, "Nothing")


def test_with_a_plane_it_gives_what_rl_check_gives(tmp_path):
    for name in ("project", "data"):
        shutil.copytree(RELEASED / name, tmp_path / name)
    project = tmp_path / "project"
    (project / "plane.yml").write_text("{engines: {duckdb: {}}, sources: {raw: {files: ../data/raw}}}")
    report = judge(project, plane=project / "plane.yml")
    assert [each.state for each in report.gates[:3]] == [State.PASSED] * 3
    printed = json.loads(run_rl("check", "--all", "-o", "json", cwd=project).stdout)
    assert without_times(as_json(report)) == without_times(printed)


def test_without_a_plane_or_a_base_it_says_what_did_not_run():
    report = judge(BASE)
    assert [each.state for each in report.gates] == [State.PASSED, State.PASSED, State.NOT_RUN, State.NOT_RUN]
    assert (report.verdict.exit_code, report.impact, report.policy) == (2, None, None)


def test_folders_and_files_give_one_report_that_accounts_for_every_edit(tmp_path):
    head = BASE | {"views/sales.sql": "select id as number from raw.orders", "scripts/load.sh": "echo two"}
    report = judge(head, BASE)
    assert [each.model for each in report.impact.breaks] == ["hr.bonuses"]
    assert [each.file for each in report.unchecked] == ["scripts/load.sh"]
    folder = written(tmp_path / "head", head | {".git/HEAD": "", "target/run.log": ""})
    for base in (BASE, str(written(tmp_path / "base", BASE))):
        assert without_times(as_json(judge(folder, base))) == without_times(as_json(report))


def test_the_report_is_cut_to_what_the_caller_may_see():
    head = BASE | {"views/sales.sql": "select id as number from raw.orders"}
    report = judge(head, BASE, see=["raw.*", "marts.*"])
    assert not report.verdict.submit.allowed
    assert "bonuses" not in json.dumps(as_json(report))


@pytest.mark.parametrize(("see", "state"), [("hr.*", State.PASSED), ("raw.*", State.FAILED), ([], State.FAILED)])
def test_a_hidden_table_reads_as_missing(see, state):
    head = BASE | {"views/pay.yml": "{name: hr.paid, sql: pay.sql}", "views/pay.sql": "select id from hr.pay"}
    assert judge(head, BASE, see=see).gates[1].state == state


def test_a_given_policy_rules(tmp_path):
    rule = "{id: no-edits, predicate: {change: {field: breaking, op: is_true}}, action: {type: block}}"
    policy = written(tmp_path, {"strict.yml": f"{{version: 1, rules: [{rule}]}}"}) / "strict.yml"
    head = BASE | {"views/sales.sql": "select id + 1 as id from raw.orders"}
    assert judge(head, BASE).verdict.submit.allowed
    assert not judge(head, BASE, policy=policy).verdict.submit.allowed


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"head": "no-such-folder"}, "no-such-folder cannot be read"),
        ({"head": BASE, "base": "no-such-folder"}, "no-such-folder cannot be read"),
        ({"head": {"notes.md": ""}}, "no redline.yml"),
        ({"head": BASE | {"./views/a.sql": ""}}, "not a path from the project's root"),
        ({"head": BASE | {"views/a.sql": None}}, "neither text nor bytes"),
        ({"head": BASE, "plane": "no-such-plane.yml"}, "no-such-plane.yml"),
        ({"head": BASE, "catalog": "catalog.json"}, "needs its manifest"),
        ({"head": BASE, "policy": "policy.yml"}, "without a base"),
    ],
)
def test_an_argument_that_cannot_be_used_is_named(arguments, words):
    with pytest.raises(PlainError, match=words):
        judge(**arguments)

"""The tools that need no server, through a real client. One `rl mcp` serves them all, as it would an agent."""

import json
import os

import duckdb
import pytest

from tests.support.agents import agent_in
from tests.support.dbt import DbtProject
from tests.support.git import git
from tests.support.processes import run_rl
from tests.support.projects import write_files

MARKER = "zq-marker-7781"
PLANE = {"engines": {"duckdb": {}}, "sources": {"raw": {"files": "data"}, "hr": {"duckdb": "hr.duckdb"}}}
ORDERS = f"id,amount,note\n1,7781001,{MARKER}\n2,7781002,{MARKER}\n"
A = "select id, amount, note from raw.orders"
POLICY = """version: 1
rules:
- {id: guard, predicate: {reach: {kind: model, where: {meta: {key: critical, op: is_true}}}}, action: {type: block}}
"""
FILES = {
    ".gitignore": "*.duckdb\ndata/\n",
    "redline.yml": "version: 1",
    "plane.yml": PLANE,
    "catalog/all.yml": """tables:
- {name: raw.orders, description: Sold., columns: {id: integer, amount: integer, note: {type: text, meta: {pii: true}}}}
- {name: hr.pay, columns: {id: integer, salary: integer}}
""",
    "views/a.yml": "{name: marts.a, sql: a.sql}",
    "views/a.sql": A,
    "views/b.yml": "{name: marts.b, sql: b.sql, meta: {critical: true}}",
    "views/b.sql": "select sum(amount) as total from marts.a where id > 0",
    "views/c.yml": "{name: hr.bonus, sql: c.sql}",
    "views/c.sql": "select salary + amount as bonus from hr.pay join marts.a using (id)",
    "exposures.yml": "exposures: [{name: board, type: dashboard, depends_on: [marts.b]}]",
}


def pay(folder, *rows):
    with duckdb.connect(folder / "hr.duckdb") as connection:
        connection.execute("create or replace table pay (id integer, salary integer)")
        connection.executemany("insert into pay values (?, ?)", rows)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write_files(folder, FILES)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start")
    git(folder, "tag", "start")
    return folder


@pytest.fixture(scope="module")
def running(folder):
    with agent_in(folder) as agent:
        yield agent
    assert not [each for each in agent.heard if MARKER in each or "7781001" in each or "7781002" in each]


@pytest.fixture
def agent(running, folder):
    git(folder, "reset", "-q", "--hard", "start")
    git(folder, "clean", "-qfdx")
    write_files(folder, {"data/orders.csv": ORDERS})
    pay(folder, (1, 10))
    return running


def no_pass(said):
    assert said["is_error"] and said["passed"] is False
    return said["result"]


def test_with_no_token_it_offers_four_tools_that_only_read(agent):
    tools = agent.tools()
    assert list(tools) == ["check", "impact", "describe", "lineage"]
    assert all(tool.annotations.read_only_hint for tool in tools.values())
    assert "required" not in tools["check"].input_schema


def test_it_says_what_rl_check_says(agent, folder):
    write_files(folder, {"views/a.sql": "select id, amount, note\nfrom raw.orders where amont > 1"})
    said, report = agent.check(), json.loads(run_rl("check", "-o", "json", cwd=folder).stdout)
    (found,), (wanted,) = said["findings"], report["gates"][1]["findings"]
    assert (no_pass(said), said["sentence"]) == ("failed", report["verdict"]["submit"]["sentence"])
    assert all(found[key] == wanted[key] for key in ("file", "line", "column", "rule", "message", "instead"))
    assert found["source"] == "from raw.orders where amont > 1"


def test_each_call_sees_the_data_as_it_is_now_on_the_same_engines(agent, folder):
    write_files(folder, {"views/a.sql": f"{A} where id > 1"})
    said = agent.check(examples=True)
    assert (said["passed"], said["is_error"]) == (True, False)
    assert "(2 → 1)" in said["numbers"][0] and said["examples"][0]["model"] == "marts.a"
    assert "hr.bonus, on all the data: 1 of 1 row is removed (1 → 0)." in said["numbers"]
    engines = set(agent.process.children())
    write_files(folder, {"data/orders.csv": ORDERS + "3,5,x\n"})
    pay(folder, (1, 10), (2, 10), (3, 10))  # nor does it hold the file's lock
    numbers = agent.check()["numbers"]
    assert "(3 → 2)" in numbers[0] and "hr.bonus, on all the data: 1 of 3 rows is removed (3 → 2)." in numbers
    assert engines <= set(agent.process.children())


def test_an_engines_error_and_a_value_that_does_not_fit_show_no_value(agent, folder):
    write_files(folder, {"views/a.sql": "select id, amount, cast(note as integer) as note from raw.orders"})
    assert no_pass(agent.check()) == "failed"
    write_files(folder, {"data/orders.csv": ORDERS + f"3,{MARKER},x\n"})
    assert no_pass(agent.check()) == "could_not_run"
    assert MARKER not in "".join(agent.heard)


def test_each_call_sees_the_plane_file_as_it_is_now(agent, folder):
    write_files(folder, {"views/a.sql": f"{A} where id > 0", "plane.yml": "engnes: {}"})
    assert no_pass(said := agent.check()) == "error" and "engnes" in said["sentence"]
    (folder / "plane.yml").unlink()
    assert no_pass(said := agent.check()) == "partly_checked" and "was not run" in said["sentence"]
    write_files(folder, {"plane.yml": PLANE | {"sources": {"raw": {"files": "elsewhere"}}}})
    assert no_pass(agent.check()) == "could_not_run"
    write_files(folder, {"plane.yml": PLANE})
    assert agent.check()["result"] == "passed"


@pytest.mark.parametrize(
    ("files", "of_check", "of_impact"),
    [
        ({}, "nothing_changed", "nothing_changed"),
        ({"README.md": "Hello"}, "nothing_judged", "nothing_judged"),
        ({"views/stray.sql": "select 1"}, "partly_checked", "partly_checked"),
        ({"load.sh": "rm", "views/a.sql": f"{A} where id > 0"}, "partly_checked", "partly_checked"),
        ({"views/a.yml": "{name: marts.a, sql: gone.sql}"}, "unreadable", "unreadable"),
        ({"views/a.sql": "select id, note from raw.orders"}, "failed", "blocked"),
    ],
)
def test_what_is_no_pass_is_no_success(agent, folder, files, of_check, of_impact):
    write_files(folder, files)
    said = agent.impact()
    assert (said["result"], said["is_error"]) == (of_impact, True)
    assert no_pass(agent.check()) in (of_check, of_impact)


def test_a_block_comes_with_its_ways_out_and_an_empty_result_with_a_warning(agent, folder):
    write_files(folder, {"views/a.sql": f"{A} where id > 99"})
    said = agent.check()
    assert said["result"] == "passed_with_warnings" and "marts.a gave no rows" in said["warnings"][0]
    allowed = agent.impact()
    assert (allowed["result"], "passed" in allowed) == ("allowed", False)
    write_files(folder, {"policy.yml": POLICY})
    git(folder, "add", "policy.yml")
    git(folder, "commit", "-qm", "Guard")
    assert no_pass(said := agent.check()) == agent.impact()["result"] == "blocked"
    assert "To clear it: Undo the edit." in said["policy"][0]["why"]
    write_files(folder, {"views/a.sql": f"{A} where id > 1"})
    for narrower in (agent.check(all=True), agent.check(base="start")):
        assert narrower["result"] == "passed_with_warnings" and "policy" in narrower["warnings"][0]


def test_a_long_answer_says_what_was_cut(agent, folder):
    write_files(folder, {"views/a.sql": f"select {', '.join(f'nope{n}' for n in range(90))} from raw.orders"})
    said = agent.check()
    total = run_rl("check", cwd=folder).stdout.count(": error: ")
    assert len(said["findings"]) + said["cut"]["findings"] == total and len(said["gates"]) == 4


def test_describe_and_lineage_follow_the_working_tree(agent, folder):
    assert agent.describe(match="MARTS")["models"] == ["marts.a", "marts.b"]
    orders = agent.describe(table="orders", match="no")
    assert orders["columns"] == [{"name": "note", "type": "text", "labels": {"pii": True}}]
    assert (orders["description"], orders["read_by"]) == ("Sold.", ["marts.a"])
    write_files(folder, {"views/a.sql": "select id, 2 * id as amount from raw.orders"})
    said = agent.lineage(table="marts.a", column="AMOUNT")
    assert said["upstream"] == [{"column": "marts.a.amount", "from": "raw.orders.id", "how": "computed"}]
    assert [each["column"] for each in said["downstream"]] == ["hr.bonus.bonus", "marts.b.total"]
    assert (said["result"], said["exposures"]) == ("found", ["board"])
    assert agent.lineage(table="marts.a", column="id")["decides_rows_of"] == ["hr.bonus", "marts.b"]
    write_files(folder, {"views/c.sql": "select from marts.a where"})
    said = agent.lineage(table="marts.a", column="amount")
    assert said["result"] == "found_in_part" and said["unresolved"][0].startswith("hr.bonus")


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("describe", {"table": "raw.ordrs"}, "Did you mean raw.orders?"),
        ("describe", {"table": "\0" + "x" * 100_000}, "more characters"),
        ("lineage", {"table": "marts.a", "column": "amont"}, "Did you mean amount?"),
        ("check", {"base": "--help"}, "no branch, tag or commit"),
        ("check", {"base": "main", "all": True}, "not both"),
        ("impact", {"base_manifest": "../outside.json"}, "no file ../outside.json in this repository"),
    ],
)
def test_bad_arguments_are_named(agent, folder, tool, arguments, words):
    (folder.parent / "outside.json").write_text("{}")
    said = agent.call(tool, **arguments)
    assert (said["result"], said["is_error"]) == ("error", True) and words in said["sentence"]


def test_a_hidden_table_reads_like_a_missing_one(agent, folder):
    def answers(name):
        write_files(folder, {"views/a.sql": f"select * from {name}"})
        said = [limited.describe(table=name), limited.describe(table="marts.a"), limited.describe()]
        said += [limited.lineage(table=name, column="salary"), limited.lineage(table="marts.a", column="salary")]
        said += [limited.lineage(table="marts.b", column="total"), limited.check()]
        return json.dumps(said).replace(name, "NAME")

    with agent_in(folder, "--see", "raw.*", "--see", "marts.*") as limited:
        hidden = answers("hr.pay")
        assert hidden == answers("hr.zzz") and "hr." not in hidden


def test_stale_artifacts_of_dbt_are_no_pass(agent, folder):
    def compile_to(path):
        artifacts = project.artifacts()
        write_files(folder, {f"{path}/manifest.json": artifacts.manifest, f"{path}/catalog.json": artifacts.catalog})

    project = DbtProject(adapter="duckdb")
    project.source("orders", {"id": "integer", "amount": "integer", "note": "text"})
    for name in ("paid", "revenue", "stg_orders"):
        project.model(name, "select id from {{ source('raw', 'orders') }}")
    git(folder, "rm", "-rq", "views", "catalog", "exposures.yml")
    write_files(folder, project.files | {"models/sources.yml": "sources: []", ".gitignore": "target/\ndata/\n*.duckdb"})
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Move to dbt")
    compile_to("target/base")
    compile_to("target")
    project.model("paid", "select id, amount from {{ source('raw', 'orders') }}")
    write_files(folder, project.files)
    base = {"base_manifest": "target/base/manifest.json"}
    assert no_pass(said := agent.check(**base)) == "unreadable" and "dbt compile" in said["findings"][0]["instead"]
    assert "dbt compile" in agent.describe(table="paid")["sentence"]
    compile_to("target")
    assert no_pass(agent.check()) == "unreadable"
    assert agent.check(**base)["result"] == "passed"
    later = (folder / "target/manifest.json").stat().st_mtime + 1
    os.utime(folder / "models/sources.yml", (later, later))
    assert no_pass(said := agent.check(**base)) == "partly_checked"
    assert said["unchecked"][0]["file"] == "models/sources.yml"

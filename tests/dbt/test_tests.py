"""dbt's tests as Redline's queries, with real dbt as the judge."""

import copy
import json
import subprocess

import duckdb
import psycopg
import pytest

from gates.catalog.data_tests import catalog_findings_of_test
from gates.dialect.data_tests import dialect_findings_of_test
from gates.profiles import profile_of
from gates.project.dbt.fixtures import fixtures_for
from gates.project.proposal import Artifacts, Request
from gates.project.propose import read_proposal
from gates.project.tree import Tree, read_folder
from gates.sql.schema import Schema
from tests.dbt.test_real_dbt import DBT
from tests.support.dbt_tests import FILES
from tests.support.postgres import needs_postgres, new_database
from tests.support.processes import clean_environment
from tests.support.projects import write_files

pytestmark = pytest.mark.skipif(DBT is None, reason="No dbt: `make test` installs dbt-core and dbt-duckdb.")

# In one process, since dbt takes seconds to start.
RUN = """
from dbt.cli.main import dbtRunner
dbt = lambda words: dbtRunner().invoke([*words.split(), "-q"]).success
assert dbt("build --exclude-resource-type test unit_test")
dbt("test")
compile = "compile --exclude test_type:unit --target-path"
assert dbt(f"{compile} prod") and dbt(f"{compile} deferred -t ci --defer --state prod")
"""
PAID, ORDERS = "model.shop.paid", "model.shop.orders"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tests")
    write_files(folder, FILES)
    environment = clean_environment(DO_NOT_TRACK="1")
    python = DBT.removesuffix("dbt") + "python"
    done = subprocess.run([python, "-c", RUN], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder


@pytest.fixture(scope="module")
def prod(folder):
    return manifest_in(folder / "prod")


def manifest_in(target):
    written = json.loads((target / "manifest.json").read_text())
    return written | {"macros": {k: each for k, each in written["macros"].items() if each["package_name"] == "shop"}}


def propose(head, base=None, **more):
    old, new = (side and Artifacts(json.dumps(side).encode()) for side in (base, head))
    return read_proposal(Request(Tree(), base and Tree(), base_artifacts=old, head_artifacts=new, **more))


def edited(manifest, key, old, new):
    manifest = copy.deepcopy(manifest)
    for code in ("raw_code", "compiled_code"):
        manifest["nodes"][key][code] = manifest["nodes"][key][code].replace(old, new)
    return manifest


def outcome(db, test):
    try:
        rows = db.execute(test.statement.text).fetchall()
        warns, fails = db.execute(test.threshold_sql).fetchone() if test.threshold else (rows, rows)
    except (duckdb.Error, psycopg.Error):
        return "fail"
    return "fail" if fails and test.severity == "error" else "warn" if warns or fails else "pass"


def test_each_query_comes_out_as_dbt_says(folder, prod):
    results = json.loads((folder / "target/run_results.json").read_text())["results"]
    entries = prod["nodes"] | prod["unit_tests"]
    dbts = {entries[each["unique_id"]]["name"]: each["status"].replace("error", "fail") for each in results}
    assert dbts == {name: {"bad": "fail", "warn": "warn"}.get(name.split("_")[0], "pass") for name in dbts}
    tests = [test for test in propose(prod).head.data_tests.values() if "constraint" not in test.name]
    with duckdb.connect(folder / "shop.duckdb", read_only=True) as db:
        ours = {test.name.rpartition(" ")[2]: outcome(db, test) for test in tests}
    assert ours | {"overridden": "pass"} == dbts


def test_they_pass_dialect_and_catalog_but_for_a_missing_input(prod):
    project = propose(prod).head
    schema = Schema(project)
    found = [
        (finding.rule, finding.model)
        for test in project.data_tests.values()
        for finding in (*dialect_findings_of_test(test, project.settings), *catalog_findings_of_test(schema, test))
    ]
    assert found == [("input-not-given", "paid")]


def test_a_fixture_in_sql_goes_through_dialect(prod):
    head = copy.deepcopy(prod)
    head["unit_tests"]["unit_test.shop.total.sql"]["given"][0]["rows"] = "select * from read_csv('rows.csv')"
    proposal = propose(head, prod)
    (name,) = proposal.judged_tests
    assert [each.rule for each in dialect_findings_of_test(proposal.head.data_tests[name], proposal.head.settings)]


def test_kinds_keys_and_places(folder, prod):
    artifacts = Artifacts(json.dumps(prod).encode())
    tree = Tree({path: content for path, content in read_folder(folder).files.items() if path in FILES})
    proposal = read_proposal(Request(tree, head_artifacts=artifacts))
    tests, models = proposal.head.data_tests, proposal.head.models
    told = {name: (tests[name].model, tests[name].kind, tests[name].columns) for name in tests}
    assert told["bad_unique"] == ("orders", "unique", ("id",)) and told["filtered"] == ("orders", "unique", ())
    assert told["own_macro"] == ("orders", "sql", ()) and told["singular"] == ("total", "sql", ())
    assert models["per_id"].key == models["ledger"].key == ("id",) and models["orders"].key == ()
    assert FILES["models/schema.yml"].splitlines()[tests["paid: unit test csv"].line - 1] == "- name: csv"
    assert [(each.name, each.reason) for each in proposal.unchecked] == [("upper", "dbt_unit_test")]


@pytest.mark.parametrize("flag", ["warn_error: true", "warn_error_options: {error: [LogTestResult]}"])
def test_a_project_may_make_failures_of_warnings(folder, prod, flag):
    files = {path: content.encode() for path, content in FILES.items()}
    files["dbt_project.yml"] = f"name: shop\nflags: {{{flag}}}\n".encode()
    tests = read_proposal(Request(Tree(files), head_artifacts=Artifacts(json.dumps(prod).encode()))).head.data_tests
    with duckdb.connect(folder / "shop.duckdb", read_only=True) as db:
        found = [outcome(db, tests[name]) for name in ("warn_severity", "warn_under_one", "only_warn_if_counts")]
    assert found == ["fail", "fail", "pass"]


def test_a_macro_in_the_place_of_dbts_makes_no_key(prod):
    own = {"name": "default__test_unique", "package_name": "shop", "macro_sql": "select 1"}
    test = propose(prod | {"macros": {"macro.shop.default__test_unique": own}}).head.data_tests["bad_unique"]
    assert (test.kind, test.columns) == ("sql", ())


@pytest.mark.parametrize(("rows", "failing"), [("1, 1", []), ("null, 1", ["not_null id"]), ("1, 3", ["check n < 3"])])
def test_the_constraints_of_a_contract_are_tests(prod, rows, failing):
    tests = [test for test in propose(prod).head.data_tests.values() if "constraint" in test.name]
    with duckdb.connect() as db:
        db.execute(f"attach ':memory:' as shop; create table shop.main.per_id(id, n) as values ({rows}), (2, 1)")
        assert [test.name.split("constraint ")[1] for test in tests if outcome(db, test) == "fail"] == failing
        db.execute("insert into shop.main.per_id values (2, 1)")
        assert "per_id: constraint unique id" in [test.name for test in tests if outcome(db, test) == "fail"]


def test_another_dbt_target_with_defer_edits_no_test(folder, prod):
    proposal = propose(manifest_in(folder / "deferred"), prod)
    # Where its table is missing, an incremental model compiles to other SQL.
    assert {proposal.head.data_tests[name].model for name in proposal.judged_tests} <= {"ledger"}
    assert {item.name for item in proposal.items} <= {"ledger"}


def test_an_edited_model_brings_its_unit_tests_and_no_other(prod):
    proposal = propose(edited(prod, PAID, "'paid'", "'open'"), prod)
    tests = [proposal.head.data_tests[name] for name in proposal.judged_tests]
    assert {(test.model, test.kind) for test in tests} == {("paid", "unit")} and not proposal.unchecked


def test_a_dropped_unit_test_is_of_the_new_sql(folder, prod):
    dropped = propose(edited(prod, PAID, "'paid'", "'open'") | {"unit_tests": {}}, prod).base.data_tests
    with duckdb.connect(folder / "shop.duckdb", read_only=True) as db:
        assert [outcome(db, dropped[name]) for name in ("paid: unit test dicts", "total: unit test sql")] == [
            "fail",
            "pass",
        ]


def test_a_unit_test_that_is_not_run_is_unchecked_when_its_model_changes(prod):
    (left,) = propose(edited(prod, "model.shop.upper", "upper(", "lower("), prod).unchecked
    assert (left.name, left.reason) == ("upper", "dbt_unit_test") and "overrides macros or variables" in left.sentence
    assert not propose(edited(prod, ORDERS, "(8,2)", "(9,2)"), prod).unchecked


def test_a_unit_test_never_runs_on_a_real_input_that_is_spelled_otherwise(prod):
    proposal = propose(edited(prod, PAID, '"shop"."main"."orders"', "main.orders"), prod)
    assert "paid: unit test dicts" not in proposal.head.data_tests
    assert [(each.name, each.reason) for each in proposal.unchecked] == [("paid", "dbt_unit_test")]


def test_new_arguments_edit_a_test_though_dbt_renames_it(prod):
    head = copy.deepcopy(prod)
    key = next(key for key in prod["nodes"] if ".warn_limited." in key)
    head["nodes"][f"{key}2"] = edited(head, key, "'9'", "'8'")["nodes"][key] | {"name": "other"}
    del head["nodes"][key]
    proposal = propose(head, prod)
    assert proposal.judged_tests == ("other",) and proposal.base.data_tests.keys() == proposal.head.data_tests.keys()
    assert not proposal.unchecked and not proposal.judged


def test_tests_that_were_not_compiled(prod):
    bare = copy.deepcopy(prod)
    for node in bare["nodes"].values():
        node["compiled_code"] = None if node["resource_type"] == "test" else node.get("compiled_code")
    for head, base in ((prod, bare), (bare, prod)):
        proposal = propose(head, base)
        assert not (proposal.items or proposal.judged_tests or proposal.unchecked)
    left = propose(edited(bare, "model.shop.total", "count(*)", "count(id)"), prod).unchecked
    assert [(each.file, each.name, each.reason) for each in left] == [("tests/singular.sql", "total", "dbt_test")]


def test_an_edited_fixture_file_is_accounted_for(prod):
    head = copy.deepcopy(prod)
    head["unit_tests"]["unit_test.shop.paid.files"]["expect"]["rows"] = [{"id": "2"}]
    proposal = propose(head, prod, changed=frozenset({"tests/fixtures/ids.csv"}))
    assert proposal.judged_tests == ("paid: unit test files",) and not proposal.unchecked


@needs_postgres
def test_rows_take_the_types_of_their_table_on_postgres():
    fixtures = fixtures_for(profile_of("postgres"))
    rows = [{"doc": '{"a": 1}', "n": 2.506, "id": 4.0, "note": "[1,  2]"}, {"note": "it's\\", "tags": "{1,2}"}]
    with psycopg.connect(new_database(), autocommit=True) as db:
        db.execute("create table t (id integer, n numeric(8,2), note text, doc jsonb, tags integer[])")
        given = db.execute(f"select id, n::text, note, doc, tags from ({fixtures.given(rows, 't')}) as g").fetchall()
        assert given == [(4, "2.51", "[1,  2]", {"a": 1}, None), (None, None, "it's\\", None, [1, 2])]
        assert db.execute(fixtures.expected([{"id": "4", "note": 5}], "t")).fetchall() == [(4, "5")]
        with pytest.raises(psycopg.errors.UndefinedColumn):
            db.execute(fixtures.given([{"nope": 1}], "t"))

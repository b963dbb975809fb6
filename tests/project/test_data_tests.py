"""Keys and tests of Redline's own projects, with the engines as judges of their SQL."""

import duckdb
import psycopg
import pytest

from gates.catalog.check import check_catalog
from gates.catalog.data_tests import catalog_findings_of_test
from gates.dialect.data_tests import dialect_findings_of_test
from gates.grants import Grants
from gates.impact.assess import assess
from gates.project.proposal import Request
from gates.project.propose import read_proposal
from gates.sql.schema import Schema
from tests.support.postgres import needs_postgres, new_database
from tests.support.projects import shop_project, shop_tree

ORDERS = "select id, customer_id, status from raw.orders"
COLUMNS = {"id": "integer", "copies": "integer", 'Odd "name': "varchar", "select": "boolean", "day": "date"}
ROWS = r"""
create schema odd;
create table odd."The t" (id integer, copies integer, "Odd ""name" varchar, "select" boolean, day date);
insert into odd."The t" values
    (1, 1, 'it''s', true, '2024-01-01'), (1, 1, 'a\', false, '2024-01-02'), (1, null, '007', null, null),
    (2, null, 'no', true, null), (2, null, null, true, null),
    (null, 5, '1.50', true, null), (null, 5, '{{x}}', true, null)
"""
FAILURES = [
    ("not_null: id", 2),
    ("not_null: 'Odd \"name'", 1),
    ("unique: id", 2),
    ("unique: [ID, copies]", 1),
    ("accepted_values: {column: id, values: [1]}", 2),
    (r"""accepted_values: {column: 'Odd "name', values: [it's, 'a\', 007, no, 1.50]}""", 1),
    (r"""accepted_values: {column: 'Odd "name', values: ["{{x}}", "') or true --"]}""", 5),
    ("accepted_values: {column: select, values: [true]}", 1),
    ("accepted_values: {column: day, values: [2024-01-01]}", 1),
    ("relationships: {column: copies, to: 'odd.\"The t\"', field: id}", 2),
    ("expression: id < 2 or copies > 1 -- why", 0),
    ("expression: id < 2", 2),
]


def odd_project(test, dialect="portable"):
    columns = ", ".join(f"'{name}': {kind}" for name, kind in COLUMNS.items())
    catalog = f"tables:\n- name: 'odd.\"The t\"'\n  columns: {{{columns}}}\n  tests:\n  - {test}\n"
    return shop_project(files={"catalog/odd.yml": catalog}, dialect=dialect)


def findings(project, schema=None):
    schema = schema or Schema(project)
    return [
        finding
        for test in project.data_tests.values()
        for finding in dialect_findings_of_test(test, project.settings) or catalog_findings_of_test(schema, test)
    ]


def with_tests(*tests, sql=ORDERS, files=None, **keys):
    return shop_tree({"m": {"sql": sql, "tests": list(tests), **keys}}, files)


def read(tree):
    return read_proposal(Request(tree)).head


@pytest.fixture(scope="module", params=["duckdb", pytest.param("postgres", marks=needs_postgres)])
def engine(request):
    with duckdb.connect() if request.param == "duckdb" else psycopg.connect(new_database(), autocommit=True) as db:
        db.execute(ROWS)
        yield db


@pytest.mark.parametrize(("written", "failures"), FAILURES)
def test_each_kind_gives_its_failing_rows(engine, written, failures):
    (test,) = odd_project(written).data_tests.values()
    assert len(engine.execute(test.statement.text).fetchall()) == failures


@pytest.mark.parametrize("dialect", ["portable", "duckdb", "postgres"])
@pytest.mark.parametrize("written", [written for written, _ in FAILURES])
def test_generated_sql_passes_dialect_and_catalog(written, dialect):
    project = odd_project(written, dialect)
    assert project.data_tests and not findings(project)


def test_a_key_is_unique_and_not_null_and_each_test_runs_once():
    project = read(with_tests({"not_null": "id", "severity": "warn"}, key=["ID", "status"]))
    assert project.models["marts.m"].key == ("id", "status")
    assert {name: (test.columns, test.severity) for name, test in project.data_tests.items()} == {
        "marts.m: unique id, status": (("id", "status"), "error"),
        "marts.m: not_null id": ((), "error"),
        "marts.m: not_null status": ((), "error"),
    }


def test_two_tests_of_one_column_are_both_kept():
    tests = [{"accepted_values": {"column": "status", "values": [each]}} for each in "ab"]
    assert len(read(with_tests(*tests)).data_tests) == 2


@pytest.mark.parametrize(
    ("test", "words"),
    [
        ("not_null", "as in `not_null: customer_id`"),
        ({"notnull": "id"}, "nearest known key is `not_null`"),
        ({"severity": "warn"}, "has no kind"),
        ({"not_null": "id", "unique": "id"}, "its own dash"),
        ({"unique": []}, "`unique` is empty"),
        ({"expression": " "}, "`expression` is empty"),
        ({"unique": ["id", "ID"]}, "listed twice"),
        ({"unique": "id", "severity": "fatal"}, "'error' or 'warn'"),
        ({"accepted_values": {"column": "id", "values": [None]}}, "NULL always passes"),
        ({"accepted_values": {"column": "id", "values": []}}, "at least 1"),
        ({"relationships": {"column": "id", "to": "raw.orders"}}, "`field` is missing"),
        ({"sql": "gone.sql"}, "points at no file"),
        ({"sql": "../../catalog/raw.yml"}, "leads outside pipelines/p/"),
    ],
)
def test_a_bad_entry_stops_the_change_and_says_why(test, words):
    (fault,) = read_proposal(Request(with_tests(test), with_tests())).unreadable
    assert words in fault.message and fault.file == "pipelines/p/pipeline.yml" and fault.line > 1


@pytest.mark.parametrize(
    "expression", ["id > 0) or (true", "true) union select 1 where (false", "id > 0, id < 9", "select true", "true; --"]
)
def test_an_expression_stays_in_its_place(expression):
    assert [each.rule for each in findings(read(with_tests({"expression": expression})))] == ["one-expression"]


@pytest.mark.parametrize(
    ("test", "rule", "marked"),
    [
        ({"unique": ["id", "copies"]}, "unknown-column", "copies"),
        ({"not_null": "failure"}, "unknown-column", "failure"),
        ({"relationships": {"column": "id", "to": "raw.order", "field": "id"}}, "unknown-table", "raw.order"),
        ({"relationships": {"column": "id", "to": "raw.orders", "field": "di"}}, "unknown-column", "di"),
        ({"expression": "id > 0 and totl > 0"}, "unknown-column", "totl"),
        ({"expression": "id > random()"}, "no-random", "random"),
    ],
)
def test_a_finding_points_at_the_entry(test, rule, marked):
    tree = with_tests(test)
    (found,) = findings(read(tree))
    line = tree.files[found.file].decode().splitlines()[found.line - 1]
    assert (found.rule, found.model) == (rule, "marts.m")
    assert line[found.column - 1 :].startswith(marked) and found.end_column - found.column >= len(marked)


def test_a_test_reads_only_what_its_author_may():
    project = read(with_tests({"relationships": {"column": "id", "to": "raw.customers", "field": "id"}}))
    schema = Schema(project, grants=Grants(("marts.*", "raw.orders")))
    assert not findings(project) and [each.rule for each in findings(project, schema)] == ["unknown-table"]


def test_a_new_test_is_judged_and_its_model_and_neighbours_are_not():
    base, head = with_tests({"unique": "id"}), with_tests({"not_null": "status"}, {"unique": "id"}, key="customer_id")
    proposal = read_proposal(Request(head, base))
    assert [(item.name, item.action) for item in proposal.items] == [("marts.m", "changed")] and not proposal.judged
    assert len(proposal.judged_tests) == 3 and "marts.m: unique id" not in proposal.judged_tests
    dropping = read_proposal(Request(base, head))
    assert dropping.items and not dropping.judged_tests and not assess(dropping).impact.changes
    assert not read_proposal(Request(head, base, grants=Grants(("raw.*",)))).items


def test_a_test_in_a_file_is_accounted_for():
    base, head = (
        with_tests({"sql": "checks/c.sql"}, files={"pipelines/p/checks/c.sql": f"select {n} from marts.m where id < 0"})
        for n in (1, 2)
    )
    for request in (Request(head, base), Request(head)):
        proposal = read_proposal(request)
        assert proposal.judged_tests == ("marts.m: sql checks/c.sql",) and not proposal.unchecked
    assert not findings(read(head))
    assert not read_proposal(Request(with_tests(), base)).unchecked


def test_with_no_base_the_tests_of_tables_count_only_for_all():
    catalog = {"tables": [{"name": "x.t", "columns": {"id": "integer"}, "tests": [{"unique": "id"}]}]}
    tree = with_tests({"unique": "id"}, files={"catalog/x.yml": catalog})
    assert read_proposal(Request(tree)).judged_tests == ("x.t: unique id", "marts.m: unique id")
    assert read_proposal(Request(tree, only=frozenset({"marts.m"}))).judged_tests == ("marts.m: unique id",)


def test_an_overlay_replaces_tests_and_keeps_the_key():
    overlay = {"assets": [{"name": "marts.m", "tests": [{"not_null": "status"}]}]}
    project = read(with_tests({"unique": "status"}, key="id", files={"pipelines/p/overlays/prod.yml": overlay}))
    assert {name: test.file.rpartition("/")[2] for name, test in project.data_tests.items()} == {
        "marts.m: unique id": "pipeline.yml",
        "marts.m: not_null id": "pipeline.yml",
        "marts.m: not_null status": "prod.yml",
    }


def test_the_test_file_of_another_environment_cannot_be_edited_here():
    overlay = {"pipelines/p/overlays/dev.yml": {"assets": [{"name": "marts.m", "tests": [{"sql": "c.sql"}]}]}}
    base, head = (with_tests(files=overlay | {"pipelines/p/c.sql": f"select {n}"}) for n in (1, 2))
    assert [fault.file for fault in read_proposal(Request(head, base)).unreadable] == ["pipelines/p/c.sql"]


@pytest.mark.parametrize("test", [{"not_null": "status"}, {"unique": ["id", "status"]}, {"expression": "status <> ''"}])
def test_taking_a_column_from_a_test_is_a_provable_break(test):
    base, head = with_tests(test), with_tests(test, sql="select id from raw.orders")
    (found,) = assess(read_proposal(Request(head, base))).impact.breaks
    assert (found.rule, found.model, found.file) == ("broken-test", "marts.m", "pipelines/p/pipeline.yml")
    assert not assess(read_proposal(Request(with_tests(sql="select id from raw.orders"), base))).impact.breaks


def test_taking_a_table_from_another_models_test_is_a_provable_break():
    m = {"sql": ORDERS, "tests": [{"relationships": {"column": "id", "to": "marts.p", "field": "id"}}]}
    (found,) = assess(read_proposal(Request(shop_tree({"m": m}), shop_tree({"m": m, "p": ORDERS})))).impact.breaks
    assert found.rule == "broken-test" and "needs the table marts.p" in found.message


@pytest.mark.parametrize(
    ("keys", "may"),
    [
        ({"columns": {"id": "bigint"}, "config": {"materialized": "incremental"}}, True),
        ({"columns": {"id": "bigint"}}, False),
        ({"config": {"materialized": "incremental"}}, False),
    ],
)
def test_an_incremental_model_with_declared_columns_may_read_itself(keys, may):
    sql = "select id from raw.orders where id > (select max(id) from marts.m)"
    schema = Schema(shop_project({"m": {"sql": sql, **keys}}))
    assert [each.rule for each in check_catalog(schema, ["marts.m"]).findings] == ([] if may else ["cycle"])
    assert ("marts.m" not in schema.reads("marts.m")) == may

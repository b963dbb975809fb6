"""The allow-lists against the real engines, so that they cannot drift."""

import re
from pathlib import Path

import pytest

from gates.dialect import advice
from gates.dialect.allowed.entries import entries, load
from gates.dialect.rule import GRAMMAR_DIALECTS
from gates.dialect.rules import RULES
from gates.profiles import grammar_of
from gates.profiles.functions import TIME_OF_DAY, Volatility, functions_of, names_with
from gates.profiles.types import types_of
from tests.support.dialect import findings, rules
from tests.support.postgres import needs_postgres
from tests.support.sql_calls import FORMS, signatures, working_call
from tests.support.sql_engines import ENGINES_OF, as_query, corpus, error_of, is_syntax_error, mutations, rows, runs

pytestmark = needs_postgres
each_dialect = pytest.mark.parametrize("dialect", GRAMMAR_DIALECTS)
# The lists follow PostgreSQL 15, the oldest that is supported. These are what each later release accepts besides.
LATER_FUNCTIONS = {
    16: ["any_value/1", "date_add/2"],
    17: ["timezone/1", "uuid_extract_timestamp/1", "uuid_extract_version/1"],
    18: ["array_reverse/1", "array_sort/1", "gamma/1", "lgamma/1", "uuidv4/0", "uuidv7/0"],
}
LATER_SYNTAX = {
    16: [
        "portable: select 1_000 as x from t",
        "portable: select i from (select i from t)",
        "postgres: select 0b101 as x from t",
        "postgres: select 0x1F as x from t",
        "postgres: select 1_000 as x from t",
        "postgres: select i from (select i from t)",
    ],
    17: ["postgres: select ts at local as x from t"],
}


def added_so_far(by_release):
    running = int(rows("postgres", "show server_version_num")[0][0]) // 10_000
    return {each for release, added in by_release.items() if release <= running for each in added}


@each_dialect
def test_every_function_runs_with_each_count_of_arguments(dialect):
    uncomparable = names_with(*TIME_OF_DAY, Volatility.RANDOM) if dialect == "portable" else ()
    wrong = [
        (name, kind, count, sql and rules(sql, dialect))
        for name, kinds in functions_of(dialect).items()
        for kind, arity in kinds.items()
        for count in arity.counts
        if not (sql := working_call(name, kind, count, dialect))
        or (findings(sql, dialect) and name not in uncomparable)
    ]
    assert wrong == []


def shared_but_not_in(listed):
    """The functions that run on both engines, as `name/count`, which this list lacks."""
    # Of the session or the server; and `decode`, whose two meanings have nothing in common.
    left_out = re.compile(r"current_\w+|session_user|version|enum_\w+|pg_\w+|decode|position|overlay")
    shared = [name for name in signatures("duckdb").keys() & signatures("postgres").keys() if name.isidentifier()]
    shared = [name for name in shared if signatures("duckdb")[name] and signatures("postgres")[name]]
    assert len(shared) > 150
    return {
        f"{name}/{count}"
        for name in shared
        if not left_out.fullmatch(name) and rules(f"select {name}() as x") != ["no-system"]
        for count in {len(types) for types, _ in signatures("postgres")[name]}
        if not any(arity.takes(count) for arity in listed.get(name, {}).values())
        for kind in FORMS
        if working_call(name, kind, count, "portable")
    }


def test_portable_lacks_no_function_that_both_engines_have():
    assert shared_but_not_in(functions_of("portable")) == added_so_far(LATER_FUNCTIONS)


def test_a_function_left_out_of_portable_is_noticed():
    listed = {name: kinds for name, kinds in functions_of("portable").items() if name not in ("upper", "lag")}
    assert shared_but_not_in(listed) - added_so_far(LATER_FUNCTIONS) == {"upper/1", "lag/1", "lag/2", "lag/3"}


def test_no_catalog_or_reader_can_be_reached_even_if_declared():
    harmless = {"range", "generate_series", "unnest", "repeat", "repeat_row", "json_each", "json_tree", "histogram"}
    harmless |= {"histogram_values", "test_all_types", "test_vector_types", "icu_calendar_names"}
    readers = rows("duckdb", "select function_name from duckdb_functions() where function_type like 'table%'")
    views = rows("duckdb", "select view_name from duckdb_views() where schema_name <> 'information_schema'")
    catalogs = rows("postgres", "select relname from pg_class where relnamespace = 11 and relkind in ('r', 'v')")
    items = {f"{name}()" for (name,) in readers if name not in harmless} | {name for (name,) in views + catalogs}
    open_ = [
        item
        for item in items
        if not {"no-files", "no-system"} & set(rules(f"select * from {item}", "duckdb", [item.removesuffix("()")]))
    ]
    assert len(items) > 200
    assert open_ == []


@each_dialect
@pytest.mark.parametrize("file", ["constructs", "operators"])
def test_each_construct_and_operator(file, dialect):
    wrong = []
    for key, entry in entries(file).items():
        sql = as_query(entry.example_in.get(dialect, entry.example))
        if dialect in entry.dialects:
            right = not findings(sql, dialect) and runs(dialect, sql)
        else:
            right = any(each.instead == entry.instead or each.rule == "no-sampling" for each in findings(sql, dialect))
        wrong += [] if right else [(key, rules(sql, dialect))]
    assert wrong == []


@each_dialect
def test_each_type_takes_exactly_its_sizes(dialect):
    casts = [f"select cast(null as {name}{size}) as x" for name in types_of(dialect) for size in ("", "(3)", "(3, 2)")]
    # DuckDB lets a bit type have a second size, which means nothing.
    casts = [sql for sql in casts if not re.search(r"bit\(3, 2\)|(with|out) time zone\(", sql)]
    assert [sql for sql in casts if runs(dialect, sql) == bool(findings(sql, dialect))] == []


@each_dialect
def test_each_date_part(dialect):
    calls = [f"date_trunc('{part}', ts)" for part in grammar_of(dialect).parts_to_truncate]
    calls += [f"extract({part} from ts::timestamptz)" for part in grammar_of(dialect).parts_to_extract]
    assert [call for call in calls if findings(as_query(call), dialect) or not runs(dialect, as_query(call))] == []


def test_the_advice_is_portable_and_runs():
    samples = {
        "condition": "b",
        "text": "s",
        "part": "','",
        "zone": "s",
        "digits": "'1'",
        "moment": "ts",
        "unit": "day",
    }
    samples |= {"fraction": "0.5", "array": "a", "others": "a", "document": "'{}'", **dict.fromkeys("xyzn", "i")}
    examples = [advice.fill(sql, samples).replace("sort_key", "i") for _, _, sql in advice.rewrites()]
    examples += [f"cast(null as {name})" for name in load("advice")["types"].values()]
    queries = [*map(as_query, examples), *(rule.good for rule in RULES)]
    assert [sql for sql in queries if findings(sql) or not runs("portable", sql)] == []


def test_the_gate_and_the_engines_agree_on_the_corpus():
    """The exceptions, each with its reason, are those listed."""
    listed = (Path(__file__).parent / "corpus/exceptions.txt").read_text().splitlines()
    found = [
        f"{dialect}: {sql}".replace("\n", "⏎")
        for sql in corpus()
        for dialect in GRAMMAR_DIALECTS
        if runs(dialect, sql) == bool(findings(sql, dialect))
    ]
    expected = [line for line in listed if line and not line.startswith("#")]
    assert sorted(found) == sorted([*expected, *added_so_far(LATER_SYNTAX)])


def test_no_mutation_that_passes_is_a_syntax_error():
    passed = [sql for sql in mutations(5000, seed=1) if not findings(sql)]
    errors = [(sql, error_of(engine, sql)) for sql in passed for engine in ENGINES_OF["portable"]]
    assert len(passed) > 200
    assert [sql for sql, error in errors if is_syntax_error(error) and "syntax error" in str(error)] == []

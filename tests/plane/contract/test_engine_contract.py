"""What the plane needs of every engine. It runs on each that is found, in a real sandbox."""

import re
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest

from gates.plane.compare.results import compare, fresh_key
from gates.plane.engines.interface import Bounds, Kind, Load, Result, ResultColumn
from gates.plane.engines.registry import engine_label, plugins
from gates.plane.engines.session import Input, Session
from gates.plane.failure import ErrorClass, Failure
from gates.profiles import engine_names, profile_of
from tests.support import clusters

BOUNDS = Bounds(seconds=60, memory_bytes=512 * 2**20, output_rows=5000, output_bytes=2**20)
MOMENT = datetime(2024, 2, 29, 23, 59, 58, 123456)
ODD_TEXT = ["", " a,'b' \"c\" \\N\n", "NULL", "ß😀"]
UUID = "123e4567-e89b-12d3-a456-426614174000"
# By common type: its kind, its values as a sample has them, and as a result does. None where a sample has text too.
VALUES = {
    "SMALLINT": (Kind.INTEGER, pa.array([-32768], pa.int16()), ["-32768"]),
    "INTEGER": (Kind.INTEGER, pa.array([0, 2**31 - 1], pa.int32()), ["0", "2147483647"]),
    "BIGINT": (Kind.INTEGER, pa.array([2**63 - 1]), ["9223372036854775807"]),
    "DECIMAL(30,4)": (Kind.DECIMAL, pa.array([Decimal(f"-{'9' * 26}.0001")]), [f"-{'9' * 26}.0001"]),
    "DOUBLE": (Kind.DOUBLE, pa.array([0.1, -1e300]), ["0.1", "-1e300"]),
    "FLOAT": (Kind.REAL, pa.array([1.5], pa.float32()), ["1.5"]),
    "BOOLEAN": (Kind.BOOLEAN, pa.array([True, False]), ["true", "false"]),
    "VARCHAR": (Kind.TEXT, None, ODD_TEXT),
    "UUID": (Kind.TEXT, None, [UUID]),
    "JSON": (Kind.JSON, None, ['{"a": [1, null, "x"]}']),
    "BLOB": (Kind.BYTES, pa.array([b"\x00\xff", b""]), ["\\x00ff", "\\x"]),
    "DATE": (Kind.MOMENT, pa.array([date(2024, 2, 29)]), ["2024-02-29"]),
    "TIMESTAMP": (Kind.MOMENT, pa.array([MOMENT]), ["2024-02-29 23:59:58.123456"]),
    "TIMESTAMPTZ": (Kind.MOMENT, pa.array([MOMENT.replace(tzinfo=UTC)]), ["2024-02-29 23:59:58.123456+00"]),
    "TIME": (Kind.TIME, pa.array([time(23, 59, 58)]), ["23:59:58"]),
    "INTERVAL": (Kind.INTERVAL, None, ["3 days 04:05:06"]),
    "INTEGER[]": (Kind.INTEGER, pa.array([[1, None], []], pa.list_(pa.int32())), ['["1", null]', "[]"]),
    "VARCHAR[][]": (Kind.TEXT, pa.array([[["a,}", 'b"'], ["NULL", None]]]), ['[["a,}", "b\\""], ["NULL", null]]']),
}
COUNT_FOR_EVER = "with recursive r(n) as (select 1 union all select n + 1 from r {}) "
# A cluster allows only a few rounds of recursion.
COUNTING = {
    "spark": "with r as (select id + 1 as n from range({})) ",
    "trino": "with r as (select sequential_number as n from table(sequence(1, {}))) ",
}
# Each as its name, and whether it is reached as the operator's own server.
ENGINES = [
    *(pytest.param((name, False), id=name) for name, plugin in plugins().items() if not plugin.is_cluster),
    pytest.param(("spark", False), id="spark-managed", marks=pytest.mark.services),
    pytest.param(("spark", True), id="spark-remote", marks=pytest.mark.services),
    pytest.param(("trino", True), id="trino", marks=pytest.mark.services),
]


@pytest.fixture(scope="module", params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture(scope="module")
def name(engine):
    return engine[0]


@pytest.fixture(scope="module")
def provider(engine):
    plugin = plugins()[engine[0]]
    if not plugin.is_installed():
        pytest.skip(plugin.install_hint)
    keys = clusters.connection_keys(engine[0]) if engine[1] else plugin.first_settings
    with closing(plugin.provider(plugin.settings.model_validate(keys).settled(), BOUNDS)) as provider:
        yield provider


def counting(name, rows=None):
    if name in COUNTING:
        return COUNTING[name].format(rows or 2**36)
    return COUNT_FOR_EVER.format(f"where n < {rows}" if rows else "")


def with_own_quotes(name, sql):
    """`sql` has names in « and »."""
    mark = profile_of(name).name_quote
    return re.sub("«(.*?)»", lambda found: mark + found[1].replace(mark, 2 * mark) + mark, sql)


@contextmanager
def opened(provider, bounds=BOUNDS, database=None):
    with closing(Session(provider, bounds, None)) as session:
        session.open(database)
        yield session


@pytest.fixture(scope="module")
def session(provider):
    with opened(provider, database="shop") as session:
        yield session


def given(*tables):
    """They are hidden, so each is dropped before a query that does not ask for it."""
    return {table.relation: Input(object(), True, lambda table=table: table) for table in tables}


def numbers(relation, *values, column="n"):
    return Load(tuple(relation.split(".")), pa.table({column: pa.array(values, pa.int64())}), ("BIGINT",))


def first_column(session, sql, *tables, path=()):
    return session.run(sql, path, given(*tables)).rows.column(0).to_pylist()


def failure_of(session, sql, *tables, path=()):
    with pytest.raises(Failure) as raised:
        session.run(sql, path, given(*tables))
    return raised.value


def test_it_has_a_profile_and_a_version(name, provider, session):
    assert name in engine_names()
    assert engine_label(name)
    assert provider.version() == session.version != ""


@pytest.mark.parametrize("common", VALUES)
def test_each_common_type_comes_back_as_it_went_in(name, session, common):
    kind, typed, texts = VALUES[common]
    if plugins()[name].own_type(common) == "string":  # Spark has no type for JSON or a time of day
        kind = Kind.TEXT
    as_text, is_array = pa.array([*texts, None], pa.string()), common.endswith("]")
    expected = Result((ResultColumn("v", kind, is_array, "", common),), pa.table({"v": as_text}))

    def round_trip(values, common_type, own_types):
        table = Load(("raw", "t"), pa.table({"v": values}), (common_type,), own_types)
        result = session.run("select v from raw.t", (), given(table))
        assert [(each.name, each.kind, each.is_array) for each in result.columns] == [("v", kind, is_array)]
        assert result.rows.schema.types == [pa.string()]
        assert compare(result, expected, fresh_key()).matched, result.rows.column(0).to_pylist()
        return result

    if typed is not None:
        round_trip(pa.concat_arrays([typed, pa.nulls(1, typed.type)]), common, {})
    result = round_trip(as_text, common, {})
    # As a model's reader gets it.
    (column,) = result.columns
    round_trip(result.rows.column(0), column.common_type, {"v": column.own_type})


def test_null_is_neither_empty_text_nor_a_word(session):
    table = Load(("raw", "t"), pa.table({"v": [None, *ODD_TEXT]}), ("VARCHAR",))
    assert first_column(session, "select count(*) from raw.t where v is null", table) == ["1"]
    assert first_column(session, "select v from raw.t where length(v) = 0", table) == [""]


def test_an_empty_result_keeps_its_columns(session):
    result = session.run("select n from raw.t", (), given(numbers("raw.t")))
    assert ([(each.name, each.kind) for each in result.columns], result.rows.num_rows) == ([("n", Kind.INTEGER)], 0)


def test_names_may_hold_any_character(name, session):
    table = numbers('My Schema.a "b" `c`', 7, column="Select; é")
    result = session.run(
        with_own_quotes(name, 'select t.«Select; é» from «My Schema».«a "b" `c`» as t'), (), given(table)
    )
    assert (result.columns[0].name, result.rows.column(0).to_pylist()) == ("Select; é", ["7"])


def test_it_casts_columns_of_any_name_to_a_declared_type(session):
    table = Load(("t",), pa.table({'a "`b': ["7", None], "c": ["x", "y"]}), ("VARCHAR", "VARCHAR"))
    result = session.convert(table, {'a "`b': "INTEGER"})
    assert [(each.name, each.kind) for each in result.columns] == [('a "`b', Kind.INTEGER), ("c", Kind.TEXT)]
    assert [column.to_pylist() for column in result.rows.columns] == [["7", None], ["x", "y"]]


@pytest.mark.parametrize(
    ("relation", "written"), [("t", "t"), ("shop.raw.t", "shop.raw.t"), ("shop.raw.t", "«shop».«raw».«t»")]
)
def test_names_have_up_to_three_parts(name, session, relation, written):
    assert first_column(session, with_own_quotes(name, f"select n from {written}"), numbers(relation, 7)) == ["7"]


def test_a_bare_name_follows_the_search_path_and_nothing_else(session):
    tables = numbers("a.t", 1), numbers("b.t", 2)
    assert first_column(session, "select n from t", *tables, path=("absent", "b", "a")) == ["2"]
    assert first_column(session, "select n from t", *tables, path=("a", "b")) == ["1"]
    assert failure_of(session, "select n from t", *tables).error_class is ErrorClass.UNKNOWN_NAME


def test_a_dropped_table_is_gone_and_its_name_is_free(session):
    assert first_column(session, "select n from raw.t", numbers("raw.t", 1)) == ["1"]
    assert failure_of(session, "select n from raw.t").error_class is ErrorClass.UNKNOWN_NAME
    assert first_column(session, "select n from raw.t", numbers("raw.t", 2)) == ["2"]


def test_the_next_run_finds_no_table(session):
    session.run("select n from raw.t", (), {("raw", "t"): Input("kept", False, lambda: numbers("raw.t", 1))})
    session.empty()
    assert failure_of(session, "select n from raw.t").error_class is ErrorClass.UNKNOWN_NAME


@pytest.mark.parametrize(
    "sql",
    [
        "insert into raw.t values (2)",
        "update raw.t set n = 2",
        "drop table raw.t",
        "create table raw.u as select 1 as n",
        "select 1 as n; delete from raw.t",
        "with gone as (delete from raw.t returning n) select n from gone",
    ],
)
def test_it_runs_one_query_that_only_reads(session, sql):
    inputs = given(numbers("raw.t", 1))
    with pytest.raises(Failure) as raised:
        session.run(sql, (), inputs)
    assert raised.value.error_class.is_fault_of_sql
    assert session.run("select n from raw.t", (), inputs).rows.column(0).to_pylist() == ["1"]


@pytest.mark.parametrize(
    ("sql", "error_class"),
    [
        ("select from from", ErrorClass.SYNTAX),
        ("select absent from raw.t", ErrorClass.UNKNOWN_NAME),
        ("select absent(n) from raw.t", ErrorClass.UNKNOWN_FUNCTION),
        ("select abs(n) from raw.t", ErrorClass.OUT_OF_RANGE),
    ],
)
def test_an_error_has_its_class_and_no_value(session, sql, error_class):
    failure = failure_of(session, sql, numbers("raw.t", -(2**63)))
    assert failure.error_class is error_class
    assert str(2**63) not in repr(failure.args)


def test_an_error_over_a_row_has_no_words_of_the_engine(session):
    table = Load(("raw", "t"), pa.table({"n": [-(2**63)], "v": ["canary"]}), ("BIGINT", "VARCHAR"))
    failure = failure_of(session, "select cast(v as integer), abs(n) from raw.t", table)
    assert (failure.error_class.is_fault_of_sql, failure.detail) == (True, None)


def test_a_result_stops_at_its_bounds(name, session):
    assert len(first_column(session, counting(name, 5000) + "select n from r")) == 5000
    assert failure_of(session, counting(name, 5001) + "select n from r").error_class is ErrorClass.OUTPUT_LIMIT
    wide = f"select '{'x' * 2000}' || cast(n as {plugins()[name].own_type('VARCHAR')}) as v from r"
    assert failure_of(session, counting(name, 1000) + wide).error_class is ErrorClass.OUTPUT_LIMIT


def test_a_query_stops_at_its_time_and_the_engine_goes_on(name, provider):
    with opened(provider, replace(BOUNDS, seconds=10 if plugins()[name].is_cluster else 0.5)) as session:
        assert failure_of(session, counting(name) + "select max(n) from r").error_class is ErrorClass.TIME_LIMIT
        assert first_column(session, "select 1") == ["1"]


def test_a_query_that_outgrows_its_memory_is_not_blamed_and_the_engine_goes_on(engine, name, provider):
    doubling = "with recursive r(v) as (select cast('x' as text) union all select v || v from r) "
    greedy = doubling + "select max(length(v)) from r"
    if name == "trino":
        greedy = counting(name) + "select count(distinct n) from r"
    elif name == "spark":
        # A remote's memory is its operator's to bound, so there it asks for more than any array can hold.
        elements = "2147483647" if engine[1] else "1000000000"
        greedy = counting(name, 1) + f"select hash(array_repeat(n, cast(n * {elements} as int))) from r"
    with opened(provider, replace(BOUNDS, memory_bytes=64 * 2**20)) as session:
        assert not failure_of(session, greedy).error_class.is_fault_of_sql
        assert first_column(session, "select 1") == ["1"]

"""PostgreSQL's type for an array says nothing of its dimensions or its first index. The source is the judge."""

import psycopg
import pytest

from gates.report.gate import State
from tests.support.planes import by_model, open_plane
from tests.support.postgres import database_with, needs_postgres
from tests.support.sampling import job_for, table

pytestmark = needs_postgres

SOURCE = """
create schema raw; create type level as enum ('low', 'high');
create table raw.t (
    id integer, words text[][], numbers integer[], levels level[], shifted integer[], square integer[][], flat text[]
);
insert into raw.t values
    (1, '{{a,b},{c,"d,}"}}', '{{1,2},{3,4}}', '{{low},{high}}', '[0:1]={7,8}', '{{1,2},{3,4}}', '{a,!}'),
    (2, '{x,y}', '{{{5}}}', '{low}', '{7,8}', '{{5}}', '{}'),
    (3, null, '{}', null, null, '{}', null);
"""
AS_INIT_WRITES = {"words": "text[]", "numbers": "integer[]", "levels": "level[]", "shifted": "integer[]"}
DECLARED = {"id": "integer", **AS_INIT_WRITES, "square": "integer[][]", "flat": "text[]"}
CONDITIONS = [
    "words[2][2] = 'd,}'",
    "words[1] is null",
    "'a' = any(words)",
    "cardinality(words) = 4",
    "array_ndims(numbers) = 3",
    "numbers[2][1] + 1 = 4",
    "levels[2][1] > 'low'",
    "shifted[1] = 8",
    "square[2][1] = 3",
    "flat[2] = '!'",
]


@pytest.fixture(scope="module")
def source():
    return database_with(SOURCE)


@pytest.fixture(scope="module")
def plane(tmp_path_factory, source):
    sources = {"raw": {"postgres": source}}
    with open_plane(tmp_path_factory.mktemp("plane"), "duckdb", "postgres", sources=sources) as plane:
        yield plane


@pytest.mark.parametrize("columns", [DECLARED, None], ids=["declared", "undeclared"])
def test_arrays_of_any_shape_behave_as_on_the_source(plane, source, columns):
    models = {f"marts.m{n}": f"select id from raw.t where {each}" for n, each in enumerate(CONDITIONS)}
    outcome = plane.run(job_for([table("raw.t", columns)], models, dialect="postgres"))
    with psycopg.connect(source) as connection:
        expected = [len(connection.execute(sql).fetchall()) for sql in models.values()]
    assert all(expected)
    assert (outcome.dry_run.state, outcome.unchecked) == (State.PASSED, ())
    assert [by_model(outcome.dry_run)[f"m{n}"].rows_out for n in range(len(CONDITIONS))] == expected


@pytest.mark.parametrize(
    ("column", "reasons"), [("words", ["source_type"]), ("shifted", ["source_type"]), ("square", []), ("flat", [])]
)
def test_on_another_engine_an_array_that_is_not_as_declared_is_unchecked(plane, column, reasons):
    shape = table("raw.t", {"id": "integer", column: DECLARED[column]})
    outcome = plane.run(job_for([shape], {"marts.m": f"select id from raw.t where {column} is null"}, dialect="duckdb"))
    assert (outcome.dry_run.state, [each.reason for each in outcome.unchecked]) == (State.PASSED, reasons)

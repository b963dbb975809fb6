"""What portable SQL may hold for Spark and Trino, held against the real ones."""

import pytest

from gates.dialect import advice
from gates.dialect.allowed.entries import entries
from gates.profiles import portable_for
from gates.profiles.functions import functions_of
from gates.profiles.types import needs_size, spellings, types_of
from tests.support.cluster_sql import error_of, working_call
from tests.support.dialect import findings
from tests.support.sql_engines import as_query

pytestmark = pytest.mark.services


def test_each_listed_function_can_be_called(cluster):
    listed = ((name, *form) for name, kinds in functions_of(cluster).items() for form in kinds.items())
    calls = [(name, kind, count) for name, kind, arity in listed for count in arity.counts]
    assert len(calls) > 150
    assert [call for call in calls if not working_call(cluster, *call)] == []


def test_the_types_listed_are_those_that_it_casts_to(cluster):
    known = [
        name for name, spelling in spellings().items() if "portable" in spelling.sizes or name in types_of(cluster)
    ]
    sized = {name: "(3)" * needs_size(name, cluster) for name in known}
    taken = {name for name in known if not error_of(cluster, f"select cast(null as {name}{sized[name]}) as x")}
    assert taken == set(types_of(cluster))
    assert all(error_of(cluster, f"select cast(null as {name}) as x") for name in known if sized[name])


@pytest.mark.parametrize("file", ["constructs", "operators", "usual"])
def test_the_syntax_listed_is_that_which_it_takes(cluster, file):
    told = {key: entry for key, entry in entries(file).items() if not entry.misread}
    taken = {key for key, entry in told.items() if not error_of(cluster, as_query(entry.example))}
    assert taken == {key for key, entry in told.items() if cluster in entry.dialects}


def test_each_rewrite_that_is_advised_runs(cluster):
    samples = {"s": "s", "part": "s", "prefix": "s", "n": "i", "x": "d", "a": "a", "b": "a", "unit": "day"}
    dialect, tried = portable_for(["duckdb", cluster]), 0
    for name, _, sql in advice.rewrites("other_engines"):
        query = as_query(advice.fill(sql, samples | ({"x": "ts"} if name.startswith("date") else {})))
        if not findings(query, dialect):
            assert error_of(cluster, query) is None, query
            tried += 1
    assert tried > 5

"""The profiles and their two tables agree with one another, and with the code that reads them."""

import subprocess
import sys
from dataclasses import fields

import pytest

from gates.dialect.rule import GRAMMAR_DIALECTS
from gates.profiles import PORTABLE, profile_of, profiles
from gates.profiles.functions import functions
from gates.profiles.semantics import Semantics, shared
from gates.profiles.tables import ANY, rows_of
from gates.profiles.types import spellings
from gates.sql.parse import parse
from gates.sql.types import Family

KINDS = {"scalar", "aggregate", "window", "ordered", "rows", "table", "record"}
each_profile = pytest.mark.parametrize("profile", profiles().values(), ids=profiles())


def test_the_table_of_functions_is_well_formed():
    names = [row[0] for row in rows_of("functions.txt")]
    assert names == sorted(set(names))
    for name, function in functions().items():
        assert set(function.notes) <= {"strict", "any-order", "likely-any-order"}, name
        for dialect, forms in function.forms.items():
            assert dialect in (ANY, *profiles()), name
            assert all(form.partition("/")[0] in KINDS and ("/" in form) == (dialect != ANY) for form in forms), name


def test_the_table_of_types_is_well_formed():
    assert len(spellings()) == sum(len(row) > 1 for row in rows_of("types.txt"))
    for name, spelling in spellings().items():
        assert {*spelling.sizes, *spelling.same, *spelling.in_contracts} <= {ANY, *profiles()}, name
        assert {*spelling.same.values(), *spelling.in_contracts.values()} <= spellings().keys(), name
        if spelling.type:
            assert Family(spelling.family) == spellings()[spelling.type].family, name


@each_profile
def test_each_dialect_parses_and_sorts_nulls_where_its_profile_says(profile):
    keys = parse("select a from t order by a, a desc", profile.name).tree.args["order"].expressions
    for key, said in zip(keys, (profile.semantics.nulls_ascending, profile.semantics.nulls_descending), strict=True):
        assert said in (None, "first" if key.args.get("nulls_first") else "last")


def test_the_hand_written_grammar_is_frozen():
    assert GRAMMAR_DIALECTS == ("portable", "duckdb", "postgres")


def test_a_dialect_that_says_nothing_allows_no_proof():
    profile = profile_of("unheard_of")
    assert [trait.name for trait in fields(Semantics) if getattr(profile.semantics, trait.name)] == []
    assert (profile.runs_on, profile.all_type_rules, profile.lenient) == ((), (), True)


def test_portable_has_only_what_its_engines_have_alike():
    semantics = profile_of(PORTABLE).semantics
    assert (semantics.nulls_ascending, semantics.nulls_descending) == ("last", None)
    assert (semantics.total_order, semantics.pairwise_between, semantics.rows_null_as_a_whole) == (True, False, False)
    assert shared([semantics, Semantics()]) == Semantics()


def test_reading_the_profiles_loads_no_table_and_no_parser():
    program = "import sys, gates.profiles; gates.profiles.profiles(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "gates.profiles.dialects.portable" in loaded
    assert not {"gates.profiles.tables", "sqlglot", "pydantic", "tomllib"}.intersection(loaded)

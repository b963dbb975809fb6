"""Released calls that take or give a `Habits` still do what they did."""

from importlib import import_module

from sqlglot import exp

from gates.project.model import Project, Settings
from gates.sql.coercion import BIGINT, INTEGER, NUMBER, common_type
from gates.sql.names import name_of
from gates.sql.schema import Schema

old = import_module("gates.sql.habits")


def test_habits_say_what_they_said():
    for habits in (old.habits_of("portable"), Schema(Project(Settings("portable"))).habits):
        assert (habits.engines, habits.like_postgres, habits.only_duckdb) == (("duckdb", "postgres"), True, False)
    assert old.habits_of("duckdb").only_duckdb and old.habits_of("duckdb").always_lateral
    assert old.habits_of("snowflake").lenient


def test_habits_stand_in_for_a_profile():
    assert name_of(exp.to_identifier("AMOUNT", quoted=True), old.Habits(case="upper")) == "amount"
    assert common_type([INTEGER, BIGINT], old.Habits(engines=("postgres",))) == BIGINT
    assert common_type([INTEGER, BIGINT], old.Habits()) == NUMBER

"""Tests of a table's columns, which dbt answers from the warehouse as it compiles them.

Their compiled SQL holds that answer and never reads the table, so it says nothing of a change that is not built yet.
"""

import re

from sqlglot import exp

from gates.profiles.profile import Profile
from gates.project.dbt.artifacts import Node
from gates.sql.parse import parse

_OF_TYPE = ("expect_column_values_to_be_in_type_list", "expect_column_values_to_be_of_type")
# The argument may be Jinja, so the list is taken from the compiled SQL.
_TYPES = re.compile(r"relation_column_type not in \(((?:'[^']*'(?:, )?)+)\)")


def is_answered_already(test: Node, tested: Node, profile: Profile) -> bool:
    """Whether its compiled SQL reads no table."""
    code = test.compiled_code or ""
    tree = parse(code, profile.name).tree
    if tree is None:
        # A loop over the columns of a table that is not built leaves a gap in the SQL.
        return not re.search(rf"(?i)\b{re.escape(tested.identifier or tested.alias or tested.name)}\b", code)
    ctes = {each.alias.lower() for each in tree.find_all(exp.CTE)}
    return all(not each.db and each.name.lower() in ctes for each in tree.find_all(exp.Table))


def asked_of_the_table(test: Node, tested: Node, profile: Profile) -> str | None:
    """The same question as a query on the table, for the tests of dbt_expectations where that can be done."""
    generic = test.test_metadata
    if generic is None or (generic.model_extra or {}).get("namespace") != "dbt_expectations":
        return None
    column = generic.kwargs.get("column_name")
    # dbt matches the name in any case, and spells a type as the adapter does.
    if not (profile.dbt.has_typeof and isinstance(column, str) and re.fullmatch(r"\w+", column)):
        return None
    no_rows = f'select "{column}" from {tested.relation_name} where false'
    if generic.name == "expect_column_to_exist" and generic.kwargs.keys() <= {"column_name", "model"}:
        return no_rows
    if generic.name in _OF_TYPE and (types := _TYPES.search(test.compiled_code or "")):
        return f"select 1 as failure where upper(typeof(({no_rows}))) not in ({types[1]})"
    return None

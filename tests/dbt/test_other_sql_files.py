"""SQL files beside a dbt project that are no part of it."""

from gates.project.proposal import Request
from gates.project.propose import read_proposal
from tests.support.dbt import DbtProject


def test_the_way_out_is_one_that_a_dbt_project_has():
    project = DbtProject()
    project.files["scripts/compare.sql"] = "select 1"
    (left,) = read_proposal(Request(project.tree(), head_artifacts=project.artifacts())).unchecked
    assert (left.file, left.reason) == ("scripts/compare.sql", "unnamed_sql")
    assert "`ignore:`" in left.sentence and "YAML entry" not in left.sentence

"""The constraints of a contract as tests: the engine enforces them as dbt fills the table."""

from collections.abc import Iterator

from gates.project.dbt.artifacts import Node
from gates.project.dbt.data_tests import constraints_of
from gates.project.model import DataTest, Model
from gates.project.statement import Statement


def constraint_tests(node: Node, model: Model) -> Iterator[DataTest]:
    if node.config.get("materialized") not in ("table", "incremental") or not node.relation_name:
        return
    for kind, columns, said in constraints_of(node):
        rows, listed = f"from {node.relation_name} where", ", ".join(columns)
        if kind in ("not_null", "primary_key"):
            for column in columns:
                statement = _statement(f"select 1 as failure {rows} {column} is null", model)
                yield DataTest(_name(model, "not_null", column), model.name, "not_null", statement, model.manifest)
        if kind in ("unique", "primary_key") and columns:
            filled = " and ".join(f"{column} is not null" for column in columns)
            statement = _statement(f"select 1 as failure {rows} {filled} group by {listed} having count(*) > 1", model)
            yield DataTest(_name(model, "unique", listed), model.name, "unique", statement, model.manifest)
        if kind == "check" and (condition := " ".join(str(said.get("expression") or "").split())):
            statement = _statement(f"select 1 as failure {rows} not (\n{said['expression']}\n)", model)
            yield DataTest(_name(model, "check", condition), model.name, "sql", statement, model.manifest)


def _name(model: Model, kind: str, subject: str) -> str:
    return f"{model.name}: constraint {kind} {subject}"


def _statement(text: str, model: Model) -> Statement:
    return Statement(text, model.manifest, compiled=True)

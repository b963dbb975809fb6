"""The Dialect gate, for a test's SQL."""

from dataclasses import replace

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from gates.dialect.check import refusals
from gates.dialect.rules import named_outputs
from gates.project.data_tests import EXPRESSION_CLOSES, EXPRESSION_OPENS
from gates.project.model import DataTest, Settings
from gates.report.finding import Finding
from gates.sql.parse import parse
from gates.sql.tokens import end_of


def dialect_findings_of_test(test: DataTest, settings: Settings) -> tuple[Finding, ...]:
    """Each has the tested table or model as its `model`."""
    if test.kind == "unit":
        # The rest is its model's SQL, which is judged as that model, and rows that Redline wrote out.
        return tuple(finding for query in test.fixtures for finding in _findings(test, query, settings))
    if test.kind == "expression" and (escape := _not_one_expression(test, settings.dialect)):
        return (escape,)
    found = _findings(test, test.statement.text, settings)
    if not found and test.threshold_sql:
        return _findings(test, test.threshold_sql, settings)
    return found


def _findings(test: DataTest, text: str, settings: Settings) -> tuple[Finding, ...]:
    statement = replace(test.statement, text=text)
    return tuple(
        statement.finding(found.place.start, found.place.end, rule, found.message, found.instead, model=test.model)
        for rule, found in refusals(text, settings.dialect, settings.functions)
        # Rows are only counted, so nothing reads a test's outputs by name.
        if rule != named_outputs.RULE.name
    )


def _not_one_expression(test: DataTest, dialect: str) -> Finding | None:
    text = test.statement.text
    start, end = text.index(EXPRESSION_OPENS) + len(EXPRESSION_OPENS), len(text) - len(EXPRESSION_CLOSES)
    parsed = parse(text, dialect)
    tokens = [token for token in parsed.tokens if token.start >= start]
    closer = end_of(tokens, 0)
    escapes = closer < len(tokens) and tokens[closer].start < end
    where = parsed.tree.args.get("where") if parsed.tree else None
    several = where is not None and isinstance(where.this.this, exp.Tuple | exp.Subquery)
    if not escapes and not several and not any(token.token_type is TokenType.SEMICOLON for token in tokens):
        return None
    message = "An `expression` test is one condition on a row, and this is something else."
    instead = "Join conditions with AND, or put a whole query in a file and name it under `sql`."
    return test.statement.finding(start, end, "one-expression", message, instead, model=test.model)

"""The Catalog gate, for a test's SQL."""

from dataclasses import replace

from gates.catalog.check import with_table_hint
from gates.common.words import in_a_row
from gates.project.model import DataTest
from gates.report.finding import Finding
from gates.sql.binder.bound import Fault
from gates.sql.parse import opening
from gates.sql.schema import Schema


def catalog_findings_of_test(schema: Schema, test: DataTest) -> tuple[Finding, ...]:
    """Under the author's grants. Each has the tested table or model as its `model`."""
    if test.not_given:
        message = f"The test {test.name} gives no rows for {in_a_row(test.not_given)}, which its model reads."
        instead = "Add each input under `given`. `rows: []` will do."
        finding = Finding(test.file, test.line, 1, "input-not-given", test.name, message, instead, test.model)
        return (replace(finding, mentions=test.not_given),)
    for text in filter(None, (test.statement.text, test.threshold_sql)):
        # A unit test is new with each edit of its model. The dry run tells whether it was broken before.
        if faults := [each for each in faults_in(schema, text) if test.kind != "unit" or each.rule == "unknown-table"]:
            found = (finding_at(test, text, with_table_hint(schema, fault)) for fault in faults)
            # Generated SQL names a column more than once, and all lead to one place in the file.
            return tuple({(each.line, each.column, each.rule, each.message): each for each in found}.values())
    return ()


def faults_in(schema: Schema, text: str, hidden_too: bool = False) -> list[Fault]:
    bound = schema.bind(text, hidden_too)
    if bound.query is None:
        message = "The names in this test could not be resolved: it is malformed, or too complex."
        return [Fault(*opening(text), "unresolved", message, "Split it into smaller tests.")]
    return sorted(bound.faults, key=lambda fault: fault.start)


def finding_at(test: DataTest, text: str, fault: Fault) -> Finding:
    statement = replace(test.statement, text=text)
    finding = statement.finding(fault.start, fault.end, fault.rule, fault.message, fault.instead, model=test.model)
    return replace(finding, mentions=fault.mentions)

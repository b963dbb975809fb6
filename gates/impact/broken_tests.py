"""Tests whose SQL names a column or a table that a change takes away."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from gates.catalog.data_tests import faults_in, finding_at
from gates.impact.sides import Side
from gates.project.model import DataTest
from gates.report.finding import Finding
from gates.sql.binder.bound import Fault
from gates.sql.mentions import words_of

_GONE = {"unknown-column": "column", "unknown-table": "table"}


def broken_data_tests(moved: Collection[str], base: Side, head: Side) -> Iterator[tuple[DataTest, str, Finding]]:
    """Each with the name that it misses. `moved` are the tables and models whose columns differ."""
    declared = (
        side.project.models.get(name) or side.project.tables.get(name) for name in moved for side in (base, head)
    )
    names = [words_of(each.relation[-1]) for each in declared if each and each.relation]
    for test in head.project.data_tests.values() if names else ():
        text = test.statement.text
        words = words_of(text)
        # A unit test holds its model's SQL, whose faults are told as that model's.
        if test.kind == "unit" or not any(name <= words for name in names):
            continue
        # What the author wrote is held to the author's view, so that it tells nothing of a hidden table.
        unedited = base.project.data_tests.get(test.name) == test
        faults = faults_in(head.schema, text, unedited)
        before = faults_in(base.schema, text, unedited) if faults else []
        told = {(fault.rule, fault.name) for fault in before}
        for fault in faults:
            if fault.rule != "unresolved" and (fault.rule, fault.name) not in told:
                told.add((fault.rule, fault.name))
                yield test, fault.name, finding_at(test, text, _as_break(test, fault))


def _as_break(test: DataTest, fault: Fault) -> Fault:
    if what := _GONE.get(fault.rule):
        message = f"The test {test.name} needs the {what} {fault.name}, which this change takes away."
        instead = f"Keep the {what}, or change or remove the test."
    else:
        message, instead = f"The test {test.name} no longer resolves. {fault.message}", "Change or remove the test."
    return replace(fault, rule="broken-test", message=message, instead=instead)

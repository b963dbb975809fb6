"""Reports with counts, readers and tests, for the forms that show them."""

from gates.judging.results import with_the_rest
from gates.report.document import Item, Report
from gates.report.evidence import DryRunEvidence
from gates.report.gate import Gate, GateResult, State
from gates.report.impact import Impact
from gates.report.ruling import Ruling
from gates.report.verdict import decide


def report_of(*counts, edited="m", changes=(), hits=(), notes=(), **run):
    """`run` holds fields of the Dry run's evidence."""
    evidence = DryRunEvidence("duckdb", "1", 1, (), (), **run)
    gates = with_the_rest(
        [
            *(GateResult(gate, State.PASSED, "Fine.") for gate in (Gate.DIALECT, Gate.CATALOG)),
            GateResult(Gate.DRY_RUN, State.PASSED, "Ran.", notes=notes, evidence=evidence),
        ]
    )
    impact, policy = Impact(State.PASSED, "Done.", changes=changes, before_after=counts), Ruling("allow", hits)
    items = (Item(edited, "view", "m.sql", action="changed"),)
    return Report(gates, decide(gates, impact, policy), impact, policy, items)

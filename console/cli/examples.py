"""`--examples`, for `rl check` and `rl impact`."""

from collections.abc import Callable

import click

from gates.project.proposal import Request
from gates.report.document import Report

examples_option = click.option(
    "--examples", is_flag=True, help="Make up a few rows that show each difference. It needs no plane."
)


def example_search(is_wanted: bool) -> Callable[[Report, Request, Callable[[str], None]], Report]:
    """Call it early: its sandbox starts while the checks run."""
    if not is_wanted:
        return lambda report, request, tell: report
    from gates.judging.examples import SEARCHES, with_examples

    def search(report: Report, request: Request, tell: Callable[[str], None]) -> Report:
        tell("Making up rows that show the differences")
        return with_examples(report, request)

    SEARCHES.warm()
    return search

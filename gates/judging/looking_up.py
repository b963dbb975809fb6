"""Questions on a project as it stands. Like the static checks, they are answered in a sandbox."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from gates.errors import PlainError
from gates.judging.chain import STATIC_SECONDS
from gates.project.proposal import Request
from gates.report.lookup import ColumnLineage, Listing, TableFacts
from gates.sandbox.pool import STATIC
from gates.sandbox.process import SandboxError

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


def tables(request: Request) -> Listing:
    return _ask(_tables, request)


def table(request: Request, name: str) -> TableFacts:
    return _ask(_table, request, name)


def lineage(request: Request, name: str, column: str) -> ColumnLineage:
    return _ask(_lineage, request, name, column)


def _ask(function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    try:
        with STATIC.borrow() as sandbox:
            return sandbox.call(function, *arguments, seconds=STATIC_SECONDS)
    except SandboxError as error:
        raise PlainError(f"The project could not be read: {error}.") from None


# These run in the sandbox, which alone imports the parsers.


def _tables(request: Request) -> Listing:
    from gates.impact.lookup import list_tables

    return list_tables(request)


def _table(request: Request, name: str) -> TableFacts:
    from gates.impact.lookup import describe_table

    return describe_table(request, name)


def _lineage(request: Request, name: str, column: str) -> ColumnLineage:
    from gates.impact.lookup import trace_column

    return trace_column(request, name, column)

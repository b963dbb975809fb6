"""The ruling of a policy that waited for the plane's counts."""

from contextlib import suppress

from changesets.judging.holding import holding
from changesets.judging.inputs import inputs_in
from changesets.judging.requests import Prepared, prepare_merge
from changesets.models import Environment
from changesets.repository import GitError
from changesets.syncing.project_folder import NoProject
from gates.judging import chain
from gates.models import Run
from gates.project.proposal import Request
from gates.report.document import Report
from gates.runs import leases


def ruled(environment: Environment, run: Run, report: Report) -> Report:
    """The plane's answer may reach another worker than the one that examined the change, so it is read again."""
    with holding(run):
        if not leases.note(run):
            # Another attempt has the run, and nothing of this one will be kept.
            return report
        return chain.rule(report, request_of(environment, run))


def request_of(environment: Environment, run: Run) -> Request | None:
    with suppress(GitError, NoProject):
        if (inputs := inputs_in(run)) and isinstance(prepared := prepare_merge(environment, inputs), Prepared):
            return prepared.request
    return None
